"""Op definitions and intrinsic tables, read from TableGen."""
