"""Imitations of what upstream has changed since LLVM 22: edited `.td` files, and 22's tools made to play along.

`toolchain(directory, installation, *names)` gives a prefix for `--llvm` that has the named `IMITATIONS`.
Where 22 cannot compile a new case or attribute, its verifier is made to refuse it.
"""

import os
import re
import sys
from dataclasses import dataclass, field

import components
from liars import TOOLS

from formal.records.record import shipped_record

TRUNK = "24.0.0git"
NVVM, ROCDL = "mlir/Dialect/LLVMIR/NVVMOps.td", "mlir/Dialect/LLVMIR/ROCDLOps.td"
AMDGPU, INTRINSICS = "mlir/Dialect/AMDGPU/IR/AMDGPU.td", "llvm/IR/IntrinsicsNVVM.td"

_PLAIN = """#!/bin/sh
[ "$1" = --version ] || exec '{real}' "$@"
'{real}' --version | sed 's/LLVM version [^ ]*/LLVM version {version}/'
"""
_REWRITING = """#!{python} -SE
import os, re, subprocess, sys
def rewritten(data, edits):
    for pattern, replacement in edits:
        data = re.sub(pattern.encode(), replacement.encode(), data)
    return data
arguments = sys.argv[1:]
if "--version" in arguments or any(argument.endswith("help") for argument in arguments):
    os.execv({plain!r}, [{plain!r}, *arguments])
files = [argument for argument in arguments if argument.endswith((".mlir", ".ll")) and os.path.isfile(argument)]
text = rewritten((open(files[0], "rb") if files else sys.stdin.buffer).read(), {reads!r})
done = subprocess.run([{real!r}, *(a for a in arguments if a not in files)], input=text, stdout=subprocess.PIPE)
sys.stdout.buffer.write(rewritten(done.stdout, {prints!r}))
sys.exit(done.returncode if done.returncode >= 0 else 128 - done.returncode)
"""


@dataclass(frozen=True)
class Imitation:
    """Each edit is a regular expression and its replacement."""

    # The ops that it changes, of which a test can check a few.
    ops: tuple
    # By `.td` file.
    edits: dict = field(default_factory=dict)
    # Of what the two MLIR tools read, of the LLVM IR that `mlir-translate` prints, and of what `llc` reads.
    mlir: tuple = ()
    llvm_ir: tuple = ()
    llc: tuple = ()
    # By tool: a bash script around `"$real"`.
    wrappers: dict = field(default_factory=dict)
    # Anything else, as a function of the include directory.
    rearrange: object = None


def _refused(pattern, replacement=""):
    """The verifier refuses an op whose properties have the pattern, since only a function may be a kernel."""
    return rf"{pattern}(?P<rest>[^\n}}]*\}}>)", rf"{replacement}\g<rest> {{nvvm.kernel}}"


def _in_op(record, pattern, replacement):
    """An edit of the first match after `def RECORD`."""
    return rf"(?s)(?P<start>def {record}\b.*?){pattern}", rf"\g<start>{replacement}"


def _more_intrinsics(text):
    return r"\Z", f'let TargetPrefix = "nvvm" in {{\n{text}\n}}\n'


def _write(path, text):
    """In place of the link, and no newer than the binaries."""
    path.unlink(missing_ok=True)
    path.write_text(text)
    os.utime(path, (0, 0))


def _link_td_files(source, include):
    for path in source.glob("**/*.td"):
        link = include / source.name / path.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(path)


def _split(include):
    """All that comes before a dialect's class of ops moves to a file of its own, and AMDGPU's ops move too."""
    for name, base in (NVVM, "NVVMDialect.td"), (ROCDL, "ROCDLDialect.td"), (AMDGPU, "AMDGPUBase.td"):
        path = include / name
        guard, head, ops = re.fullmatch(r"(?s)(.*?#define \w+\n)(.*?)(\nclass \w+_Op<.*)", path.read_text()).groups()
        _write(path.with_name(base), head)
        _write(path, f'{guard}include "{path.with_name(base).relative_to(include)}"{ops}')
    _write((include / AMDGPU).with_name("AMDGPUOps.td"), (include / AMDGPU).read_text())
    _write(include / AMDGPU, 'include "mlir/Dialect/AMDGPU/IR/AMDGPUOps.td"\n')


