"""The TableGen reader, on LLVM 23's real intrinsics and on imitations of trunk's dialects."""

from contextlib import contextmanager

import drifted
import pytest
from msgspec.structs import replace

import formal
from formal.records.record import shipped_record
from formal.sources import Selection, open_source

STOCK = shipped_record(22)
TF32 = "nvvm.convert.float.to.tf32"


@pytest.fixture
def imitating(installation, tmp_path):
    @contextmanager
    def source(name):
        with open_source(Selection(llvm=drifted.toolchain(tmp_path, installation, name))) as opened:
            yield opened

    return source


def test_llvm_23s_intrinsics_are_all_read(imitating):
    with imitating("llvm-23-table") as source:
        table = {entry.name: entry for pipeline in ("nvvm", "rocdl") for entry in source.table(pipeline)}
    assert not any(entry.unreadable for entry in table.values())
    assert table["llvm.amdgcn.readlane"].details == ("any", "=0")
    assert table["llvm.nvvm.mbarrier.init.shared"].details == ("!llvm.ptr<3>",)
    assert table["llvm.nvvm.add.rn.sat.f16"].parameters == ("f16", "f16")


@pytest.mark.llvm_22
def test_split_files_give_the_same_ops(imitating):
    def unplaced(dialect):
        return [replace(op, location="") for op in dialect.ops.values()]

    with imitating("split-files") as source:
        for name in ("nvvm", "rocdl", "amdgpu"):
            assert unplaced(source.dialect(name)) == unplaced(STOCK.dialect(name))


def test_an_enum_that_takes_the_default_format_is_written_in_angle_brackets(imitating):
    with imitating("angle-brackets") as source:
        kind = source.dialect("nvvm").ops["nvvm.shfl.sync"].attributes[0]
    assert STOCK.dialect("nvvm").ops["nvvm.shfl.sync"].attributes[0].syntax == "#nvvm<shfl_kind {}>"
    assert kind.syntax == "#nvvm.shfl_kind<{}>"


def test_a_choice_of_enums_and_an_integer_is_read_as_the_integer(imitating):
    with imitating("any-attr-of") as source:
        aux = next(a for a in source.dialect("rocdl").ops["rocdl.global.load.lds"].attributes if a.name == "aux")
    assert (aux.kind, aux.syntax, aux.optional, aux.default) == ("int", "{} : i32", True, 0)


def test_a_default_in_hexadecimal_is_read(live):
    defaults = {attribute.name: attribute.default for attribute in live.dialect("amdgpu").ops["amdgpu.dpp"].attributes}
    assert (defaults["row_mask"], defaults["bank_mask"]) == (15, 15)


@pytest.mark.llvm_22
def test_an_op_that_is_not_understood_is_named_and_costs_no_other(imitating, tmp_path):
    with imitating("unreadable-op") as source:
        dialect = source.dialect("nvvm")
    assert dialect.ops.keys() == STOCK.dialect("nvvm").ops.keys() - {TF32}
    assert list(dialect.unreadable) == [TF32] and "NVVM_ConvertFloatToTF32Op" in dialect.unreadable[TF32]
    [listed] = [entry for entry in formal.list_ops(Selection(llvm=tmp_path)) if entry.op == TF32]
    assert listed.how == "unchecked" and "cannot understand" in listed.summary


@pytest.mark.llvm_22
def test_an_intrinsic_that_is_not_understood_is_named_and_costs_no_other(imitating, tmp_path):
    with imitating("unreadable-intrinsic") as source:
        differing = set(source.table("nvvm")) - set(STOCK.table("nvvm"))
    assert {entry.name for entry in differing} == {"llvm.nvvm.f2tf32.rna", "llvm.nvvm.f2tf32.rna.satfinite"}
    assert all("int_nvvm_f2tf32_rna" in entry.unreadable for entry in differing)
    assert formal.prove([TF32], Selection(llvm=tmp_path)).exit_status() == 0
