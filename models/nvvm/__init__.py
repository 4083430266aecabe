"""Models of the NVVM dialect."""
