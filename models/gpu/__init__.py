"""Models of the GPU dialect, one for each op and lowering."""
