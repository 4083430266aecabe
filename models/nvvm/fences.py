"""`membar` and `fence`."""

from formal.lang import *
from formal.models.cases import is_case
from formal.models.nvvm.targets import ANY_GPU, HOPPER

FENCE = PTX("membar/fence")
BY_SCOPE = {"cta": "membar.cta", "cluster": "fence.sc.cluster", "gpu": "membar.gl", "sys": "membar.sys"}
# The shared memory that a restricted fence of each order applies to.
RESTRICTED_TO = {"acquire": "cluster", "release": "cta"}


class MemoryBarrier(Op):
    """Order the thread's memory accesses for all threads of a scope."""

    name = "nvvm.memory.barrier"
    family = r"llvm\.nvvm\.(membar\..*|fence\.sc\.cluster)"

    scope = EnumAttr()

    @lowering
    def instruction(self) -> Instruction:
        opcode = self.scope.mapped(BY_SCOPE, UNDEFINED)
        return Instruction(dotted("llvm.nvvm", opcode), assembly=joined(opcode))

    @target
    def minimum_target(self) -> Like:
        return choose(self.scope == "cluster", sm(90, ptx="7.8"), ANY_GPU)


class FenceProxy(Op):
    """Order accesses through the generic proxy and another, both ways."""

    name = "nvvm.fence.proxy"
    family = r"llvm\.nvvm\.fence\.proxy\.(alias|async(\..*)?)"

    kind = EnumAttr()
    space = EnumAttr()

    @rule(FENCE)
    def proxy_is_alias_or_async(self) -> Term:
        """The other proxy is the alias proxy or the async proxy."""
        return ~is_case(self.kind, "tensormap") & ~is_case(self.kind, "generic")

    @rule(FENCE)
    def shared_names_its_space(self) -> Term:
        """async.shared is of the CTA or of the cluster, and no other kind has a space."""
        return self.space.given == (self.kind == "async.shared")

    @lowering
    def instruction(self) -> Instruction:
        def named(start: str, separator: str) -> Name:
            return joined(start, self.kind, flag(self.space.given, separator), self.space)

        return Instruction(named("llvm.nvvm.fence.proxy.", "_"), assembly=named("fence.proxy.", "::"))

    @target
    def minimum_target(self) -> Like:
        return choose(self.kind == "alias", sm(70, ptx="7.5"), HOPPER)


class TensormapFence(Op):
    scope = EnumAttr()
    fromProxy = EnumAttr()
    toProxy = EnumAttr()

    @rule(FENCE)
    def goes_from_generic_to_tensormap(self) -> Term:
        """The fence goes from the generic proxy to the tensormap proxy."""
        return (self.fromProxy == "generic") & (self.toProxy == "tensormap")

    def ordering(self, order: str, *operands: Types) -> Instruction:
        name = dotted("llvm.nvvm.fence.proxy.tensormap_generic", order, self.scope)
        return Instruction(name, operands, assembly=dotted("fence.proxy.tensormap::generic", order, self.scope))

    @target
    def minimum_target(self) -> Like:
        return sm(90, ptx="8.3")


class FenceProxyAcquire(TensormapFence):
    """Acquire a tensor map that was written through the generic proxy."""

    name = "nvvm.fence.proxy.acquire"
    family = r"llvm\.nvvm\.fence\.proxy\.tensormap_generic\.acquire\..*"

    addr = Operand()
    size_ = Operand(constants=(128, 64))

    @rule(FENCE)
    def size_is_128(self) -> Term:
        """The size is the constant 128."""
        return self.size_.value == 128

    @lowering
    def instruction(self) -> Instruction:
        return self.ordering("acquire", self.addr, self.size_)


class FenceProxyRelease(TensormapFence):
    """Release the tensor maps that were written through the generic proxy."""

    name = "nvvm.fence.proxy.release"
    family = r"llvm\.nvvm\.fence\.proxy\.tensormap_generic\.release\..*"

    @lowering
    def instruction(self) -> Instruction:
        return self.ordering("release")


class Restricted(Op):
    order = EnumAttr()

    @rule(FENCE)
    def acquires_or_releases(self) -> Term:
        """A restricted fence acquires or releases."""
        return self.order.one_of(*RESTRICTED_TO)

    def restricted(self, intrinsic: str, opcode: str) -> Instruction:
        space = self.order.mapped(RESTRICTED_TO, UNDEFINED)
        return Instruction(
            dotted(intrinsic, self.order, "sync_restrict.space", space, "scope.cluster"),
            assembly=dotted(opcode, self.order, joined("sync_restrict::shared::", space), "cluster"),
        )

    @target
    def minimum_target(self) -> Like:
        return sm(90, ptx="8.6")


class FenceSyncRestrict(Restricted):
    """A fence over the cluster, for shared memory alone."""

    name = "nvvm.fence.sync_restrict"
    family = r"llvm\.nvvm\.fence\.\w+\.sync_restrict\..*"

    @lowering
    def instruction(self) -> Instruction:
        return self.restricted("llvm.nvvm.fence", "fence")


class FenceProxySyncRestrict(Restricted):
    """A fence from the generic to the async proxy over the cluster, for shared memory alone."""

    name = "nvvm.fence.proxy.sync_restrict"
    family = r"llvm\.nvvm\.fence\.proxy\.async_generic\..*"

    fromProxy = EnumAttr()
    toProxy = EnumAttr()

    @rule(FENCE)
    def goes_from_generic_to_async(self) -> Term:
        """The fence goes from the generic proxy to the async proxy.

        ptxas also takes a release to the tensormap proxy, which the ISA does not have in this form.
        """
        return (self.fromProxy == "generic") & (self.toProxy == "async")

    @lowering
    def instruction(self) -> Instruction:
        return self.restricted("llvm.nvvm.fence.proxy.async_generic", "fence.proxy.async::generic")
