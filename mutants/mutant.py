"""A faulty toolchain: one fault, on one class of an op's configurations."""

from dataclasses import dataclass

from formal.generate.listings import WIDEST_LISTED
from formal.logic.terms import Config
from formal.logic.where import BROKEN, spell
from mutants.faults import Fault
from mutants.subject import Subject


@dataclass(frozen=True)
class Mutant:
    """Its class is the configurations that break the rules which the witness breaks, and have its `pinned` values."""

    subject: Subject
    kind: str
    fault: Fault
    witness: Config
    pinned: tuple[int, ...]

    @property
    def is_single(self) -> bool:
        return len(self.pinned) == len(self.witness)

    @property
    def is_legal(self) -> bool:
        return not self.subject.model.broken(self.witness)

    @property
    def needs_an_arbitrary_integer(self) -> bool:
        """Whether it shows for just one value of a wide integer, and that is none of those that the model probes."""
        fields = self.subject.model.space.fields
        return any(
            (field := fields[i]).sort == "int"
            and self.witness[i] not in field.values
            and (field.low is None or field.high is None or field.high - field.low > WIDEST_LISTED)
            for i in self.pinned
        )

    def touches(self, config: Config) -> bool:
        for position in self.pinned:
            if config[position] != self.witness[position]:
                return False
        return self.subject.model.broken(config) == self.subject.model.broken(self.witness)

    def __str__(self) -> str:
        model = self.subject.model
        rules = "+".join(rule.name for rule in model.rules_in(model.broken(self.witness)))
        values = [f"{model.space.names[i]} == {spell(self.witness[i])}" for i in self.pinned]
        condition = " and ".join([f"{BROKEN} == {rules}" if rules else "legal", *values])
        return f"{self.fault.describe(self.subject)} {condition}"
