"""`tcgen05`: allocating, moving and waiting for tensor memory."""

from functools import cached_property

from formal.lang import *
from formal.models.nvvm.pointers import CLUSTER, GENERIC, SHARED
from formal.models.nvvm.targets import TCGEN05

CP, LD = PTX("tcgen05.cp"), PTX("tcgen05.ld")
GROUPS = {"cta_1": 1, "cta_2": 2}
# The shape of a load or a store: the registers that one repetition of it takes.
ACCESSES = {"16x64b": 1, "32x32b": 1, "16x32bx2": 1, "16x128b": 2, "16x256b": 4}
REGISTERS = {"i32": 1, **{f"vector<{2**n}xi32>": 2**n for n in range(1, 8)}}
# The shape of a copy: the multicasts that it can have.
COPIES = {
    "128x256b": ("none",),
    "4x256b": ("none",),
    "128x128b": ("none",),
    "64x128b": ("warpx2_02_13", "warpx2_01_23"),
    "32x128b": ("warpx4",),
}
MULTICASTS = {"warpx2_02_13": "warpx2::02_13", "warpx2_01_23": "warpx2::01_23", "warpx4": "warpx4"}
# The `a` targets alone.
TCGEN05_SPECIFIC = either(sm("100a", ptx="8.6"), sm("101a", ptx="8.6"), sm("103a", ptx="8.8"), sm("110a", ptx="9.0"))


class Tcgen05(Op):
    @target
    def minimum_target(self) -> Like:
        return TCGEN05


class Grouped(Tcgen05):
    """An op of one CTA or of a pair."""

    group = EnumAttr()

    def instruction(self, intrinsic: Name | str, action: str, rest: Name | str, *operands: Types) -> Instruction:
        size = self.group.mapped(GROUPS, 0)
        name = dotted("llvm.nvvm.tcgen05", intrinsic, joined("cg", size))
        return Instruction(name, operands, assembly=dotted("tcgen05", action, joined("cta_group::", size), rest))


class Alloc(Grouped):
    """Allocate columns of tensor memory, and write their address to shared memory."""

    name = "nvvm.tcgen05.alloc"
    family = r"llvm\.nvvm\.tcgen05\.alloc\..*"
    citation = PTX("tcgen05.alloc")

    addr = Operand(SHARED, GENERIC)
    nCols = Operand(constants=(32,))

    @lowering
    def intrinsic(self) -> Instruction:
        shared = self.addr.type == SHARED
        rest = dotted("sync.aligned", flag(shared, "shared::cta"), "b32")
        return self.instruction(dotted("alloc", flag(shared, "shared")), "alloc", rest, self.addr, self.nCols)


class Dealloc(Grouped):
    """Free columns of tensor memory."""

    name = "nvvm.tcgen05.dealloc"
    family = r"llvm\.nvvm\.tcgen05\.dealloc\..*"

    taddr = Operand()
    nCols = Operand(constants=(32,))

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("dealloc", "dealloc", "sync.aligned.b32", self.taddr, self.nCols)


class Relinquish(Grouped):
    """Give up the right to allocate tensor memory."""

    name = "nvvm.tcgen05.relinquish_alloc_permit"
    family = r"llvm\.nvvm\.tcgen05\.relinq\..*"

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("relinq.alloc.permit", "relinquish_alloc_permit", "sync.aligned")


class Shift(Grouped):
    """Move the rows of a matrix in tensor memory down by one."""

    name = "nvvm.tcgen05.shift"
    family = r"llvm\.nvvm\.tcgen05\.shift\..*"

    taddr = Operand()

    @lowering
    def intrinsic(self) -> Instruction:
        return self.instruction("shift.down", "shift", "down", self.taddr)

    @target
    def minimum_target(self) -> Like:
        return TCGEN05_SPECIFIC


class Commit(Grouped):
    """Have an mbarrier track the thread's pending tcgen05 operations."""

    name = "nvvm.tcgen05.commit"
    family = r"llvm\.nvvm\.tcgen05\.commit\..*"
    citation = PTX("tcgen05.commit")

    addr = Operand(SHARED, GENERIC, CLUSTER)
    multicastMask = Operand()

    @lowering
    def intrinsic(self) -> Instruction:
        """The CTA's shared memory lies within the cluster's. With no state space, the address is a generic one."""
        shared, casts = self.addr.type != GENERIC, self.multicastMask.present
        name = dotted("commit", flag(casts, "mc"), flag(shared, "shared"))
        rest = dotted(
            "mbarrier::arrive::one", flag(shared, "shared::cluster"), flag(casts, "multicast::cluster"), "b64"
        )
        address = passed_as(self.addr, choose(shared, SHARED, GENERIC))
        return self.instruction(name, "commit", rest, address, self.multicastMask)


