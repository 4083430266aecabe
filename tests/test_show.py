"""`formal show`, and where to fix a finding."""

import json
import subprocess

import pytest

import formal
from formal.execute.backtrace import frames_in

RECORD = formal.Selection(record=22)
UNSIGNED = "nvgpu.mma.sync/wrong-output/uN-as-sN"
# Each marked line is where some finding is to be fixed. The others look like one.
TREE = {
    "mlir/include/mlir/Dialect/LLVMIR/NVVMOps.td": """\
// def NVVM_Tcgen05AllocOp is below.
def NVVM_Tcgen05AllocOp : NVVM_Op<"tcgen05.alloc">;  // definition
""",
    "mlir/lib/Dialect/LLVMIR/IR/NVVMDialect.cpp": """\
LogicalResult NVVM::MBarrierOp::verify() {
  return emitOpError("reduction are only available when id is 0");
}
void helper() {
  BarrierOp::verify();
}
LogicalResult NVVM::BarrierOp::verify() {  // verifier
  if (reduction)
    return emitOpError("reduction are only "  // diagnostic
                       "available when id is 0");
}
""",
    "mlir/lib/Conversion/NVGPUToNVVM/NVGPUToNVVM.cpp": """\
static Value unpack(nvgpu::MmaSyncOp op);
struct MmaLowering  // pattern
    : public ConvertOpToLLVMPattern<nvgpu::MmaSyncOp> {
};
""",
    "llvm/lib/Target/NVPTX/NVPTXIntrinsics.td": """\
def PREFETCH_L1X : PREFETCH<int_nvvm_prefetch_L1x>;
def PREFETCH_L1 : PREFETCH<int_nvvm_prefetch_L1>;  // back end
""",
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    root = tmp_path_factory.mktemp("llvm-project")
    for name, text in TREE.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


@pytest.fixture(scope="module")
def fresh(tmp_path_factory, release):
    """A record of an op that crashes a tool."""
    file = tmp_path_factory.mktemp("record") / "fresh.record"
    return file, formal.record(file, ["nvvm.inline_ptx"], formal.Selection(llvm=release))


def line_at(tree, location):
    path, _, line = location.rpartition(":")
    return (tree / path).read_text().splitlines()[int(line) - 1]


@pytest.mark.parametrize(
    ("name", "mark"),
    [
        (UNSIGNED, "pattern"),
        ("nvvm.barrier/unchecked/result_needs_a_reduction", "verifier"),
        ("nvvm.barrier/legal-rejected/reduction-are-only-available-when-id-is-N", "diagnostic"),
        ("nvvm.prefetch/cannot-select/Cannot-select-intrinsic", "back end"),
        ("nvvm.tcgen05.alloc/target/check-too-strict", "definition"),
    ],
)
def test_with_a_source_tree_a_finding_has_the_line_to_fix(tree, name, mark):
    shown = formal.show(name, formal.Selection(record=22, source=tree))
    assert line_at(tree, shown.finding.fix.location).endswith(f"// {mark}")
    assert shown.finding.fix.location in shown.bug_report.replace("\\", "")


def test_sarif_points_there(cli, tree):
    done = cli("check", "nvgpu.mma.sync", "--record", 22, "--source", tree / "llvm", "--no-known", "--format", "sarif")
    result = next(r for r in json.loads(done.stdout)["runs"][0]["results"] if r["properties"]["id"] == UNSIGNED)
    place = result["locations"][0]["physicalLocation"]
    assert "// pattern" in line_at(tree, f"{place['artifactLocation']['uri']}:{place['region']['startLine']}")


def test_with_no_source_tree_it_has_the_name_of_the_function():
    assert (
        "NVVM::BarrierOp::verify" in formal.show("nvvm.barrier/unchecked/result_needs_a_reduction", RECORD).bug_report
    )


def test_the_text_has_the_input_the_command_and_both_instructions(cli):
    done, shown = cli("show", UNSIGNED, "--record", 22), formal.show(UNSIGNED, RECORD)
    finding = shown.finding
    parts = [*finding.reproducer.mlir.splitlines(), finding.reproducer.command.replace("%s", "probe.mlir")]
    assert [part for part in (*parts, finding.expected, finding.got, shown.title) if part not in done.stdout] == []
    assert cli("show", UNSIGNED, "--record", 22, "--format", "markdown").stdout == shown.bug_report
    assert shown.bug_report.startswith(f"# {shown.title}\n")


def test_a_cause_is_shown_by_its_worst_finding_with_the_others():
    shown = formal.show(formal.show(UNSIGNED, RECORD).finding.cause, RECORD)
    assert (shown.finding.id, [other.op for other in shown.others]) == (UNSIGNED, ["nvgpu.mma.sp.sync"])
    assert "nvgpu.mma.sp.sync" in shown.bug_report


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("nvvm.barrier/unchecked/result_needs_a_reductio", "Did you mean nvvm.barrier/unchecked/result_needs_a_red"),
        ("nvvm.barrier", "It has nvvm.barrier/"),
        ("nvvm.nonsense/crash", "no op matches nvvm.nonsense"),
        ("/", "is no id"),
    ],
)
def test_an_id_that_is_not_there_is_refused(name, words):
    with pytest.raises(formal.FormalError, match=words):
        formal.show(name, RECORD)


def test_a_record_keeps_the_stack_of_a_crash_and_the_versions_of_the_tools(fresh, live):
    file, report = fresh
    crash = next(finding for finding in report.findings if finding.kind == "crash")
    shown = formal.show(crash.id, formal.Selection(record=file))
    assert "AsmPrinter" in shown.frames[0] and f"#0 {shown.frames[0]}" in shown.bug_report
    refused = next(finding for finding in report.findings if finding.kind == "illegal-ptx")
    version = subprocess.run([live.tools.find("ptxas"), "--version"], capture_output=True, text=True).stdout
    assert report.tools["ptxas"] in version
    assert f"ptxas {report.tools['ptxas']}" in formal.show(refused.id, formal.Selection(record=file)).bug_report


@pytest.mark.llvm_22
def test_reproducers_are_in_custom_syntax_live_and_on_a_record(fresh):
    file, report = fresh
    inputs = [finding.reproducer.mlir for finding in report.findings]
    assert inputs and all("nvvm.inline_ptx " in text and '"nvvm.inline_ptx"' not in text for text in inputs)
    again = formal.check(["nvvm.inline_ptx"], formal.Selection(record=file), known=False)
    assert [finding.reproducer.mlir for finding in again.findings] == inputs


def test_a_reproducer_stays_generic_if_the_parser_would_infer_what_is_at_fault():
    shown = formal.show("nvvm.mma.sync/crash/mlir-translate-crashes", RECORD)
    assert '"nvvm.mma.sync"' in shown.finding.reproducer.mlir


def test_frames_are_read_with_and_without_a_symbolizer():
    dump = """\
 #0 0x00007f44538b8786 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/lib/libLLVM.so+0x4eb8786)
 #1 0x00007f444e45a050 (/lib/libc.so.6+0x3c050)
 #2 0x00007f444e45a051 abort ./stdlib/abort.c:81:7
 #3 0x00007f44539ea5d8 (anonymous namespace)::Lowering::run(int) const /home/me/lib/Lower.cpp:12:3
4  libc.so.6       0x00007fc330859fb2 gsignal + 18
5  mlir-opt        0x00005642883938f6 mlir::Op::verify() + 211
"""
    assert frames_in(dump) == ("Lowering::run at Lower.cpp:12", "mlir::Op::verify")
