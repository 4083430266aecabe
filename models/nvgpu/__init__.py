"""Models of the NVGPU dialect."""
