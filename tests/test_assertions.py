"""Stock LLVM 22, built with assertions."""

import pytest
from components import assertions_build

import formal
from formal.execute.diagnostics import crash
from formal.toolchain.process import Completed

pytestmark = pytest.mark.xdist_group("assertions")

SLICE = [
    "nvvm.convert.*",
    "nvvm.shfl.sync",
    "nvgpu.mma.sync",
    "nvgpu.ldmatrix",
    "rocdl.ballot",
    "amdgpu.dpp",
    "amdgpu.make_gather_dma_base",
    "spirv.KHR.CooperativeMatrixLoad",
]


@pytest.fixture(scope="module")
def llvm():
    return formal.Selection(llvm=str(assertions_build()))


@pytest.fixture(scope="module")
def report(llvm):
    return formal.check(SLICE, llvm)


def test_it_has_only_known_findings(report):
    assert [finding.id for finding in report.findings if not finding.known] == []
    assert report.exit_status() == 0
    # This build's llc has no AMDGPU.
    assert {op.op.partition(".")[0] for op in report.ops if op.skipped} == {"rocdl", "amdgpu"}


def test_each_assertion_is_a_finding_of_its_own_with_no_path_or_line_in_it(report):
    asserted = [finding for finding in report.findings if "Assertion" in finding.got]
    assert len({finding.got for finding in asserted}) > 2
    assert not [finding.id for finding in asserted if ".cpp:" in finding.got or ".h:" in finding.got]


def test_a_fault_that_an_assertion_stops_earlier_stays_known(report):
    stock = {finding.id: finding.kind for finding in formal.check(SLICE, formal.Selection(record=22)).findings}
    assert [f for f in report.findings if f.kind == "crash" != stock.get(f.id, "crash") and f.known]


def test_all_that_the_stock_release_accepts_and_allows_is_run(report):
    stock = {op.model: op for op in formal.check(SLICE, formal.Selection(record=22)).ops}
    for op in report.ops:
        assert set(op.intrinsics.reached) >= set(stock[op.model].intrinsics.reached), op.model
        assert op.probed + op.avoided >= stock[op.model].probed * 0.9, op.model


def test_two_builds_agree_on_an_assertion_and_two_assertions_differ():
    def identity(place, function, condition):
        said = f"mlir-opt: {place}: {function}: Assertion `{condition}' failed.\nStack dump:\n"
        return crash("mlir-opt", "lower", Completed(-6, b"", said, False))

    clang = identity("/a/llvm/ADT/ArrayRef.h:254", "const T &llvm::ArrayRef<long>::operator[](size_t) const", "i < n")
    gcc = identity("../ArrayRef.h:260", "const T& llvm::ArrayRef<T>::operator[](size_t) const [with T = long]", "i < n")
    assert clang == gcc != identity("../ArrayRef.h:260", "const T& llvm::ArrayRef<T>::operator[](size_t)", "n > 0")
