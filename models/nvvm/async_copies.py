"""`cp.async` and `cp.async.bulk`, and the waits for groups of asynchronous operations."""

from formal.lang import *
from formal.models.nvvm.pointers import CLUSTER, SHARED
from formal.models.nvvm.targets import HOPPER

CP_ASYNC = PTX("cp.async")
WAIT = PTX("cp.async.bulk.wait_group")
ON_MBARRIER = "mbarrier::complete_tx::bytes"


class CpAsync(Op):
    """Copy 4, 8 or 16 bytes from global to shared memory, of which `cpSize` are read and the rest are zeros."""

    name = "nvvm.cp.async.shared.global"
    family = r"llvm\.nvvm\.cp\.async\.c.\.shared\.global\..*"
    citation = CP_ASYNC

    size_ = IntAttr(4, 8, 16, 32)
    modifier = EnumAttr()
    dst = Operand()
    src = Operand()
    cpSize = Operand("i32", constants=(4,))

    @rule(CP_ASYNC)
    def caches_at_all_levels_or_globally(self) -> Term:
        """The cache operator is ca or cg."""
        return self.modifier.one_of("ca", "cg")

    @rule(CP_ASYNC)
    def size_is_4_8_or_16(self) -> Term:
        """4, 8 or 16 bytes are copied."""
        return self.size_.one_of(4, 8, 16)

    @rule(CP_ASYNC)
    def cg_copies_16_bytes(self) -> Term:
        """With cg, 16 bytes are copied."""
        return implies(self.modifier == "cg", ~self.size_.one_of(4, 8))

    @lowering
    def instruction(self) -> Instruction:
        opcode = dotted("cp.async", self.modifier, "shared{::cta}.global")
        name = dotted("llvm.nvvm.cp.async", self.modifier, "shared.global", self.size_, flag(self.cpSize.present, "s"))
        inline = Instruction(opcode, (self.dst, self.src, self.size_, self.cpSize))
        return Instruction(name, (self.dst, self.src, self.cpSize), assembly=opcode) | inline

    @target
    def minimum_target(self) -> Like:
        return sm(80, ptx="7.0")


class CpAsyncWait(Op):
    """Wait until at most `n` groups of copies are pending."""

    name = "nvvm.cp.async.wait.group"
    family = r"llvm\.nvvm\.cp\.async\.wait\.group"

    n = IntAttr(2)

    @lowering
    def instruction(self) -> Instruction:
        return Instruction(joined("llvm.nvvm.cp.async.wait.group"), (self.n,), assembly=joined("cp.async.wait_group"))

    @target
    def minimum_target(self) -> Like:
        return sm(80, ptx="7.0")


class GroupWait(Op):
    group = IntAttr(2)

    @rule(WAIT)
    def count_is_not_negative(self) -> Term:
        """The operand counts pending groups.

        ptxas refuses a negative count only for wgmma.
        """
        return self.group >= 0


class BulkWait(GroupWait):
    """Wait until at most `group` groups of bulk copies are pending, or are still reading."""

    name = "nvvm.cp.async.bulk.wait_group"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.wait\.group.*"

    read = BoolAttr()

    @lowering
    def instruction(self) -> Instruction:
        read = flag(self.read, "read")
        name = dotted("llvm.nvvm.cp.async.bulk.wait.group", read)
        return Instruction(name, (self.group,), assembly=dotted("cp.async.bulk.wait_group", read))

    @target
    def minimum_target(self) -> Like:
        return HOPPER


class WgmmaWait(GroupWait):
    """Wait until at most `group` groups of wgmma.mma_async are pending."""

    name = "nvvm.wgmma.wait.group.sync.aligned"
    family = r"llvm\.nvvm\.wgmma\.wait_group\..*"
    citations = {WAIT: PTX("wgmma.wait_group")}

    @lowering
    def instruction(self) -> Instruction:
        opcode = "wgmma.wait_group.sync.aligned"
        return Instruction(dotted("llvm.nvvm", opcode), (self.group,), assembly=joined(opcode))

    @target
    def minimum_target(self) -> Like:
        return sm("90a", ptx="8.0")


class Hinted(Op):
    """A bulk operation that may have a cache policy. An intrinsic takes that always, and a flag for its presence."""

    l2CacheHint = Operand()

    @property
    def hint(self) -> Term:
        return flag(self.l2CacheHint.present, "L2::cache_hint")

    @property
    def policy(self) -> Operands:
        return self.l2CacheHint.or_else(UNUSED), self.l2CacheHint.present

    @target
    def minimum_target(self) -> Like:
        return HOPPER


