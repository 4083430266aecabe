"""Drivers for the real tools. No other package starts a process."""
