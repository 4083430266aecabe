"""What the tools print: generic MLIR, LLVM IR, SPIR-V binaries, diagnostics and TableGen's JSON."""

import json
import struct
from types import SimpleNamespace

import msgspec
import pytest
from fuzzing import damaged_bytes, damaged_text, edited, json_edits
from hypothesis import given
from hypothesis import strategies as st

from formal.backends.spirv.tools import spirv_grammar
from formal.errors import FormalError, ToolError
from formal.execute.diagnostics import normalised
from formal.execute.mlir import Verify
from formal.execute.parsing import messages
from formal.ir.llvm_ir import find_call
from formal.ir.mlir_ops import ops_in
from formal.ir.signature import Parameter
from formal.ir.spirv_binary import MAGIC, decode
from formal.ir.spirv_grammar import Grammar
from formal.ir.spirv_text import spirv_ops
from formal.ir.units import Batch, Unit
from formal.lang.binding import bind
from formal.lang.derivation import derive
from formal.tablegen.definitions import read_dialect, read_intrinsics
from formal.tablegen.records import Records
from formal.toolchain.process import Completed
from formal.writer import LLVM_FUNCTION, Writer

GENERIC = """\
  %0 = "spirv.Constant"() <{value = 16 : ui32}> : () -> ui32 loc("<stdin>":2:8)
  %1:2 = "a.b"(%0, %arg0) <{m = #spirv.memory_access<None|Aligned>}> {u} : (ui32, !a.t<1, 2>) -> (f32, i1) loc(unknown)
"""
IR = """
  %3 = extractvalue { <2 x half>, float } %0, 1, !dbg !7
  %4 = extractelement <2 x i32> %1, i64 0
  %5 = bitcast i32 %4 to float
  %6 = call { i32, i32 } asm "{\\0Asetp.ne.b32 p, $3, 0;\\0A@p op.x {$0, $1}, $2;}", "=r,=r,f,n"(float %3, i32 1)
  %7 = tail call { i32, i32 } @llvm.a.b(float %5, <2 x i32> <i32 1, i32 2>, float %3, i1 true)
  %8 = extractvalue { i32, i32 } %7, 1
  %9 = insertvalue { i32, i32 } poison, i32 %8, 0
  %10 = fcmp olt float %3, %5
  ret { i32, i32 } %9
"""
PARAMETERS = [Parameter("a", None, ""), Parameter("b", None, "")]
DIAGNOSTICS = """\
<stdin>:2:8: error: 'a.b' op operand #0 must be vector<2xf16>, but got '!llvm.ptr<3>'
within split at <stdin>:2 offset :2:1: note: see current operation
loc("p":1:1): error: Cannot select: intrinsic llvm.a.m8n8; no more
"""
TOY = """\
include "mlir/IR/OpBase.td"
include "mlir/IR/EnumAttr.td"
def Toy : Dialect { let name = "toy"; }
def Mode : I32EnumAttr<"Mode", "", [I32EnumAttrCase<"Up", 0, "up">, I32EnumAttrCase<"Down", 1, "down">]> {
  let genSpecializedAttr = 0;
}
def ModeAttr : EnumAttr<Toy, Mode, "mode">;
def Shape : AttrDef<Toy, "Shape"> {
  let mnemonic = "shape"; let parameters = (ins "int":$m); let assemblyFormat = "`<` struct(params) `>`";
}
def Box : TypeDef<Toy, "Box"> { let mnemonic = "box"; let parameters = (ins "Type":$t); let assemblyFormat = "$t"; }
def Add : Op<Toy, "add", [AttrSizedOperandSegments]> {
  let arguments = (ins Variadic<I32>:$a, Optional<VectorOfLength<[2]>>:$b, Box:$c, Shape:$shape, UnitAttr:$u,
    DefaultValuedAttr<ModeAttr, "Mode::Down">:$mode, ConfinedAttr<I32Attr, [IntMinValue<2>]>:$n);
  let results = (outs F32:$r);
}
"""

