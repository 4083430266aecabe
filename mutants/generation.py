"""Draws an op's mutants by rule.

Each starts as a fault on one configuration, its witness. One that changes nothing there is left out. Of the others,
two in three are then widened to a class around the witness.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from itertools import combinations, islice

from formal.execute.scheduler import complete
from formal.facts import Trace
from formal.generate.effort import Extent
from formal.logic.terms import Config
from mutants.faults import (
    WRONG_OPERATIONS,
    Accept,
    Change,
    Crash,
    Drop,
    ExchangeOperands,
    ExchangePieces,
    Fault,
    Miscompute,
    Reject,
)
from mutants.llc_faults import CannotSelect, LlcFault, WrongOpcode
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
            "dropped": self._dropped,
            "crash": self._crash,
            "llc": self._in_llc,
            "target": self._on_a_target,
            "arithmetic": self._miscomputed,
            "known": self._worse_than_known,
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
            pinned = () if isinstance(fault, LlcFault) else tuple(range(len(witness)))
            mutant = Mutant(self._subject, kind, fault, witness, pinned)
            stock, faulty = (self._behaviour(m, witness, fault) for m in (None, mutant))
            if not self._toolchain.met:
                raise RuntimeError(f"the wrapper does not recognise the witness of the mutant that {mutant}")
            if stock != faulty:
                return mutant
            self.left_out.append(mutant)
        return None

    def _behaviour(self, mutant: Mutant | None, config: Config, fault: Fault) -> tuple[int, list[str]]:
        """Some passes leave a copy of their input beside their result, and a change in that copy does not count."""
        trace = self._compiled(config) if isinstance(fault, LlcFault | Miscompute) else None
        command = trace.assembly_command if trace else ""
        if isinstance(fault, LlcFault) and fault.chip:
            command = re.sub(r"-mcpu=\w+(?: -mattr=\+ptx\d+)?", f"-mcpu={fault.chip}", command)
        done = self._toolchain.alone(mutant, config, fault.in_lowering, command)
        copied = f'"{self._model.definition.name}"'
        return done.returncode, [line for line in done.stdout.splitlines() if copied not in line]

    @cached_property
    def _legal(self) -> list[Config]:
        """For an op with no model, the verifier says which of the draws are."""
        if self._model.is_specified:
            return self._subject.legal
        search = self._toolchain.live.search(self._model, Extent())
        complete(self._toolchain.live.tools, search.verify(self._subject.legal))
        return list(filter(search.is_accepted, self._subject.legal))

    def _proposals(self, kind: str) -> Iterator[tuple[Fault, Config]]:
        for _ in range(_MOST_DRAWS if self._legal else 0):
            proposal = self._kinds[kind](self._random.choice(self._legal))
            if proposal and proposal not in self._tried:
                self._tried.add(proposal)
                yield proposal

    def _widened(self, mutant: Mutant) -> Mutant:
        """Legal ones keep one or two values of their witness. Illegal ones keep its broken rules, and at most one."""
        if isinstance(mutant.fault, LlcFault) or (mutant.kind == "known" and mutant.is_legal):
            # The one is a class already, and the other would no longer lie inside its known finding.
            return mutant
        changed = {mutant.fault.position} if isinstance(mutant.fault, Change) else set()
        count = self._random.randrange(2) + (mutant.is_legal and not changed)
        varying = self._subject.varying
        return replace(
            mutant, pinned=tuple(sorted({*changed, *self._random.sample(varying, min(count, len(varying)))}))
        )

    def _rejected(self, legal: Config) -> _Proposal:
        """With no model to say that it is legal, to refuse what could not be lowered would be a fix."""
        works = self._verdict(legal) == 0 if self._model.is_specified else self._lowers(legal)
        return (Reject(), legal) if works else None

    def _accepted(self, legal: Config) -> _Proposal:
        illegal = self._illegal_beside(legal)
        return (
            (Accept(legal), illegal) if illegal and self._verdict(illegal) == 1 and not self._verdict(legal) else None
        )

    def _crash(self, legal: Config) -> _Proposal:
        asserts = self._toolchain.live.has_assertions
        if self._random.randrange(2):
            illegal = self._illegal_beside(legal)
            return (Crash(False, asserts), illegal) if illegal and self._verdict(illegal) in (0, 1) else None
        if self._random.randrange(2):
            return (Crash(True, asserts), legal) if self._lowers(legal) else None
        return (Crash(False, asserts), legal) if self._verdict(legal) in (0, 1) else None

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

    def _dropped(self, legal: Config) -> _Proposal:
        return (Drop(), legal) if not self._model.definition.results and self._lowers(legal) else None

    def _in_llc(self, legal: Config) -> _Proposal:
        if not (trace := self._compiled(legal)):
            return None
        # A special register is read by an opcode that the trace does not name.
        if self._random.randrange(2) or (opcode := _main_opcode(trace)).startswith("%"):
            return CannotSelect(trace.instruction), legal
        other = self._compiled(self._random.choice(self._legal))
        wrong = _main_opcode(other) if other and _main_opcode(other) != opcode else ""
        return WrongOpcode(trace.instruction, opcode, wrong), legal

    def _on_a_target(self, legal: Config) -> _Proposal:
        """`llc` loses the instruction on one of the chips that the model names."""
        if not (stated := self._model.targets(legal)) or not (trace := self._compiled(legal)):
            return None
        chip = self._random.choice(stated).chip
        is_known = chip in self._toolchain.live.chips(self._model.pipeline)
        return (CannotSelect(trace.instruction, chip=chip), legal) if is_known else None

    def _miscomputed(self, legal: Config) -> _Proposal:
        if not (self._model.computes and "--convert-" in self._subject.lowering and self._compiled(legal)):
            return None
        ir = self._toolchain.alone(None, legal, lower=True).stdout
        present = [operation for operation in WRONG_OPERATIONS if f"= {operation} " in ir]
        return (Miscompute(self._random.choice(present)), legal) if present else None

    def _compiled(self, config: Config) -> Trace | None:
        """The stock toolchain's trace, if `llc` selects something for an intrinsic."""
        if not any(probe.trace and probe.trace.instruction.startswith("llvm.") for probe in self._subject.recorded):
            return None
        probe = self._toolchain.live.probe(self._model, config)
        trace = probe.trace if probe else None
        return trace if trace and trace.compiled and trace.assembly and trace.instruction.startswith("llvm.") else None

    def _worse_than_known(self, legal: Config) -> _Proposal:
        """The lowering crashes on a configuration that the record has with a milder fault."""
        faulty = [
            probe.config
            for probe in self._subject.recorded
            if probe.trace and (probe.failure.kind != "crash" if probe.failure else self._model.broken(probe.config))
        ]
        witness = self._as_read(self._random.choice(faulty)) if faulty and self._subject.lowering else None
        return (Crash(True), witness) if witness in faulty and witness is not None else None

    def _as_read(self, config: Config) -> Config:
        """Several may have one text, as when they differ in the type of no values. The wrapper knows it as one."""
        [use] = self._toolchain.scanner.uses(self._subject.writer.function(config))
        return use.config

    def _illegal_beside(self, legal: Config) -> Config | None:
        if not (legal and self._model.rules):
            return None
        neighbours = self._subject.neighbours(legal, self._random.randrange(len(legal)))
        if not (illegal := list(filter(self._model.broken, neighbours))):
            return None
        config = self._as_read(self._random.choice(illegal))
        return config if self._model.broken(config) else None

    def _verdict(self, config: Config) -> int:
        """The exit status of the stock verifier."""
        return self._toolchain.alone(None, config, lower=False).returncode

    def _lowers(self, config: Config) -> bool:
        return bool(self._subject.lowering) and self._toolchain.alone(None, config, lower=True).returncode == 0


def _main_opcode(trace: Trace) -> str:
    """The one that is named most like the intrinsic. The others pass arguments and wait."""
    return get_close_matches(trace.instruction, trace.assembly, n=1, cutoff=0)[0]
