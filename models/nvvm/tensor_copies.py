"""`cp.async.bulk.tensor`: the copies, reductions and prefetches that a tensor map describes (TMA)."""

from functools import cached_property

from formal.lang import *
from formal.models.cases import is_case
from formal.models.nvvm.async_copies import ON_MBARRIER, Hinted, ToShared
from formal.models.nvvm.pointers import CLUSTER, GENERIC, SHARED
from formal.models.nvvm.targets import HOPPER, TCGEN05

TMA = PTX("cp.async.bulk.tensor")
# The op's mode: its qualifier on the way to shared memory, and on the way back.
LOAD_MODES = {
    "tile": "{.tile}",
    "tile_gather4": "tile::gather4",
    "im2col": "im2col",
    "im2col_w": "im2col::w",
    "im2col_w_128": "im2col::w::128",
}
STORE_MODES = {"tile": "{.tile}", "tile_scatter4": "tile::scatter4", "im2col": "im2col_no_offs"}
FOUR_ROWS, WIDE_IM2COL = ("tile_gather4", "tile_scatter4"), ("im2col_w", "im2col_w_128")


class Tensor(Hinted):
    citation = TMA

    mode = EnumAttr()
    tmaDescriptor = Operand(GENERIC)
    coordinates = Operand(Several("i32", counts=(1, 2, 3, 4, 5, 6, 0)))

    @cached_property
    def layout(self) -> Term:
        return choose(self.mode.given, self.mode, "tile")

    @cached_property
    def rank(self) -> Name:
        """Four rows of a matrix take a column and four row indices."""
        return joined(choose(self.layout.one_of(*FOUR_ROWS), 2, self.coordinates.count), "d")

    def intrinsic(self, *segments: Like) -> Name:
        mode = self.layout.mapped({mode: mode.replace("_", ".") for mode in (*LOAD_MODES, *STORE_MODES)}, UNDEFINED)
        return dotted("llvm.nvvm.cp.async.bulk.tensor", *segments, mode, self.rank)

    @rule(TMA)
    def has_one_to_five_coordinates(self) -> Term:
        """A tensor has one to five dimensions."""
        return self.coordinates.count.between(1, 5)

    @rule(TMA)
    def coordinates_suit_mode(self) -> Term:
        """The im2col modes need at least three dimensions, and those that move four rows take five coordinates."""
        least = first((self.layout.one_of(*FOUR_ROWS), 5), (self.layout == "tile", 1), otherwise=3)
        return (self.coordinates.count >= least) | (self.coordinates.count == 0)


class Loading(Tensor):
    """An op that reads the tensor. If it has no mode, offsets make it im2col."""

    im2colOffsets = Operand(Several("i16", counts=(0, 1, 2, 3, 4)))

    @cached_property
    def layout(self) -> Term:
        return first((self.mode.given, self.mode), (self.im2colOffsets.present, "im2col"), otherwise="tile")

    @property
    def load_mode(self) -> Term:
        return self.layout.mapped(LOAD_MODES, UNDEFINED)

    @rule(TMA)
    def offsets_suit_mode(self) -> Term:
        """im2col takes two offsets fewer than coordinates, im2col::w and im2col::w::128 two, and other modes none."""
        dimensions = self.coordinates.count
        wanted = first((self.layout == "im2col", dimensions - 2), (self.layout.one_of(*WIDE_IM2COL), 2), otherwise=0)
        return (self.im2colOffsets.count == wanted) | ((self.layout == "im2col") & (dimensions < 3))