types = st.recursive(
    st.sampled_from(["i1", "vector<2x[4]xf16>", "memref<?xf32, affine_map<(d0) -> (d0)>>", '!a.t<"> ,">']),
    lambda inner: st.lists(inner, max_size=3).map(lambda members: f"!llvm.struct<({', '.join(members)})>"),
    max_leaves=4,
)
strings = st.text(' ,(){}<>"\\loc=-:').map(json.dumps)
values = types | strings | st.sampled_from(["1 : i32", "[1, [2]]", "affine_set<(d0) : (d0 >= 0)>", "(i1) -> i1"])
dictionaries = st.dictionaries(st.sampled_from(["a", "b.c", "loc"]), values)


@given(dictionaries, st.booleans(), st.lists(types, max_size=3), st.lists(types, max_size=3), st.integers(1, 10**6))
def test_an_op_in_generic_form_reads_back(attributes, as_properties, inputs, outputs, line):
    listed = "{" + ", ".join(f"{name} = {value}" for name, value in attributes.items()) + "}"
    operands, results = ", ".join(["%0"] * len(inputs)), outputs[0] if len(outputs) == 1 else f"({', '.join(outputs)})"
    text = f'"a.b"({operands}) {f"<{listed}>" if as_properties else listed} : ({", ".join(inputs)}) -> {results}'
    (op,) = ops_in(f'  {text} loc("<stdin>":{line}:3)')
    assert (op.attributes, op.operand_types, op.result_types, op.line) == (attributes, (*inputs,), (*outputs,), line)


def test_spirv_is_read_without_what_its_binary_cannot_hold():
    _, op = spirv_ops(GENERIC)
    assert (op.attributes, op.inputs) == ({"m": "Aligned", "u": "unit"}, ("i32", "!a.t<1, 2>"))
    assert [op.constants for op in ops_in(GENERIC)] == [(), (16, None)]


@given(damaged_text(GENERIC))
def test_damaged_generic_form_gives_only_ops_that_are_in_it(text):
    assert all(f'"{op.name}"(' in op.line and op.line in text for op in spirv_ops(text))


def test_a_calls_operands_are_traced_to_the_ops():
    call = find_call(IR, PARAMETERS)
    assert (call.instruction, call.operands) == ("llvm.a.b", ("b", "struct", "a[1]", "true", "-> result[1]"))


@given(damaged_text(IR))
def test_damaged_ir_gives_only_a_line_that_is_in_it(text):
    assert find_call(text, PARAMETERS).line in text


@pytest.mark.parametrize(
    "statements",
    [
        ["call void @f(" + "<" + "," * 500_000 + ")"],
        ["call void @f(" + "{" * 100_000 + "}" * 100_000 + ")"],
        ["%x = extractelement <2 x i32> %0, i32 poison", "%y = extractvalue {i1} %0, " + "9" * 5000],
        [f"%v{n + 1} = insertvalue %t %v{n}, %t %v{n}, {n}" for n in range(100)],
    ],
    ids=["commas", "nested", "indices", "doubling"],
)
def test_odd_ir_does_not_hide_the_call_after_it(statements):
    assert find_call("\n  ".join(["", *statements, "call void @g(i32 %1)"]), PARAMETERS).operands == ("b",)


@pytest.fixture(scope="module")
def grammar(installation):
    return Grammar(spirv_grammar(installation))


def binary(grammar, *instructions):
    numbers = {opcode.opname: number for number, opcode in grammar.opcodes.items()}
    words = [word for name, *rest in instructions for word in (len(rest) + 1 << 16 | numbers[name], *rest)]
    return MAGIC + struct.pack(f"<{4 + len(words)}I", 0x10500, 0, 99, 0, *words)


LOAD = (
    ("OpTypeInt", 1, 32, 0),
    ("OpConstant", 1, 2, 3),
    ("OpConstant", 1, 3, 2),
    ("OpTypeCooperativeMatrixKHR", 4, 1, 2, 3, 3, 3),
    ("OpTypePointer", 5, 12, 1),
    ("OpFunction", 1, 6, 0, 1),
    ("OpFunctionParameter", 5, 7),
    ("OpCooperativeMatrixLoadKHR", 4, 8, 7, 3, 2, 2, 16),
    ("OpFunctionEnd",),
)


def test_a_binary_is_decoded(grammar):
    matrix = "!spirv.coopmatrix<2x2xi32, Subgroup, MatrixAcc>"
    operands = [matrix, 0, "2", "3", "Aligned", "16"]
    two_functions = binary(grammar, *LOAD, *LOAD[5:])
    assert list(decode(grammar, two_functions)) == [("OpCooperativeMatrixLoadKHR", operands)] * 2


