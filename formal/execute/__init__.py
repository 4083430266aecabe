"""Runs cases through the tools, in batches."""
