"""The reads of PTX's special registers."""

from typing import ClassVar

from formal.lang import *
from formal.models.nvvm.targets import ANY_GPU

CLUSTERS = sm(90, ptx="7.8")
RANGES = Citation("LLVM Language Reference", "Parameter Attributes, range")


def _xyz(*names: str) -> list[str]:
    return [f"{name}.{axis}" for name in names for axis in "xyz"]


# The registers, their type, their minimum target, and whether the op takes a range.
REGISTERS = [
    (_xyz("tid", "ntid", "ctaid", "nctaid"), "i32", ANY_GPU, True),
    (["laneid", "warpid", "nwarpid", "smid", "nsmid", "WARP_SZ"], "i32", ANY_GPU, True),
    # It has 64 bits, and the ISA lets a 32-bit move read the lower half.
    (["gridid"], "i32", ANY_GPU, True),
    (_xyz("clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"), "i32", CLUSTERS, True),
    (["cluster_ctarank", "cluster_nctarank"], "i32", CLUSTERS, True),
    ([f"lanemask_{test}" for test in ("eq", "le", "lt", "ge", "gt")], "i32", ANY_GPU, False),
    ([f"envreg{number}" for number in range(32)], "i32", ANY_GPU, False),
    (["clock"], "i32", ANY_GPU, False),
    (["clock64"], "i64", ANY_GPU, False),
    (["globaltimer"], "i64", sm(30, ptx="3.2"), False),
    (["globaltimer_lo"], "i32", sm(30, ptx="3.2"), False),
    (["total_smem_size", "dynamic_smem_size"], "i32", sm(20, ptx="4.1"), False),
    (["aggr_smem_size"], "i32", sm(90, ptx="8.1"), False),
]


class SpecialRegister(Op):
    citation = PTX("Special Registers")
    sample = 8

    intrinsic: ClassVar[str]
    register: ClassVar[str]
    targets: ClassVar[str]
    res: Result[Defined]

    @property
    def result_attributes(self) -> Name:
        return joined()

    @lowering
    def instruction(self) -> Instruction:
        """WARP_SZ is a constant that the assembler fills in."""
        read = None if self.register == "WARP_SZ" else joined("%", self.register)
        return Instruction(joined(self.intrinsic), (), self.res, read, attributes=self.result_attributes)

    @target
    def minimum_target(self) -> Like:
        return self.targets


class RangedRegister(SpecialRegister):
    range_ = RangeAttr()

    @rule(RANGES)
    def range_has_the_registers_type(self) -> Term:
        """A range has the type of the value."""
        return self.range_.type != "i64"

    @rule(RANGES)
    def range_has_two_ends(self) -> Term:
        """The ends of a range differ, but for 0 and 0, which is the empty range."""
        return ~self.range_.given | (self.range_.lower != self.range_.upper) | (self.range_.lower == 0)

    @property
    def result_attributes(self) -> Name:
        parts: tuple[Like, ...] = "range(i32 ", self.range_.lower, ", ", self.range_.upper, ")"
        return joined(*(choose(self.range_.given, part) for part in parts))


def _reading(register: str, type_: str, targets: str, has_range: bool) -> type[Op]:
    suffix = "warpsize" if register == "WARP_SZ" else register.replace("_", ".")
    intrinsic = f"llvm.nvvm.read.ptx.sreg.{register if register.endswith('smem_size') else suffix}"
    members = {"name": f"nvvm.read.ptx.sreg.{suffix}", "__doc__": f"Read %{register}.", "res": Result(type_)}
    members |= {"family": intrinsic.replace(".", r"\."), "intrinsic": intrinsic, "register": register}
    return type(register, (RangedRegister if has_range else SpecialRegister,), {**members, "targets": targets})


OPS = [_reading(name, type_, least, ranged) for names, type_, least, ranged in REGISTERS for name in names]