class TensorLoad(ToShared, Loading):
    """Copy a box of a tensor to shared memory, and signal an mbarrier."""

    name = "nvvm.cp.async.bulk.tensor.shared.cluster.global"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.tensor\.g2s\..*"
    citations = {PTX("cp.async.bulk"): TMA}

    isCTAOnly = BoolAttr()
    group = EnumAttr()
    predicate = Guard()

    @property
    def stays_in_cta(self) -> Term:
        return self.isCTAOnly

    @rule(DESCRIPTION(name))
    def destination_suits_flag(self) -> Term:
        """With isCTAOnly, the destination is the CTA's own shared memory."""
        return implies(self.isCTAOnly, self.dstMem.type == SHARED)

    @may_reject
    def cta_address_for_the_cluster(self) -> Term:
        """The CTA's shared memory lies within the cluster's, and the op may as well ask for the cast."""
        return ~self.isCTAOnly & super().stays_in_cta

    @rule(DESCRIPTION(name))
    def group_needs_the_cluster(self) -> Term:
        """A CTA group does not go with isCTAOnly.

        The ISA and ptxas would allow it.
        """
        return ~(self.isCTAOnly & self.group.given)

    @lowering
    def instruction(self) -> Instruction:
        group = self.group.mapped({"cta_1": "cta_group::1", "cta_2": "cta_group::2"})
        qualifiers = self.load_mode, ON_MBARRIER, self.multicast, group, self.hint
        opcode = dotted("cp.async.bulk.tensor", self.rank, self.destination, "global", *qualifiers)
        box, offsets = (self.tmaDescriptor, self.coordinates), self.im2colOffsets
        inline = Instruction(opcode, (self.dstMem, box, self.mbar, offsets, self.multicastMask, self.l2CacheHint))
        if not self.dstMem.admits(CLUSTER):
            return inline
        number = choose(~self.isCTAOnly, self.group.mapped({"cta_1": 1, "cta_2": 2}, 0))
        destination = passed_as(self.dstMem, choose(self.isCTAOnly, SHARED, CLUSTER))
        operands = destination, self.mbar, box, offsets, self.mask_and_policy, number
        return Instruction(self.intrinsic("g2s", flag(self.isCTAOnly, "cta")), operands, assembly=opcode) | inline

    @target
    def minimum_target(self) -> Like:
        """For gather4 and im2col::w the ISA names the family of sm_100, and ptxas takes that of sm_110 too."""
        is_newer = self.layout.one_of("tile_gather4", "im2col_w")
        return first(
            (self.group.given | (self.layout == "im2col_w_128"), TCGEN05),
            (is_newer, choose(self.isCTAOnly, sm(100, ptx="8.6"), TCGEN05)),
            (self.isCTAOnly, sm(90, ptx="8.6")),
            otherwise=HOPPER,
        )


class TensorPrefetch(Loading):
    """Bring a box of a tensor into the L2 cache."""

    name = "nvvm.cp.async.bulk.tensor.prefetch"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.tensor\.prefetch\..*"
    citations = {TMA: PTX("cp.async.bulk.prefetch.tensor")}

    @lowering
    def instruction(self) -> Instruction:
        opcode = dotted("cp.async.bulk.prefetch.tensor", self.rank, "L2.global", self.load_mode, self.hint)
        operands = self.tmaDescriptor, self.coordinates, self.im2colOffsets, self.policy
        return Instruction(self.intrinsic("prefetch"), operands, assembly=opcode)

    @target
    def minimum_target(self) -> Like:
        return choose(self.layout.one_of("tile", "im2col"), HOPPER, TCGEN05)


class Storing(Tensor):
    srcMem = Operand()

    def storing(self, intrinsic: Name, start: str, operation: Like = None) -> Instruction:
        mode = self.layout.mapped(STORE_MODES, UNDEFINED)
        opcode = dotted(start, self.rank, "global.shared::cta", operation, mode, "bulk_group", self.hint)
        box = self.tmaDescriptor, self.coordinates
        inline = Instruction(opcode, (box, self.srcMem, self.l2CacheHint))
        return Instruction(intrinsic, (self.srcMem, box, self.policy), assembly=opcode) | inline

    @target
    def minimum_target(self) -> Like:
        return choose(self.layout == "tile_scatter4", TCGEN05, HOPPER)


class TensorStore(Storing):
    """Copy shared memory to a box of a tensor."""

    name = "nvvm.cp.async.bulk.tensor.global.shared.cta"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.tensor\.s2g\..*"

    predicate = Guard()

    @lowering
    def instruction(self) -> Instruction:
        return self.storing(self.intrinsic("s2g"), "cp.async.bulk.tensor")


class TensorReduce(Storing):
    """Combine shared memory with a box of a tensor."""

    name = "nvvm.cp.async.bulk.tensor.reduce"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.tensor\.reduce\..*"
    citations = {TMA: PTX("cp.reduce.async.bulk.tensor")}

    redKind = EnumAttr()

    @rule(TMA)
    def does_not_scatter(self) -> Term:
        """A reduction is tiled or im2col.

        ptxas also takes tile::scatter4, which the ISA has only for a plain copy.
        """
        return ~is_case(self.mode, "tile_scatter4")

    @lowering
    def instruction(self) -> Instruction:
        return self.storing(self.intrinsic("reduce", self.redKind), "cp.reduce.async.bulk.tensor", self.redKind)
