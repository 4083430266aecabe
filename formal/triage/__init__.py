"""Counterexamples grouped into things to fix, and matched against those already known."""
