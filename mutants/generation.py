"""Draws an op's mutants by rule.

Each starts as a fault on one configuration, its witness. One that changes nothing there is left out. Of the others,
two in three are then widened to a class around the witness.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, islice

from formal.logic.terms import Config
from mutants.faults import Accept, Change, Crash, ExchangeOperands, ExchangePieces, Fault, Reject
from mutants.mutant import Mutant
from mutants.toolchain import Wrapped

PER_MODEL = 5
# Draws after which a kind is taken not to apply to an op.
_MOST_DRAWS = 30
_MOST_IDLE = 4

_Proposal = tuple[Fault, Config] | None


class Generator:
    def __init__(self, toolchain: Wrapped) -> None:
        self._toolchain, self._subject, self._model = toolchain, toolchain.subject, toolchain.subject.model
        self._random = self._subject.random("mutants")
        self._tried: set[_Proposal] = {None}
        self._kinds: dict[str, Callable[[Config], _Proposal]] = {
            "rejected": self._rejected,
            "accepted": self._accepted,
            "modifier": lambda legal: self._changed(legal, immediate=False),
            "exchanged": self._exchanged,
            "immediate": lambda legal: self._changed(legal, immediate=True),
            "crash": self._crash,
        }
        # Those that were shown to change nothing.
        self.left_out: list[Mutant] = []

    def mutants(self) -> list[Mutant]:
        phase = self._random.randrange(3)
        drawn = enumerate(islice(self._singles(), PER_MODEL), phase)
        return [mutant if number % 3 == 0 else self._widened(mutant) for number, mutant in drawn]

    def _singles(self) -> Iterator[Mutant]:
        """One of each kind in turn, for as long as any applies."""
        kinds = self._random.sample(list(self._kinds), len(self._kinds))
        while kinds:
            kind = kinds.pop(0)
            if mutant := self._effective(kind):
                kinds.append(kind)
                yield mutant

    def _effective(self, kind: str) -> Mutant | None:
        for fault, witness in islice(self._proposals(kind), _MOST_IDLE):
            mutant = Mutant(self._subject, kind, fault, witness, tuple(range(len(witness))))
            stock, faulty = (self._behaviour(m, witness, fault.in_lowering) for m in (None, mutant))
            if not self._toolchain.met:
                raise RuntimeError(f"the wrapper does not recognise the witness of the mutant that {mutant}")
            if stock != faulty:
                return mutant
            self.left_out.append(mutant)
        return None

    def _behaviour(self, mutant: Mutant | None, config: Config, lower: bool) -> tuple[int, list[str]]:
        """Some passes leave a copy of their input beside their result, and a change in that copy does not count."""
        done = self._toolchain.alone(mutant, config, lower)
        copied = f'"{self._model.definition.name}"'
        return done.returncode, [line for line in done.stdout.splitlines() if copied not in line]

    def _proposals(self, kind: str) -> Iterator[tuple[Fault, Config]]:
        for _ in range(_MOST_DRAWS):
            proposal = self._kinds[kind](self._random.choice(self._subject.legal))
            if proposal and proposal not in self._tried:
                self._tried.add(proposal)
                yield proposal

    def _widened(self, mutant: Mutant) -> Mutant:
        """Legal ones keep one or two values of their witness. Illegal ones keep its broken rules, and at most one."""
        changed = {mutant.fault.position} if isinstance(mutant.fault, Change) else set()
        count = self._random.randrange(2) + (mutant.is_legal and not changed)
        varying = self._subject.varying
        return replace(
            mutant, pinned=tuple(sorted({*changed, *self._random.sample(varying, min(count, len(varying)))}))
        )

    def _rejected(self, legal: Config) -> _Proposal:
        return (Reject(), legal) if self._verdict(legal) == 0 else None

    def _accepted(self, legal: Config) -> _Proposal:
        illegal = self._illegal_beside(legal)
        return (
            (Accept(legal), illegal) if illegal and self._verdict(illegal) == 1 and not self._verdict(legal) else None
        )

    def _crash(self, legal: Config) -> _Proposal:
        if self._random.randrange(2):
            illegal = self._illegal_beside(legal)
            return (Crash(False), illegal) if illegal and self._verdict(illegal) in (0, 1) else None
        if self._random.randrange(2):
            return (Crash(True), legal) if self._lowers(legal) else None
        return (Crash(False), legal) if self._verdict(legal) in (0, 1) else None

    def _changed(self, legal: Config, immediate: bool) -> _Proposal:
        model = self._model
        in_attributes = {position for attribute in model.attributes for position in model.positions[attribute.name]}
        constants = {f"{operand.name}.value" for operand in model.operands}
        options = [
            (position, legals)
            for position, field in enumerate(model.space.fields)
            if (position in in_attributes or field.name in constants) and (field.sort == "int") == immediate
            if (legals := [other for other in self._subject.neighbours(legal, position) if not model.broken(other)])
        ]
        if not options:
            return None
        position, legals = self._random.choice(options)
        other = self._random.choice(legals)
        return (Change(position, other[position]), legal) if self._lowers(legal) and self._lowers(other) else None

    def _exchanged(self, legal: Config) -> _Proposal:
        parameters, lowering = self._subject.writer.parameters(legal), self._subject.lowering
        pairs = [(one.name, other.name) for one, other in combinations(parameters, 2) if one.type == other.type]
        faults: list[Fault] = [ExchangeOperands(self._random.choice(pairs))] if pairs else []
        has_aggregate = any(p.type.startswith(("!llvm.struct", "!gpu.mma_matrix", "vector")) for p in parameters)
        if has_aggregate and "mlir-opt" in lowering and "--mlir-to-llvmir" in lowering:
            faults.append(ExchangePieces())
        return (self._random.choice(faults), legal) if faults and self._lowers(legal) else None

    def _illegal_beside(self, legal: Config) -> Config | None:
        neighbours = self._subject.neighbours(legal, self._random.randrange(len(legal)))
        if not (illegal := list(filter(self._model.broken, neighbours))):
            return None
        # Several may have one text, as when they differ in the type of no values. The wrapper knows it as one of them.
        [use] = self._toolchain.scanner.uses(self._subject.writer.function(self._random.choice(illegal)))
        return use.config if self._model.broken(use.config) else None

    def _verdict(self, config: Config) -> int:
        """The exit status of the stock verifier."""
        return self._toolchain.alone(None, config, lower=False).returncode

    def _lowers(self, config: Config) -> bool:
        return bool(self._subject.lowering) and self._toolchain.alone(None, config, lower=True).returncode == 0
