"""Chooses which configurations to run, and runs them."""
