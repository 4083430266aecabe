"""A build that has lost what its reference could do is red: with or without a model, and inside known findings."""

import pytest
from liars import Liar

import formal
from mutants.prefix import filtered, preceded, toolchain

SHFL, BARRIER, FENCE = "nvvm.shfl.sync", "nvvm.barrier0", "nvvm.tcgen05.fence"
TF32, LDMATRIX = "nvvm.convert.float.to.tf32", "nvgpu.ldmatrix"


def refusing(op, properties=""):
    """An edit after which the verifier refuses the op with such properties, since only a function may be a kernel."""
    pattern = rf'"{op}"\([^)]*\) <\{{[^\n}}]*{properties}[^\n}}]*\}}>'
    return rf"re.sub({pattern!r}, r'\g<0> {{nvvm.kernel}}', text)"


def without_records(pattern):
    """An edit of what `llvm-tblgen` prints, after which no class has the records with such names."""
    return rf"""re.sub(r'(?<=[\[,])"{pattern}",', '', text)"""


@pytest.fixture
def check(installation, tmp_path, without_models):
    """Check one op on the real toolchain with these scripts, or edits `(before, after)`, in place of its tools."""
    without_models(SHFL, BARRIER)

    def run(op, within=None, **tools):
        scripts = {
            name: script if isinstance(script, str) else filtered(installation.tool(name.replace("_", "-")), *script)
            for name, script in tools.items()
        }
        prefix = toolchain(tmp_path / "prefix", installation, **scripts)
        return formal.check([op], formal.Selection(llvm=prefix), within=within)

    return run


def new(report):
    assert report.exit_status() == 1
    return [finding for finding in report.findings if not finding.known]


def status(report, theorem):
    return next(result.status for result in report.ops[0].theorems if result.name == theorem)


def test_the_stock_release_has_no_regression(release):
    report = formal.check([SHFL, BARRIER, FENCE, TF32], formal.Selection(llvm=release))
    assert (report.exit_status(), report.fixed, report.drift) == (0, (), ())
    assert {t.status for op in report.ops for t in op.theorems if t.name == "no-regression"} == {"held"}


def test_the_verifier_refuses_all_of_an_op_with_no_model(check):
    report = check(SHFL, mlir_opt=[refusing(SHFL)])
    assert [(f.theorem, f.kind) for f in new(report)] == [("no-regression", "legal-rejected")]
    assert (report.ops[0].accepted, status(report, "no-regression")) == (0, "refuted")


@pytest.mark.llvm_22
def test_the_verifier_refuses_one_mode_of_an_op_with_no_model(check):
    [finding] = new(check(SHFL, mlir_opt=[refusing(SHFL, "bfly")]))
    assert (finding.theorem, finding.kind, finding.config["kind"]) == ("no-regression", "legal-rejected", "bfly")
    assert "kind == bfly" in finding.where


def test_llc_selects_none_of_an_op_with_no_model(check, installation):
    too_old = """grep -q 'call.*shfl' "$input" && set -- -mtriple=nvptx64-nvidia-cuda -mcpu=sm_20 -mattr=+ptx32"""
    report = check(SHFL, llc=preceded(installation.tool("llc"), too_old))
    assert [finding.kind for finding in new(report)] == ["cannot-select"]
    assert status(report, "no-regression") == "refuted"


@pytest.mark.parametrize("tool", ["mlir_translate", "llc"])
def test_two_modes_of_an_op_with_no_model_are_exchanged(check, tool):
    exchange = r"re.sub(r'(?<=shfl\.sync\.)(up|down)', lambda m: 'up' if m[1] == 'down' else 'down', text)"
    [finding] = new(check(SHFL, **{tool: ["text", exchange]}))
    assert (finding.theorem, finding.kind) == ("no-regression", "wrong-output")
    assert {finding.expected, finding.got} == {"shfl.sync.up.b32", "shfl.sync.down.b32"}


@pytest.mark.parametrize(
    ("op", "tool", "line"),
    [
        (BARRIER, "mlir_translate", "call void @llvm.nvvm.barrier"),
        (BARRIER, "llc", r"bar\.sync"),
        ("rocdl.s.barrier", "llc", r"s_barrier\b"),
    ],
)
def test_a_barrier_becomes_nothing(check, op, tool, line):
    [finding] = new(check(op, **{tool: ["text", rf"re.sub(r'(?m)^\s*{line}.*\n', '', text)"]}))
    assert (finding.theorem, finding.kind, finding.got) == ("no-regression", "wrong-output", "nothing")