@given(data=st.data())
def test_a_damaged_binary_gives_an_opcode_or_none(grammar, data):
    for opcode, operands in decode(grammar, data.draw(damaged_bytes(binary(grammar, *LOAD)))):
        assert opcode.startswith(("Op", "opcode ")) or (opcode, operands) == ("", [])


def test_a_long_constant_and_types_that_triple_do_not_hide_the_instruction(grammar):
    tripling = [("OpTypeCooperativeMatrixKHR", n + 1, n, 2, n, n, 3) for n in range(10, 200)]
    module = binary(grammar, *LOAD[:5], ("OpConstant", 1, 10, *[7] * 60_000), *tripling, *LOAD[5:])
    assert list(decode(grammar, module)) == list(decode(grammar, binary(grammar, *LOAD)))


def verifier_errors(text):
    """By case, of a batch of two."""
    errors = Verify("mlir-opt")._errors(Completed(1, b"", text, False), Batch([Unit("a\n"), Unit("b\n")]))
    return {index: result.failure.message for index, result in errors.items()}


@given(damaged_text(DIAGNOSTICS))
def test_damaged_diagnostics_give_only_messages_that_are_in_them(text):
    assert all(f"{message.severity}: {message.text}" in text for message in messages(text))
    assert all(f"error: {error}" in text for error in verifier_errors(text).values())


def test_a_huge_line_number_or_message_is_no_obstacle():
    assert verifier_errors(f"<stdin>:{'9' * 5000}:1: error: no") == {}
    assert verifier_errors("<stdin>:2:1: error: no") == {1: "no"}
    assert normalised("!a<" * 500_000).startswith("!a<")


def replaying(dump, td):
    """A toolchain whose `llvm-tblgen` prints the dump."""
    done = Completed(0, msgspec.json.encode(dump), "", False)
    installation = SimpleNamespace(td_file=lambda name: td, includes=(), in_sources=(), generated=())
    return SimpleNamespace(installation=installation, run=lambda *_: done, broken=lambda *_: ToolError("broken"))


def read_toy(tools, td):
    """The dialect, and each of its ops as MLIR."""
    dialect = read_dialect(tools, "toy", [str(td)])
    models = [bind(op, lambda name: dialect) for op in map(derive, dialect.ops.values()) if not op.obstacle]
    return [Writer(model, LLVM_FUNCTION).function(model.space.config({})) for model in models]


def read_table(tools, td):
    return read_intrinsics(tools, "BPF")


@pytest.fixture(scope="module", params=[read_toy, read_table])
def tablegen(request, live, tmp_path_factory):
    """A reader, the records of a real dump that it looks at, and edits of them."""
    td = tmp_path_factory.mktemp("td") / "Toy.td"
    td.write_bytes(f"// Größe\n{TOY}".encode("latin-1"))
    dump, look_up = {}, Records.__getitem__

    def noting(records, reference):
        record = look_up(records, reference)
        if record.get("TargetPrefix") != "":
            dump[record["!name"]] = record
        return record

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Records, "__getitem__", noting)
        real = request.param(live.tools, td)
    classes = ("Op", "TypeDef", "EnumInfo", "EnumAttrInfo", "Intrinsic")
    dump["!instanceof"] = {c: [name for name in dump if c in dump[name]["!superclasses"]] for c in classes}
    assert real and request.param(replaying(dump, td), td) == real
    return request.param, dump, json_edits(dump), td


def test_a_mistake_in_a_td_file_is_named_with_its_line(live, tmp_path):
    (tmp_path / "Toy.td").write_text(TOY.replace("F32:$r", "F33:$r"))
    with pytest.raises(ToolError, match=r"Toy.td:15:\d+: error: .*F33"):
        read_toy(live.tools, tmp_path / "Toy.td")


@given(data=st.data())
def test_a_dump_with_any_value_changed_gives_a_result_or_an_error(tablegen, data):
    read, dump, edits, td = tablegen
    for path, values in data.draw(st.lists(edits, min_size=5, max_size=5)):
        try:
            assert all(read(replaying(edited(dump, path, values), td), td))
        except FormalError as error:
            assert str(error)
