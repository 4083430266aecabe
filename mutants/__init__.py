"""Measures how many faults, put into a toolchain or a model on purpose, `formal` notices."""
