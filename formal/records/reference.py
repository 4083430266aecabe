"""The reference: the record that a toolchain is judged against."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from formal.facts import Observations, OpDefinition, Probe
from formal.lang.binding import dialect_of
from formal.lang.model import Model
from formal.logic.terms import Config
from formal.records.drift import Change, op_changes, renamed_arguments
from formal.records.migration import migrated
from formal.records.record import Record, assertions_record, shipped_record, shipped_releases
from formal.records.schema import RecordedFinding
from formal.records.source import Source


@dataclass(frozen=True)
class RecordedOp:
    """What a record holds of one op, in the terms of today's model."""

    record: Record
    model: Model
    definition: OpDefinition

    @cached_property
    def findings(self) -> Mapping[str, RecordedFinding]:
        return self.record.findings_of(self.model.key)

    @cached_property
    def observations(self) -> Observations:
        stored, now = self.record.observations(self.model.key), self.model.definition
        renamed = renamed_arguments(self.definition, now)
        names = [a.name for a in self.definition.attributes] + [v.name for v in self.definition.operands]
        before = {renamed.get(name, name) for name in names}
        required = [a.name for a in now.attributes if not a.optional] + [
            v.name for v in now.operands if v.arity == "one"
        ]
        # With an argument more that it cannot do without, it is another op.
        probes = stored.probes if before.issuperset(required) else ()
        # A model keeps its own names for arguments that are renamed.
        own = {old: new for old, new in renamed.items() if old not in self.model.positions}
        return migrated(Observations(stored.fields, stored.evidence, 0, 0, 0, probes), self.model, self.definition, own)

    @cached_property
    def probes(self) -> Mapping[Config, Probe]:
        return {probe.config: probe for probe in self.observations.probes}

    def release_probes(self) -> None:
        """They are read again if they are needed."""
        for name in ("observations", "probes"):
            vars(self).pop(name, None)


class Reference:
    """The given record for the ops that it holds, and for the others the shipped record of the nearest release."""

    def __init__(self, source: Source, against: Record | None = None) -> None:
        releases = shipped_releases()
        nearest = shipped_record(max((n for n in releases if n <= source.release), default=min(releases)))
        self._source, self._records = source, [against, nearest] if against else [nearest]
        self.record = self._records[0]

    @property
    def is_older(self) -> bool:
        """Whether what the toolchain has lost or renamed is drift."""
        return self.record.release < self._source.release

    def _holding(self, dialect: str) -> list[Record]:
        """A dialect of the user's own has nothing to do with a shipped one of that name."""
        records = self._records[:-1] if dialect in self._source.own_dialects else self._records
        return [record for record in records if dialect in record.names("dialects")]

    def ops(self, dialect: str) -> Mapping[str, OpDefinition] | None:
        """None if it does not hold the dialect."""
        return next((record.dialect(dialect).ops for record in self._holding(dialect)), None)

    def changes(self, names: Sequence[str], now: OpDefinition | None) -> list[Change]:
        """How the op that has gone by these names differs from the reference's."""
        if (ops := self.ops(dialect_of(names[0]))) is None:
            return []
        before = next((ops[name] for name in names if name in ops), None)
        if before and now:
            return op_changes(before, now)
        return (
            [Change("gained", f"{now.name} is new")]
            if now
            else [Change("lost", f"{before.name} is gone")]
            if before
            else []
        )

    def before_drift(self, model: Model) -> list[Record]:
        """For the part of an op that is new to its model, the records that hold the op as the model knows it."""
        key = model.key.removesuffix("@drift")
        found = [r for r in self._holding(dialect_of(model.name)) if key != model.key and key in r.names("ops")][:1]
        if found and self._source.has_assertions and key in assertions_record().names("ops"):
            found.append(assertions_record())
        return found

    def of(self, model: Model, names: Sequence[str]) -> list[RecordedOp]:
        """The op in the reference; and in the record of a build with assertions, if only the toolchain has those."""
        found = [op for record in self._holding(dialect_of(model.name)) if (op := _op_in(record, model, names))][:1]
        if found and self._source.has_assertions and not found[0].record.has_assertions:
            found += filter(None, [_op_in(assertions_record(), model, names)])
        return found


def _op_in(record: Record, model: Model, names: Sequence[str]) -> RecordedOp | None:
    ops = record.dialect(dialect_of(model.name)).ops if model.key in record.names("ops") else {}
    return next((RecordedOp(record, model, ops[name]) for name in names if name in ops), None)