class Copy(Grouped):
    """Copy a matrix from shared to tensor memory, and maybe widen its elements to bytes."""

    name = "nvvm.tcgen05.cp"
    family = r"llvm\.nvvm\.tcgen05\.cp\..*"

    shape = EnumAttr()
    multicast = EnumAttr()
    srcFormat = EnumAttr()
    taddr = Operand()
    smem_desc = Operand()

    @cached_property
    def size(self) -> Term:
        return self.shape.mapped({f"shape_{shape}": shape for shape in COPIES}, UNDEFINED)

    @rule(CP)
    def multicast_suits_shape(self) -> Term:
        """64x128b goes to two warps, 32x128b to four, and no other shape is multicast."""
        return among((self.size, self.multicast), [(shape, each) for shape in COPIES for each in COPIES[shape]])

    @lowering
    def intrinsic(self) -> Instruction:
        form = joined(self.size, self.multicast.mapped({name: f"_{name}" for name in MULTICASTS}))
        rest = dotted(self.size, self.multicast.mapped(MULTICASTS), flag(self.srcFormat.given, "b8x16"), self.srcFormat)
        return self.instruction(dotted("cp", form, self.srcFormat), "cp", rest, self.taddr, self.smem_desc)


class Access(Tcgen05):
    """A warp's load or store of tensor memory."""

    shape = EnumAttr()
    tmemAddr = Operand()
    offset = Operand(constants=(8,))

    @property
    def data(self) -> Defined:
        raise NotImplementedError

    @cached_property
    def size(self) -> Term:
        return self.shape.mapped({f"shape_{shape}": shape for shape in ACCESSES}, UNDEFINED)

    @cached_property
    def repetitions(self) -> Term:
        return self.data.type.mapped(REGISTERS, 0) // self.size.mapped(ACCESSES, 1)

    @rule(LD)
    def registers_suit_shape(self) -> Term:
        """16x128b takes at least two registers, and 16x256b at least four."""
        return self.repetitions >= 1

    @rule(LD)
    def offset_suits_shape(self) -> Term:
        """16x32bx2 takes the offset of its second half, and no other shape takes one."""
        return self.offset.present == (self.size == "16x32bx2")

    @rule(LD)
    def offset_is_constant(self) -> Term:
        """The offset is an immediate."""
        return implies(self.offset.present, self.offset.value.given)

    def access(self, action: str, packing: Term, operands: Operands, result: Types | None = None) -> Instruction:
        form = dotted(self.size, joined("x", self.repetitions))
        opcode = dotted("tcgen05", action, "sync.aligned", form, packing, "b32")
        operands = self.tmemAddr, self.offset, operands, packing.given
        return Instruction(dotted("llvm.nvvm.tcgen05", action, form), operands, result, opcode)


class Load(Access):
    """Load tensor memory into a warp's registers."""

    name = "nvvm.tcgen05.ld"
    family = r"llvm\.nvvm\.tcgen05\.ld\.\d.*"

    pack = BoolAttr()
    res = Result()

    @property
    def data(self) -> Defined:
        return self.res

    @lowering
    def intrinsic(self) -> Instruction:
        return self.access("ld", flag(self.pack, "pack::16b"), (), self.res)


class Store(Access):
    """Store a warp's registers to tensor memory."""

    name = "nvvm.tcgen05.st"
    family = r"llvm\.nvvm\.tcgen05\.st\..*"
    citations = {LD: PTX("tcgen05.st")}

    unpack = BoolAttr()
    val = Operand()

    @property
    def data(self) -> Defined:
        return self.val

    @lowering
    def intrinsic(self) -> Instruction:
        return self.access("st", flag(self.unpack, "unpack::16b"), (self.val,))


class Wait(Tcgen05):
    """Wait for the thread's loads or stores of tensor memory."""

    name = "nvvm.tcgen05.wait"
    family = r"llvm\.nvvm\.tcgen05\.wait\..*"

    kind = EnumAttr()

    @lowering
    def intrinsic(self) -> Instruction:
        access = self.kind.mapped({"load": "ld", "store": "st"}, UNDEFINED)
        opcode = joined("tcgen05.wait::", access, ".sync.aligned")
        return Instruction(dotted("llvm.nvvm.tcgen05.wait", access), assembly=opcode)


class Fence(Tcgen05):
    """Order tcgen05 operations before or after a synchronization of threads."""

    name = "nvvm.tcgen05.fence"
    family = r"llvm\.nvvm\.tcgen05\.fence\..*"

    kind = EnumAttr()

    @lowering
    def intrinsic(self) -> Instruction:
        opcode = joined("tcgen05.fence::", self.kind, "_thread_sync")
        return Instruction(dotted("llvm.nvvm.tcgen05.fence", self.kind, "thread.sync"), assembly=opcode)