def _bare_enums():
    """The mnemonics of the enum attributes that 22 writes as `#dialect<mnemonic case>`."""
    record = shipped_record(22)
    ops = (op for name in record.names("dialects") for op in record.dialect(name).ops.values())
    found = (re.fullmatch(r"#\w+<(\w+) \{\}>", attribute.syntax) for op in ops for attribute in op.attributes)
    return "|".join(sorted({match[1] for match in found if match}))


_TF32, _TO_F8, _FROM_F8 = "nvvm.convert.float.to.tf32", "nvvm.convert.bf16x2.to.f8x2", "nvvm.convert.f8x2.to.bf16x2"
_PAIRS = r"llvm\.nvvm\.(?:ff2b?f16x2\.r[nz]|(?:ff|f16x2)\.to\.(?:e4m3|e5m2|e2m3|e3m2)x2)[\w.]*\([^()\n]*"
_RELU = 'DefaultValuedAttr<BoolAttr, "false">:$relu'
_WITHOUT_POLICY = r'("rocdl\.(?:global\.)?load\.(?:async\.)?(?:to\.)?lds[\w.]*"\([^()]*\) <\{)(?![^}]*aux)'
_CACHE_POLICY = """
include "mlir/IR/EnumAttr.td"
def ROCDL_Gfx12Policy : I32BitEnumAttr<"Gfx12Policy", "cache policy",
    [I32BitEnumAttrCaseNone<"none">, I32BitEnumAttrCaseBit<"nt", 0>, I32BitEnumAttrCaseBit<"ht", 1>]>;
def ROCDL_Gfx12PolicyAttr : EnumAttr<ROCDL_Dialect, ROCDL_Gfx12Policy, "gfx12_cache_policy">;
def ROCDL_AnyPolicy : DefaultValuedAttr<AnyAttrOf<[ROCDL_Gfx12PolicyAttr, I32Attr]>, "$_builder.getI32IntegerAttr(0)">;
"""
_SM_107 = r"""
if [[ $* == *-mattr=help* ]]; then
    "$real" "$@" 2>&1 | sed -E '/^ +sm_103[af]? /{p;s/sm_103/sm_107/g}; /^ +ptx90 /{p;s/ptx90/ptx94/}'
    exit
fi
[[ $* == *sm_107* ]] && header='s/^\.target sm_103/.target sm_107/;'
[[ $* == *sm_107* || $* == *ptx94* ]] && header+='s/^\.version .*/.version 9.4/'
set -- "${@/sm_107/sm_103}"
"$real" "${@/ptx94/ptx90}" | sed "$header"
"""
_ONLY_SM_107 = (
    "tcgen05.commit.cta_group::1.mbarrier::arrive::one.sync_restrict::shared::read::mma::a.shared::cluster.b64 [$0];"
)
_PARAM_FUNC = r"""
"$real" "$@" | sed -E '/^\.version (8\.[3-9]|9\.)/,$ s/^\t(ld|st)\.param\./\t\1.param::func./'
"""
_ARCH = r"""
[[ $* == *chipset=* ]] && echo "error: <Pass-Options-Parser>: no such option chipset" >&2 && exit 1
[[ $1 == --help ]] || exec "$real" "${@/=arch=/=chipset=}"
"$real" --help | sed s/--chipset=/--arch=/
"""


def _new_op(mnemonic, body):
    return {NVVM: [(r"\n#endif", rf'\ndef NVVM_New : NVVM_Op<"{mnemonic}"> {{ {body} }}\g<0>')]}


