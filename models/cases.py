"""Conditions on an enum case that only later releases have."""

from formal.lang import *
from formal.logic.terms import possible


def is_case(attribute: Term, case: str) -> Term:
    """False throughout if the release lacks the case, so that a rule about it is not taken for a redundant one."""
    return attribute == case if case in (possible(attribute) or ()) else lift(False)
