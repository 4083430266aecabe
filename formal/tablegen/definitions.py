"""Reads op definitions and the intrinsic table with `llvm-tblgen --dump-json`."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, TypeVar

import msgspec
from msgspec.structs import replace

from formal.consistency import check_dialect, check_table
from formal.errors import ToolError
from formal.facts import AttributeDefinition, Dialect, Entry, OpDefinition, Value, ValueDefinition
from formal.tablegen.records import Record, Records, is_a
from formal.tablegen.type_constraints import TypeConstraints
from formal.toolchain.tools import Toolchain

T = TypeVar("T")

_WRAPPERS = ("OptionalAttr", "DefaultValuedAttr", "DefaultValuedOptionalAttr", "ConfinedAttr")


def read_dialect(tools: Toolchain, name: str, files: Sequence[str]) -> Dialect:
    """The ops of a dialect, from the first of `files` that the toolchain has."""
    records = Records(tools, files)
    with records.understood():
        constraints = TypeConstraints(records, name)
        ops = {key: _op(records, constraints, op, key) for key, op in sorted(records.ops(name).items())}
        check_dialect(name, dialect := _typed(Dialect(name, ops), Dialect))
    if not ops:
        raise ToolError(f"llvm-tblgen found no op of the {name} dialect in {files[0]}")
    return dialect


def read_intrinsics(tools: Toolchain, target: str) -> tuple[Entry, ...]:
    """The intrinsics in `Intrinsics<target>.td`. All targets together would take a gigabyte."""
    records = Records(tools, ["llvm/IR/Intrinsics.td"], without=rf'include "llvm/IR/Intrinsics(?!{target}\.)\w+\.td"')
    with records.understood():
        intrinsics = map(records.__getitem__, records.names("Intrinsic"))
        entries = tuple(_entry(records, record) for record in intrinsics if record["TargetPrefix"])
        check_table(_typed(entries, tuple[Entry, ...]))
    if not entries:
        raise ToolError(f"llvm-tblgen found no {target} intrinsic in llvm/IR/Intrinsics.td")
    return entries


def _typed(facts: T, kind: type[T]) -> T:
    """A struct checks the types of its fields only when it is decoded."""
    return msgspec.convert(msgspec.to_builtins(facts), kind)


def _entry(records: Records, record: Record) -> Entry:
    return Entry(
        record["LLVMName"] or "llvm." + record["!name"].removeprefix("int_").replace("_", "."),
        tuple(map(_mlir_type, record["ParamTypes"])),
        tuple(map(_mlir_type, record["RetTypes"])),
        tuple(p["ArgNo"] - 1 for p in map(records.__getitem__, record["IntrProperties"]) if is_a(p, "ImmArg")),
        _details(records, [*record["RetTypes"], *record["ParamTypes"]]),
    )


def _mlir_type(reference: Record) -> str:
    name = reference["def"].removeprefix("llvm_").removesuffix("_ty")
    name = {"float": "f32", "double": "f64", "half": "f16", "bfloat": "bf16"}.get(name, name)
    if match := re.fullmatch(r"(?:v(\d+))?((?:i|f|bf)\d+)", name):
        return f"vector<{match[1]}x{match[2]}>" if match[1] else name
    return "any"


def _details(records: Records, types: list[Record]) -> tuple[str, ...]:
    def detail(record: Record) -> str:
        if is_a(record, "LLVMQualPointerType"):
            return f"!llvm.ptr<{record['Sig'][1]}>" if len(record["Sig"]) > 1 else "!llvm.ptr"
        if record["!superclasses"][-1] == "LLVMMatchType":
            return f"={record['Number']}"
        return record["!name"].removeprefix("llvm_").removesuffix("_ty") if is_a(record, "LLVMAnyType") else ""

    return tuple(detail(records[reference]) for reference in types if _mlir_type(reference) == "any")


def _op(records: Records, constraints: TypeConstraints, op: Record, full_name: str) -> OpDefinition:
    def arguments(key: str) -> list[tuple[Record, str]]:
        declared = [(records[reference], name) for reference, name in op[key]["args"]]
        return [
            (records[record["constraint"]] if is_a(record, "OpVariable") else record, name or f"{key}{index}")
            for index, (record, name) in enumerate(declared)
        ]

    inputs = arguments("arguments")
    traits = tuple(_traits(records, op["traits"]))
    builder = op.get("llvmBuilder") or ""
    intrinsics = set(re.findall(r"Intrinsic::([a-z0-9]+_\w+)", builder))
    from_attributes = re.search(r"\{([\d, ]+)\},\s*\{StringLiteral", builder)
    return OpDefinition(
        name=full_name,
        attributes=tuple(_attribute(records, r, name) for r, name in inputs if not is_a(r, "TypeConstraint")),
        operands=tuple(_value(constraints, r, name) for r, name in inputs if is_a(r, "TypeConstraint")),
        results=tuple(_value(constraints, r, name) for r, name in arguments("results")),
        traits=traits,
        segments="operandSegmentSizes" if "AttrSizedOperandSegments" in traits else "",
        properties=bool(records[op["opDialect"]].get("usePropertiesForAttributes", True)),
        location=op.get("!locs", [""])[0].replace("<stdin>", records.file),
        intrinsic=intrinsics.pop() if len(intrinsics) == 1 else "",
        attribute_parameters=tuple(map(int, from_attributes[1].split(","))) if from_attributes else (),
        custom_syntax=bool(op["assemblyFormat"] or op["hasCustomAssemblyFormat"]),
        nested=bool(op["regions"]["args"] or op["successors"]["args"]),
    )


def _traits(records: Records, references: list[Record]) -> Iterator[str]:
    for trait in map(records.__getitem__, references):
        if is_a(trait, "TraitList"):
            yield from _traits(records, trait["traits"])
        elif name := trait.get("trait"):
            yield name.removesuffix("::Trait")


def _value(constraints: TypeConstraints, record: Record, name: str) -> ValueDefinition:
    arity: Literal["one", "optional", "variadic"] = "optional" if is_a(record, "Optional") else "one"
    return ValueDefinition(
        name, "variadic" if is_a(record, "Variadic") else arity, *constraints.candidates(record["!name"])
    )


def _attribute(records: Records, record: Record, name: str) -> AttributeDefinition:
    optional, default = bool(record.get("isOptional")), record.get("defaultValue")
    bounds = tuple(dict.fromkeys(_compared_numbers(records, record["predicate"]))) if "predicate" in record else ()
    record = records.unwrapped(record, "baseAttr", *_WRAPPERS)
    optional = optional or default is not None
    enum = records[record["enum"]] if is_a(record, "EnumAttr") else record
    if "enumerants" in enum:
        cases = [records[case] for case in enum["enumerants"]]
        symbol = (default or "").rpartition("::")[2]
        return AttributeDefinition(
            name,
            "flags" if is_a(enum, "BitEnumAttr", "BitEnumBase") else "enum",
            syntax=_syntax(records, record) if enum is not record else f"{{number}} : {_width(record)}",
            optional=optional,
            default=next((case["str"] for case in cases if case["symbol"] == symbol), None),
            cases={case["str"]: case["value"] for case in cases},
            separator=enum.get("separator", "|").strip(),
        )
    return replace(_plain(records, record, name), optional=optional, default=_default(default), bounds=bounds)


def _compared_numbers(records: Records, reference: Record) -> Iterator[int]:
    predicate = records[reference]
    yield from map(int, re.findall(r"getInt\(\)\s*[=<>]=?\s*(-?\d+)", predicate.get("predExpr") or ""))
    for child in predicate.get("children", ()):
        yield from _compared_numbers(records, child)


def _plain(records: Records, record: Record, name: str) -> AttributeDefinition:
    storage = (record.get("storageType") or "").strip().rpartition("::")[2]
    if storage in ("BoolAttr", "UnitAttr"):
        return AttributeDefinition(name, "bool" if storage == "BoolAttr" else "unit")
    if storage == "TypeAttr":
        return AttributeDefinition(name, "type")
    if storage == "IntegerAttr":
        width = _width(record)
        if width == "i1":
            return AttributeDefinition(name, "bool")
        return AttributeDefinition(name, "int", f"{{}} : {width}", bits=int(re.sub(r"\D", "", width) or 64))
    if match := re.fullmatch(r"DenseI(\d+)ArrayAttr", storage):
        return AttributeDefinition(name, "int-array", f"array<i{match[1]}: {{}}>", bits=int(match[1]))
    if record["!name"] == "I64ArrayAttr":
        return AttributeDefinition(name, "int-array", "[{}]", bits=64)
    if is_a(record, "AttrDef") and "struct(params)" in (record["assemblyFormat"] or ""):
        parameters = record["parameters"]["args"]
        if all(isinstance(kind, str) and "int" in kind for kind, _ in parameters):
            return AttributeDefinition(name, "struct", _syntax(records, record), parts=tuple(p for _, p in parameters))
    return AttributeDefinition(name, "other")


def _width(record: Record) -> str:
    name = (record.get("valueType") or {}).get("def", "I64").lower()
    return name if re.fullmatch(r"[su]?i\d+|index", name) else "i64"


def _syntax(records: Records, record: Record) -> str:
    dialect, mnemonic = records[record["dialect"]]["name"], record["mnemonic"]
    bracketed = (record["assemblyFormat"] or "").strip().startswith("`<`")
    return f"#{dialect}.{mnemonic}<{{}}>" if bracketed else f"#{dialect}<{mnemonic} {{}}>"


def _default(text: str | None) -> Value:
    if text in ("true", "false"):
        return text == "true"
    return int(text) if text and re.fullmatch(r"-?\d+", text) else None