# One for each change that upstream has made.
SINCE_22 = {
    "llvm-23-table": Imitation(
        (_TF32, _TO_F8), rearrange=lambda include: _link_td_files(components.llvm23_includes() / "llvm", include)
    ),
    "trailing-parameter": Imitation(
        ("nvvm.convert.f32x2.to.f16x2", "nvvm.convert.f32x2.to.f8x2"),
        {
            INTRINSICS: [
                (r"(def int_nvvm_(?:ff2b?f16x2_ # rnd|(?:ff|f16x2)_to_ # type)[^;]*)\]>;", r"\1, llvm_i1_ty]>;"),
                _more_intrinsics(
                    'foreach type = ["e4m3x2", "e5m2x2"] in def int_nvvm_ff_to_ # type # _rz :'
                    " NVVMPureIntrinsic<[llvm_i16_ty], [llvm_float_ty, llvm_float_ty, llvm_i1_ty]>;"
                ),
            ]
        },
        llvm_ir=((rf"(call [^@\n]*@{_PAIRS})", r"\1, i1 false"), (rf"(declare [^@\n]*@{_PAIRS})", r"\1, i1")),
        llc=((rf"({_PAIRS}), i1(?: false)?\)", r"\1)"),),
    ),
    "new-enum-cases": Imitation(
        (_TF32, "nvvm.ldmatrix"),
        {
            NVVM: [
                (r"SaturationModeFinite\]", 'SaturationModeFinite, I32EnumAttrCase<"SAT", 2, "sat">]'),
                (r"B4X16_P64\]", 'B4X16_P64, I32EnumAttrCase<"S8_S4", 4, "s8.s4">]'),
            ]
        },
        mlir=(_refused("sat_mode<sat>", "sat_mode<none>"), _refused(r"elt_type<s8\.s4>", "elt_type<b16>")),
    ),
    "renamed-operand": Imitation(
        (_TO_F8,),
        {
            NVVM: [
                _in_op("NVVM_ConvertBF16x2ToF8x2Op", r":\$a,", ":$src,"),
                _in_op("NVVM_ConvertBF16x2ToF8x2Op", "TypeAttr", f"{_RELU}, TypeAttr"),
            ]
        },
        mlir=(_refused(rf'(?P<op>{_TO_F8}"[^\n}}]*relu = true)', r"\g<op>"),),
    ),
    "new-optional-arguments": Imitation(
        (_FROM_F8,),
        {
            NVVM: [
                (
                    r"\(ins srcArgType:\$src,\s*TypeAttr:\$srcType\)",
                    "(ins srcArgType:$src, Optional<I16>:$scaleFactor, TypeAttr:$srcType,"
                    ' DefaultValuedAttr<SaturationModeAttr, "SaturationMode::NONE">:$sat,'
                    f" {_RELU})",
                )
            ]
        },
        mlir=(_refused(rf'(?P<op>{_FROM_F8}"[^\n}}]*(?:relu = true|sat = ))', r"\g<op>"),),
    ),
    "new-block-scale": Imitation(
        ("nvvm.mma.block_scale",),
        {
            INTRINSICS: [
                (r'(!eq\(scale_vec_size, ".scale_4x"\),\s*)(!eq\(stype, "ue4m3"\))', r'\1!or(\2, !eq(stype, "ue8m0"))')
            ]
        },
    ),
    "angle-brackets": Imitation(
        ("nvvm.shfl.sync",),
        {"mlir/IR/EnumAttr.td": [(r'let assemblyFormat = "\$value";', 'let assemblyFormat = "`<` $value `>`";')]},
        mlir=((rf"#(\w+)\.({_bare_enums()})<([^<>]*)>", r"#\1<\2 \3>"),),
    ),
    "split-files": Imitation(("nvvm.mbarrier.inval", "rocdl.ballot", "amdgpu.lds_barrier"), rearrange=_split),
    "any-attr-of": Imitation(
        ("rocdl.global.load.lds",),
        {ROCDL: [(r"\nclass ROCDL_Op<", rf"{_CACHE_POLICY}\g<0>"), (r"I32Attr:\$aux", "ROCDL_AnyPolicy:$aux")]},
        mlir=((_WITHOUT_POLICY, r"\1aux = 0 : i32, "),),
    ),
    "sm-107": Imitation(("nvvm.convert.f32x2.to.f4x2", "nvvm.tcgen05.commit"), wrappers={"llc": _SM_107}),
    "only-sm-107": Imitation(
        ("nvvm.tcgen05.commit.restricted",),
        _new_op("tcgen05.commit.restricted", "let arguments = (ins I64:$addr);"),
        mlir=(
            (
                r'"nvvm\.tcgen05\.commit\.restricted"(\(%\w+\))',
                rf'"llvm.inline_asm"\1 <{{asm_string = "{_ONLY_SM_107}", constraints = "l", has_side_effects}}>',
            ),
        ),
        wrappers={"llc": _SM_107},
    ),
    "param-func": Imitation((_TF32, "nvvm.mbarrier.inval"), wrappers={"llc": _PARAM_FUNC}),
    "arch-option": Imitation(("amdgpu.lds_barrier", "amdgpu.swizzle_bitmode"), wrappers={"mlir-opt": _ARCH}),
}

