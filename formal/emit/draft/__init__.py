"""Writes a first model of an op, from its definition and from what a toolchain does with it."""
