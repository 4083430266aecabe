"""Observations as stored data."""
