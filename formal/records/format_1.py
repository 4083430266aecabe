"""Migrates the documents of a record of format 1."""

import re

from msgspec import Struct
from msgspec.structs import replace

from formal import facts
from formal.facts import Evidence, Kind, Observations, Place, Printed, StageName, Target, Verdict
from formal.lang.targets import targets_in
from formal.logic.terms import Config
from formal.records.schema import RecordedFinding

_Failure = tuple[Kind, str, str]
_Reply = tuple[str, _Failure | None]
_PLACES: dict[str, Place] = {"floor": "minimum", "older-gpu": "older-gpu", "older-ptx": "older-ptx", "oldest": "oldest"}
# By what the last command of a pipeline starts with.
_STAGES: dict[str, StageName] = {
    "mlir-translate --deserialize": "read-back",
    "mlir-translate": "translate",
    "llc": "select",
    "ptxas": "assemble",
    "spirv-val": "assemble",
}


class _Trace(Struct, frozen=True, forbid_unknown_fields=True):
    command: str
    failure: _Failure | None = None
    instruction: str = ""
    operands: tuple[str, ...] = ()
    assembly: tuple[str, ...] = ()
    assembly_command: str = ""
    skipped: str = ""
    line: str = ""
    # These three are set only for an op with no model, whose operands and assembly were not read.
    target: str = ""
    digest: str = ""
    reprint: _Failure | None = None
    arguments: tuple[str, ...] = ()


class _Probe(Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    config: Config
    verdict: Verdict
    message: str = ""
    trace: _Trace | None = None
    alone: bool = False
    trials: tuple[tuple[str, str, _Reply | None, _Reply | None, _Reply | None], ...] = ()
    spelling: Printed | None = None


class Observed(Struct, frozen=True, forbid_unknown_fields=True):
    fields: tuple[str, ...]
    evidence: Evidence
    probed: int
    accepted: int
    avoided: int
    probes: tuple[_Probe, ...]

    def observations(self) -> Observations:
        return Observations(
            self.fields, self.evidence, self.probed, self.accepted, self.avoided, tuple(map(_probe, self.probes))
        )


def finding(recorded: RecordedFinding) -> RecordedFinding:
    broken = re.match(r"broken == (\S+)", recorded.where) if "/unchecked/" in recorded.id else None
    return replace(recorded, unchecked_rules=tuple(broken[1].split("+"))) if broken else recorded


def _probe(old: _Probe) -> facts.Probe:
    message, _, output = old.message.partition("\n")
    refusals = {
        "rejected": facts.Failure("legal-rejected", message, f"error: {message}", "verify"),
        "crashed": facts.Failure("crash", message, output, "verify"),
    }
    trials = tuple(
        facts.Trial(
            _target(target),
            _PLACES.get(place, "other"),
            _reply(check, "verify"),
            _reply(llc, "select"),
            None if _may_be_about_a_default(llc, ptxas) else _reply(ptxas, "assemble"),
        )
        for target, place, check, llc, ptxas in old.trials
    )
    printed = old.trace and old.trace.digest and ("mlir-opt %s | mlir-opt --mlir-print-op-generic", old.trace.reprint)
    trace, round_trip = _trace(old.trace) if old.trace else None, _reply(printed or None, "print")
    return facts.Probe(old.config, old.verdict, refusals.get(old.verdict), trace, (), trials, round_trip, old.spelling)


def _trace(old: _Trace) -> facts.Trace:
    last, was_read = old.command.rpartition(" | ")[2], not (old.target or old.digest)
    stage: StageName = next((stage for start, stage in _STAGES.items() if last.startswith(start)), "lower")
    compiled_for = re.search(r"-mcpu=(\w+) -mattr=(\+\w+)", old.assembly_command or old.command)
    target = old.target or (compiled_for[1] + compiled_for[2] if compiled_for else "")
    return facts.Trace(
        command=old.command,
        failure=old.failure and facts.Failure(*old.failure, stage),
        instruction=old.instruction,
        operands=old.operands if was_read else None,
        assembly=old.assembly,
        assembly_command=old.assembly_command if was_read else "",
        skipped=old.skipped,
        line=old.line,
        target=_target(target) if target else None,
        unfinished=not was_read and not old.target,
        digest=old.digest,
        arguments=old.arguments,
    )


def _may_be_about_a_default(llc: _Reply | None, ptxas: _Reply | None) -> bool:
    """`ptxas` may refuse a qualifier that it has filled in itself. Format 1 does not say whether the code had it."""
    return bool(llc and not llc[1] and ptxas and ptxas[1] and re.match(r"Feature '\.\w+' requires PTX", ptxas[1][1]))


def _reply(old: _Reply | None, stage: StageName) -> facts.Reply | None:
    return old and facts.Reply(old[0], old[1] and facts.Failure(*old[1], stage))


def _target(name: str) -> Target:
    [target] = targets_in(name)
    return target
