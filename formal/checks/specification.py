"""What the proofs are about: a model and an instruction table."""

import re
from dataclasses import dataclass
from functools import cached_property

from formal.facts import Entry
from formal.lang.model import Model
from formal.logic.solver import Solver
from formal.logic.terms import Config, Term
from formal.logic.where import spell


@dataclass(frozen=True)
class Specification:
    """A model, and the release's instruction table."""

    model: Model
    table: dict[str, Entry]

    @cached_property
    def solver(self) -> Solver:
        return Solver()

    def release_solver(self) -> None:
        """A solver holds some 20 MB. A later question gets a new one."""
        vars(self).pop("solver", None)

    @cached_property
    def family(self) -> list[Entry]:
        """The entries that the op is meant to reach."""
        pattern = self.model.family
        return [entry for name, entry in sorted(self.table.items()) if pattern and re.fullmatch(pattern, name)]

    def example(self, term: Term) -> Config | None:
        """A configuration of which the term holds; None if Z3 proves that there is none."""
        return self.solver.find(term, self.model.space.fields)

    def show(self, config: Config) -> str:
        return " ".join(f"{name}={spell(value)}" for name, value in self.model.space.named(config).items())
