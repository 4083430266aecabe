"""The types worth trying for an operand, found by evaluating its TableGen predicate on a stock of types.

The result only steers the search. A condition that is not understood lets every type through, and the
real verifier has the last word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from formal.tablegen.records import MISREADINGS, Record, Records


class Sample(NamedTuple):
    text: str
    # The C++ classes that the type is an instance of, without the word `Type`.
    classes: tuple[str, ...]
    element: str = ""
    # A vector's length or a pointer's address space.
    number: int | None = None


_INTEGERS = ("i32", "i64", "i16", "i8", "i1", "i128", "i4", "i14", "si8", "ui8", "si4", "ui4")
_FLOATS = ("f32", "f16", "bf16", "f64")
_SMALL_FLOATS = ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "f8E8M0FNU", "f6E2M3FN", "f6E3M2FN", "f4E2M1FN")
_LENGTHS = (4, 2, 8, 16, 32, 1, 3, 6, 64, 128)
_STRUCTS = tuple(f"!llvm.struct<({members})>" for members in ("i32, i1", "f32, i1", "i32, i32"))
# 64 by 64 is a tile that both the bulk copies and the warpgroup instructions take.
_MEMREFS = (
    "memref<64x64xf16, 3>",
    "memref<64x64xf16>",
    "memref<64x64xf32, 3>",
    "memref<64x64xf32>",
    "memref<64xi32, 3>",
    "memref<64xi32>",
    "memref<64xi32, 1>",
    "memref<?xf32>",
)
# What a parameter of a dialect's own type is tried with, by its C++ type.
_PARAMETERS = {
    "MemRefType": _MEMREFS[:3],
    "VectorType": ("vector<64x64xf32>", "vector<64x64xf16>"),
    "Type": ("i32", "f16", "i16"),
    "Attribute": ("3", "1"),
}
# No constraint names this size, so one that takes it leaves the type open.
_ODD = 37
_ANYTHING = ("i32", "f32", "i64", "f16", "vector<4xf32>", "vector<2xf16>", "!llvm.ptr", *_STRUCTS[:2])
_USUAL = (
    *(f"vector<{length}x{element}>" for element in ("f32", "f16", "bf16", "i32", "i16") for length in (8, 16, 4, 2)),
    *("i32", "f32", "f16", "bf16", "f64", "i64"),
)
_MOST_GUESSES = 6


def _float_class(name: str) -> str:
    return "BFloat16" if name == "bf16" else f"Float{name[1:]}"


_SCALARS = (
    *(Sample(name, ("Integer",)) for name in (*_INTEGERS, f"i{_ODD}")),
    *(Sample(name, ("Float", _float_class(name))) for name in (*_FLOATS, *_SMALL_FLOATS)),
)
_STOCK = (
    *_SCALARS,
    Sample("index", ("Index",)),
    *(Sample(f"!llvm.ptr{f'<{n}>' if n else ''}", ("LLVMPointer",), number=n) for n in (0, 3, 1, 4, 5, 6, 7, 8)),
    *(
        Sample(f"vector<{length}x{scalar.text}>", ("Vector", "FixedVector", "Shaped"), scalar.text, length)
        for scalar in _SCALARS
        for length in (*_LENGTHS, _ODD)
    ),
    *(Sample(text, ("LLVMStruct",)) for text in _STRUCTS),
    *(Sample(text, ("MemRef", "BaseMemRef", "Shaped"), re.findall(r"x([if]\d+)", text)[0]) for text in _MEMREFS),
    Sample("memref<*xf16>", ("UnrankedMemRef", "BaseMemRef", "Shaped"), "f16"),
)


class TypeConstraints:
    def __init__(self, records: Records, dialect: str) -> None:
        self._records = records
        self._stock = list(_STOCK)
        for name in records.names("TypeDef"):
            # An op that needs a type which cannot be read is reported as having no type to try.
            with suppress(*MISREADINGS):
                self._stock += self._own_types(dialect, records[name])
        self._all = frozenset(sample.text for sample in self._stock)
        self._meeting = cache(self._evaluate)
        self.candidates = cache(self._candidates)

    def _candidates(self, constraint: str) -> tuple[tuple[str, ...], bool]:
        """The types to try, and whether they are only guesses at a type that the constraint leaves open."""
        record = self._records.unwrapped(self._records[constraint], "baseType", "Optional", "Variadic")
        meeting = self._meeting(record["predicate"]["def"])
        if not any(str(_ODD) in text for text in meeting):
            return tuple(sample.text for sample in self._stock if sample.text in meeting), False
        if meeting.issuperset(_ANYTHING):
            return _ANYTHING, True
        return tuple(text for text in _USUAL if text in meeting)[:_MOST_GUESSES], True

    def _evaluate(self, name: str) -> frozenset[str]:
        predicate = self._records[name]
        if "predExpr" in predicate:
            holds = _test(predicate["predExpr"])
            return frozenset(sample.text for sample in self._stock if holds(sample))
        children = [self._meeting(child["def"]) for child in predicate["children"]]
        match predicate["kind"]["def"].removeprefix("PredCombiner"):
            case "And":
                return self._all.intersection(*children)
            case "Or":
                return frozenset().union(*children)
            case "Concat":
                return children[0]
            case "SubstLeaves" if "elementtype" in predicate["replacement"].lower():
                return frozenset(sample.text for sample in self._stock if sample.element in children[0])
        return self._all

    def _own_types(self, dialect: str, record: Record) -> Iterator[Sample]:
        """A type of the dialect: with the first value of each parameter, and with one of them changed."""
        if self._records[record["dialect"]]["name"] != dialect or not record["mnemonic"]:
            return
        syntax = record["assemblyFormat"] or ""
        choices = {name: self._parameter(kind) for kind, name in record["parameters"]["args"]}
        choices = {name: values for name, values in choices.items() if values is not None}
        if choices and not (syntax and all(choices.values())):
            return
        minimal = {name: values[0] for name, values in choices.items() if values}
        rows = [minimal, *(minimal | {name: v} for name, values in choices.items() for v in (values or ())[1:])]
        for row in rows:
            listed = ", ".join(f"{name} = {v}" if "struct(" in syntax else v for name, v in row.items())
            text = f"!{dialect}.{record['mnemonic']}{f'<{listed}>' if row else ''}"
            yield Sample(text, (record["cppClassName"].removesuffix("Type"),))

    def _parameter(self, kind: str | Record) -> Sequence[str] | None:
        """None for a parameter that can be left out."""
        record = {"cppType": kind} if isinstance(kind, str) else self._records[kind]
        if record.get("defaultValue"):
            return None
        name = record["cppType"].rpartition("::")[2]
        for enum in map(self._records.__getitem__, self._records.names("EnumInfo", "EnumAttrInfo")):
            if enum["className"] == name:
                return [self._records[case]["str"] for case in enum["enumerants"]]
        return _PARAMETERS.get(name, ())


def _test(condition: str) -> Callable[[Sample], bool]:
    """One C++ condition on `$_self`, as a function."""
    if match := re.search(r"get(?:AddressSpace|NumElements)\(\)\s*([=<>])=\s*(\d+)|getShape.*\(\{(\d+)\}", condition):
        bound, signs = int(match[2] or match[3]), {"<": (-1, 0), ">": (0, 1)}.get(match[1], (0,))
        return lambda s: s.number is not None and (s.number > bound) - (s.number < bound) in signs
    if match := re.search(r"\.is(Signless|Signed|Unsigned|)Integer\((\d*)\)", condition):
        prefix = {"Signless": "", "Signed": "s", "Unsigned": "u", "": "[su]?"}[match[1]]
        pattern = re.compile(f"{prefix}i{match[2] or '[0-9]+'}")
        return lambda sample: bool(pattern.fullmatch(sample.text))
    if match := re.search(r"\.is(B?F\d+)\(\)", condition):
        wanted = _float_class(match[1].lower())
    elif match := re.search(r"isa<\s*(?:[\w:]*::)?(\w+)Type>|\.is(Float\w+|Index)\(\)|isCompatible(Vector)", condition):
        wanted = match[1] or match[2] or match[3]
    elif "isCompatibleFloatingPointType" in condition:
        return lambda sample: sample.text in _FLOATS
    else:
        return lambda sample: True
    return lambda sample: wanted in sample.classes