@pytest.mark.parametrize(("op", "record"), [(TF32, "NVVM_ConvertFloatToTF32Op"), (SHFL, "NVVM_ShflOp")])
def test_an_op_vanishes(check, op, record):
    [finding] = new(check(op, llvm_tblgen=["text", without_records(record)]))
    assert (finding.op, finding.theorem, finding.kind) == (op, "no-regression", "legal-rejected")


def test_a_mode_leaves_both_the_table_and_the_verifier(check):
    report = check(
        TF32,
        llvm_tblgen=["text", without_records(r"int_nvvm_f2tf32_rz\w*")],
        mlir_opt=[refusing(TF32, "<rz>")],
    )
    assert "llvm.nvvm.f2tf32.rz" in report.ops[0].intrinsics.lacking
    assert [(f.theorem, f.kind, f.where) for f in new(report)] == [("no-regression", "legal-rejected", "rnd == rz")]


def test_the_verifier_refuses_what_it_may_refuse_but_the_reference_took(check):
    op, within = "gpu.subgroup_mma_store_matrix", "leadDimension >= 2147483648 and src.element == f16"
    # The attribute has to be an index.
    refuse = r"re.sub(r'leadDimension = \d{10,} : index', 'leadDimension = 1 : i8', text)"
    [finding] = new(check(f"{op}@gpu-spirv", within, mlir_opt=[refuse]))
    assert (finding.theorem, finding.kind) == ("no-regression", "legal-rejected")


@pytest.mark.parametrize("chip", ["sm_100a", "this GPU"], ids=["usual-words", "other-words"])
def test_an_op_is_refused_on_its_own_gpu_beside_those_that_are_known_to_refuse_it(check, installation, chip):
    real = installation.tool("mlir-translate")
    # The search never asks about sm_72, so that name in a diagnostic stands for sm_100a.
    as_another = f"""sed 's/chip = "sm_100a"/chip = "sm_72"/' | '{real}' "$@" 2> "$input.said"; status=$?
sed 's/sm_72/{chip}/' "$input.said" >&2; exit $status"""
    report = check(FENCE, mlir_translate=preceded(real, as_another))
    assert [(f.kind, "sm_100a" in f.target) for f in new(report)] == [("legal-rejected", True)]
    assert report.fixed == ()


def test_a_known_missing_check_becomes_a_segfault(check, installation):
    no_index = """grep -qF '"nvgpu.ldmatrix"(%srcMemref) ' "$input\""""
    segfault = f"""case "$*" in *--convert-nvgpu-to-nvvm*) {no_index} && kill -SEGV $$;; esac"""
    [finding] = new(check(LDMATRIX, mlir_opt=preceded(installation.tool("mlir-opt"), segfault)))
    assert (finding.kind, finding.rules) == ("crash", ("one_index_for_each_dimension",))


def test_it_is_new_too_on_configurations_that_the_reference_never_compiled(check, installation):
    one_index = """grep -qF '"nvgpu.ldmatrix"(%srcMemref, %indices_0) ' "$input\""""
    segfault = f"""case "$*" in *--convert-nvgpu-to-nvvm*) {one_index} && kill -SEGV $$;; esac"""
    within = "indices.count == 1 and srcMemref.rank == 2 and srcMemref.dynamic == true and res.element == bf16"
    findings = new(check(LDMATRIX, within, mlir_opt=preceded(installation.tool("mlir-opt"), segfault)))
    assert ("crash", ("one_index_for_each_dimension",)) in [(finding.kind, finding.rules) for finding in findings]


def test_a_fault_is_known_against_a_record_that_has_it_and_fixed_once_it_is_gone(cli, installation, release, tmp_path):
    liar = Liar("llc", TF32, (), after="text.replace('cvt.rz.relu.tf32', 'cvt.rn.relu.tf32')")
    faulty, base = formal.Selection(llvm=liar.install(tmp_path / "prefix", installation)), tmp_path / "base.record"
    [fault] = [finding for finding in formal.record(base, [TF32], faulty).findings if finding.kind == "wrong-output"]
    still = formal.check([TF32], faulty, against=base)
    assert (still.exit_status(), still.fixed, fault.id in [f.id for f in still.findings]) == (0, (), True)
    done = cli("check", TF32, "--llvm", release, "--against", base)
    assert done.returncode == 0, done.stdout
    assert "fixed" in done.stdout and fault.id in done.stdout
