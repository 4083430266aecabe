"""The parameters of a probe's function, and the wildcards in an instruction's signature."""

from typing import NamedTuple

# In a table entry: a value of any type; one that may be left out, with all that follow it; and any number of values.
OVERLOADED, OPTIONAL, REPEATED = "any", "any?", "any*"


class Parameter(NamedTuple):
    """A parameter of a probe's function: an operand, or one value of a variadic operand."""

    operand: str
    position: int | None
    type: str

    @property
    def name(self) -> str:
        return f"%{self.operand}{'' if self.position is None else f'_{self.position}'}"