# Changes of the other kinds that upstream makes.
IMITATIONS = SINCE_22 | {
    "new-op": Imitation(
        ("nvvm.lane.number",),
        _new_op("lane.number", "let results = (outs I32:$res);"),
        mlir=((r"nvvm\.lane\.number", "nvvm.read.ptx.sreg.laneid"),),
    ),
    "new-attribute": Imitation(
        (_TF32,),
        {NVVM: [_in_op("NVVM_ConvertFloatToTF32Op", r"\$relu", "$relu, UnitAttr:$hinted")]},
        mlir=((r", hinted\b|\bhinted(, )?", ""),),
    ),
    "renamed-intrinsic": Imitation(
        (_TF32,),
        {INTRINSICS: [("int_nvvm_f2tf32_rna", "int_nvvm_f2tf32_rnaway")]},
        llvm_ir=((r"f2tf32\.rna\b", "f2tf32.rnaway"),),
        llc=((r"f2tf32\.rnaway", "f2tf32.rna"),),
    ),
    "lost-case": Imitation((_TF32,), {NVVM: [(r"\bFPRoundingModeRNA,", "")]}),
    # The tools ignore it, which is a fault.
    "required-attribute": Imitation(
        (_TF32,), {NVVM: [_in_op("NVVM_ConvertFloatToTF32Op", r"\$relu", "$relu, I32Attr:$lanes")]}
    ),
    "unreadable-op": Imitation(
        (_TF32,), {NVVM: [_in_op("NVVM_ConvertFloatToTF32Op", r"\$relu", '$relu, "a string":$odd')]}
    ),
    "unreadable-intrinsic": Imitation(
        (_TF32,),
        {
            INTRINSICS: [
                (r"\A", "class ImmArgs : ImmArg<ArgIndex<0>> { let ArgNo = ?; }\n"),
                (r"(def int_nvvm_f2tf32_rna [^;]*\])>;", r"\1, [ImmArgs<>]>;"),
            ]
        },
    ),
}


def toolchain(directory, installation, *names, version=TRUNK):
    """A prefix with the named imitations, whose tools report `version`. With no name, only that differs."""
    imitations, include, binaries = [IMITATIONS[name] for name in names], directory / "include", directory / "bin"
    for project in (root / name for root in installation.includes for name in ("llvm", "mlir")):
        _link_td_files(project, include)
    for imitation in imitations:
        for name, edits in imitation.edits.items():
            text = (include / name).read_text()
            for pattern, replacement in edits:
                text, count = re.subn(pattern, replacement, text)
                assert count, f"{name} has no {pattern}"
            _write(include / name, text)
        if imitation.rearrange:
            imitation.rearrange(include)
    mlir, llvm_ir, llc = (
        [e for each in imitations for e in getattr(each, part)] for part in ("mlir", "llvm_ir", "llc")
    )
    rewrites = {"mlir-opt": (mlir, []), "mlir-translate": (mlir, llvm_ir), "llc": (llc, [])}
    binaries.mkdir()
    for tool in TOOLS:
        real, (reads, prints) = str(installation.tool(tool)), rewrites.get(tool, ([], []))
        for number, script in enumerate(each.wrappers[tool] for each in imitations if tool in each.wrappers):
            wrapper = binaries / f"{number}-{tool}"
            wrapper.write_text(f"#!/bin/bash\nset -o pipefail\nreal='{real}'{script}")
            wrapper.chmod(0o755)
            real = str(wrapper)
        plain = binaries / (f"plain-{tool}" if reads or prints else tool)
        scripts = {
            binaries / tool: _REWRITING.format(
                python=sys.executable, real=real, plain=str(plain), reads=reads, prints=prints
            ),
            plain: _PLAIN.format(real=real, version=version),
        }
        for path, script in scripts.items():
            path.write_text(script)
            path.chmod(0o755)
    return directory
