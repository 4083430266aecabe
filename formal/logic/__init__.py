"""Constraints over finite and integer fields: terms, the solver, and fast evaluation."""
