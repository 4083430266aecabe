"""The commands, each as one call."""
