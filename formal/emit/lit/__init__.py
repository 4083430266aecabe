"""Lit tests, made from what a toolchain was seen to do and from what the model says it should."""