class ToShared(Hinted):
    """A copy from global memory, to the CTA's shared memory or to that of several CTAs of the cluster."""

    dstMem = Operand()
    mbar = Operand()
    multicastMask = Operand()

    @property
    def stays_in_cta(self) -> Term:
        """Where the op has no pointer to the cluster's shared memory, the CTA's stands for one."""
        return (self.dstMem.type == SHARED) & self.dstMem.admits(CLUSTER)

    @property
    def destination(self) -> Term:
        return choose(self.stays_in_cta, "shared::cta", "shared::cluster")

    @property
    def multicast(self) -> Term:
        return flag(self.multicastMask.present, "multicast::cluster")

    @property
    def mask_and_policy(self) -> Operands:
        mask, policy = self.multicastMask, self.l2CacheHint
        filler = choose(~self.stays_in_cta & ~mask.present, UNUSED)
        has_mask = choose(~self.stays_in_cta, choose(mask.present, 1, 0))
        return mask, filler, policy.or_else(UNUSED), has_mask, policy.present

    @rule(PTX("cp.async.bulk"))
    def multicast_needs_the_cluster(self) -> Term:
        """Only a copy to the cluster's shared memory is multicast."""
        return ~(self.multicastMask.present & self.stays_in_cta)


class BulkToShared(ToShared):
    """Copy bytes from global to shared memory, and signal an mbarrier."""

    name = "nvvm.cp.async.bulk.shared.cluster.global"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.global\.to\..*"

    srcMem = Operand()
    size_ = Operand(constants=(16,))

    @lowering
    def instruction(self) -> Instruction:
        return Instruction(
            dotted("llvm.nvvm.cp.async.bulk.global.to.shared", choose(self.stays_in_cta, "cta", "cluster")),
            (self.dstMem, self.mbar, self.srcMem, self.size_, self.mask_and_policy),
            assembly=dotted("cp.async.bulk", self.destination, "global", ON_MBARRIER, self.multicast, self.hint),
        )

    @target
    def minimum_target(self) -> Like:
        return choose(self.stays_in_cta, sm(90, ptx="8.6"), HOPPER)


class BulkToGlobal(Hinted):
    """Copy bytes from shared to global memory, or those of each 16 that `byteMask` names."""

    name = "nvvm.cp.async.bulk.global.shared.cta"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.shared\.cta\.to\.global.*"

    dstMem = Operand()
    srcMem = Operand()
    size_ = Operand(constants=(16,))
    byteMask = Operand()

    @lowering
    def instruction(self) -> Instruction:
        masked = self.byteMask.present
        return Instruction(
            dotted("llvm.nvvm.cp.async.bulk.shared.cta.to.global", flag(masked, "bytemask")),
            (self.dstMem, self.srcMem, self.size_, self.policy, self.byteMask),
            assembly=dotted("cp.async.bulk.global.shared::cta.bulk_group", self.hint, flag(masked, "cp_mask")),
        )

    @target
    def minimum_target(self) -> Like:
        return choose(self.byteMask.present, sm(100, ptx="8.6"), HOPPER)


class BulkToCluster(Op):
    """Copy bytes from the CTA's shared memory to another CTA's, and signal an mbarrier."""

    name = "nvvm.cp.async.bulk.shared.cluster.shared.cta"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.shared\.cta\.to\.cluster"

    dstMem = Operand()
    srcMem = Operand()
    mbar = Operand()
    size_ = Operand(constants=(16,))

    @lowering
    def instruction(self) -> Instruction:
        return Instruction(
            joined("llvm.nvvm.cp.async.bulk.shared.cta.to.cluster"),
            (self.dstMem, self.mbar, self.srcMem, self.size_),
            assembly=dotted("cp.async.bulk.shared::cluster.shared::cta", ON_MBARRIER),
        )

    @target
    def minimum_target(self) -> Like:
        return HOPPER


class BulkPrefetch(Hinted):
    """Bring bytes of global memory into the L2 cache."""

    name = "nvvm.cp.async.bulk.prefetch"
    family = r"llvm\.nvvm\.cp\.async\.bulk\.prefetch\.L2"

    srcMem = Operand()
    size_ = Operand(constants=(16,))

    @lowering
    def instruction(self) -> Instruction:
        name, opcode = "llvm.nvvm.cp.async.bulk.prefetch.L2", dotted("cp.async.bulk.prefetch.L2.global", self.hint)
        return Instruction(joined(name), (self.srcMem, self.size_, self.policy), assembly=opcode)
