"""The NVPTX back end."""
