"""What is read and observed of a toolchain. A record stores exactly these values."""

from typing import Literal, TypeAlias

from msgspec import Struct

Value: TypeAlias = bool | int | str | None
Verdict: TypeAlias = Literal["accepted", "rejected", "crashed"]
Evidence: TypeAlias = Literal["exhaustive", "guided", "sampled", "none"]
# Where a target stands to a configuration's floor.
Place: TypeAlias = Literal["floor", "older-gpu", "older-ptx", "sibling", "oldest"]
AttributeKind: TypeAlias = Literal["enum", "flags", "bool", "unit", "int", "struct", "int-array", "type", "other"]
Kind: TypeAlias = Literal[
    "wrong-output",
    "crash",
    "invalid-ir",
    "not-lowered",
    "cannot-select",
    "illegal-ptx",
    "illegal-spirv",
    "accepted-illegal",
    "legal-rejected",
    "unreachable-intrinsic",
    "inconsistent-model",
]


class _Fact(Struct, frozen=True, forbid_unknown_fields=True):
    """A misspelt key would otherwise pass for a default."""


class AttributeDefinition(_Fact, frozen=True, omit_defaults=True):
    """`syntax` writes a value: `{}` stands for it, and `{number}` for an enum case's number."""

    name: str
    kind: AttributeKind
    syntax: str = "{}"
    optional: bool = False
    default: Value = None
    cases: dict[str, int] = {}
    separator: str = "|"
    parts: tuple[str, ...] = ()
    bits: int = 32
    # The numbers that an integer's constraint compares it with.
    bounds: tuple[int, ...] = ()


class ValueDefinition(_Fact, frozen=True, omit_defaults=True):
    """An operand or a result."""

    name: str
    arity: Literal["one", "optional", "variadic"] = "one"
    # Types that its constraint lets through. They are only guesses if the constraint is `open` to any size.
    types: tuple[str, ...] = ()
    open: bool = False


class OpDefinition(_Fact, frozen=True, omit_defaults=True):
    name: str
    attributes: tuple[AttributeDefinition, ...] = ()
    operands: tuple[ValueDefinition, ...] = ()
    results: tuple[ValueDefinition, ...] = ()
    traits: tuple[str, ...] = ()
    # The property that holds the operands' counts, for an op with several variadic ones.
    segments: str = ""
    # False in dialects that still keep their attributes in the plain dictionary.
    properties: bool = True
    # `File.td:line`, in releases whose TableGen reports it.
    location: str = ""
    # The C++ name of the one intrinsic that its translation calls, and the parameters that attributes fill.
    intrinsic: str = ""
    attribute_parameters: tuple[int, ...] = ()
    custom_syntax: bool = False
    # It has regions or successors.
    nested: bool = False


class Dialect(_Fact, frozen=True, omit_defaults=True):
    name: str
    ops: dict[str, OpDefinition]
    # The ops whose TableGen records could not be understood, each with the reason. They are not in `ops`.
    unreadable: dict[str, str] = {}


class Example(_Fact, frozen=True, array_like=True):
    """The op's `number`th use in its own description, and the error that `mlir-opt` gives it, if any."""

    number: int
    error: str


class Entry(_Fact, frozen=True, array_like=True):
    """A row of an instruction table. Types are written as MLIR does; `any` is overloaded."""

    name: str
    parameters: tuple[str, ...]
    results: tuple[str, ...]
    # The parameters that must be constants.
    immediates: tuple[int, ...] = ()
    # For each `any`, results first: a pointer type, a class such as `anyint`, or `=N` for the type of the Nth class.
    details: tuple[str, ...] = ()
    # Why its TableGen record could not be understood, if so. Only the name is then known.
    unreadable: str = ""


class Failure(_Fact, frozen=True, array_like=True):
    """`output` is what the tool printed, and `message` the part that does not depend on the input file."""

    kind: Kind
    message: str
    output: str


class Trace(_Fact, frozen=True, omit_defaults=True):
    """What became of an accepted configuration further down the toolchain."""

    # The shell pipeline up to the stage that failed, or else the one that printed the instruction.
    command: str
    failure: Failure | None = None
    instruction: str = ""
    operands: tuple[str, ...] = ()
    # The opcodes in the assembly, and the pipeline that prints them.
    assembly: tuple[str, ...] = ()
    assembly_command: str = ""
    # Why a stage did not run.
    skipped: str = ""
    # The output's line with the instruction; kept only when the configuration ran alone.
    line: str = ""
    # For an op with no model: the target that gave the last verdict, if any did, and a digest of the lowered IR.
    target: str = ""
    digest: str = ""
    # What goes wrong when the op is printed and parsed again.
    reprint: Failure | None = None
    # The call's arguments as the output writes them. An empty one stands for a run of computed values.
    arguments: tuple[str, ...] = ()


class Diagnostic(_Fact, frozen=True, array_like=True):
    """`line` is counted from the op's own."""

    line: int
    severity: str
    message: str


class Spelling(_Fact, frozen=True, array_like=True):
    """The op in custom syntax, if that reads back unchanged, and all that the verifier says of it."""

    custom: str
    diagnostics: tuple[Diagnostic, ...]
    # The statements of the lowered function, up to its instruction, where they are few and a test needs them.
    steps: tuple[str, ...] = ()


class Reply(_Fact, frozen=True, array_like=True):
    """What one tool said. `command` is the shell pipeline that ends in it; empty if none does."""

    command: str
    refusal: Failure | None = None


class Trial(_Fact, frozen=True, array_like=True):
    """One configuration, on its own, at one target. A tool that was not asked has no reply."""

    target: str
    place: Place
    # The dialect's own target check.
    check: Reply | None = None
    selection: Reply | None = None
    # Where nothing is selected, the assembler is given the code for another target, relabelled.
    assembly: Reply | None = None


class Probe(_Fact, frozen=True, array_like=True, omit_defaults=True):
    """One configuration, and what the verifier said of it."""

    config: tuple[Value, ...]
    verdict: Verdict
    message: str = ""
    trace: Trace | None = None
    alone: bool = False
    # At and around its floor; only for one configuration of each class.
    trials: tuple[Trial, ...] = ()
    # Only for the configurations that become lit tests.
    spelling: Spelling | None = None

    @property
    def failure(self) -> Failure | None:
        """The verifier's crash, or what went wrong after it."""
        if self.verdict == "crashed":
            message, _, output = self.message.partition("\n")
            return Failure("crash", message, output)
        return self.trace.failure if self.trace else None


class Observations(_Fact, frozen=True):
    """The probes of one op that matter, and a count of all."""

    fields: tuple[str, ...]
    evidence: Evidence
    probed: int
    accepted: int
    # Configurations left out because many like them had already crashed or failed.
    avoided: int
    probes: tuple[Probe, ...]
