"""A report, written for people or for programs."""
