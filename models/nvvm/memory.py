"""Other instructions on addresses: `prefetch`, `mapa` and `st.bulk`."""

from formal.lang import *
from formal.models.nvvm.pointers import CLUSTER, CONSTANT, GENERIC, GLOBAL, LOCAL, SHARED
from formal.models.nvvm.targets import ANY_GPU, HOPPER

PREFETCH = PTX("prefetch, prefetchu")
SPACES = {GLOBAL: "global", LOCAL: "local"}
PRIORITIES = ("evict_last", "evict_normal")


class Prefetch(Op):
    """Bring a line into a cache, or a tensor map into the cache for those."""

    name = "nvvm.prefetch"
    family = r"llvm\.nvvm\.prefetchu?\..*"

    cacheLevel = EnumAttr()
    evictPriority = EnumAttr()
    tensormap = BoolAttr()
    uniform = BoolAttr()
    in_param_space = BoolAttr()
    addr = Operand()
    predicate = Guard()

    @rule(PREFETCH)
    def names_one_cache(self) -> Term:
        """There is either a cache level or a tensor map."""
        return self.cacheLevel.given != self.tensormap

    @rule(PREFETCH)
    def space_suits_cache(self) -> Term:
        """A line is in global or local memory and a tensor map in constant memory, unless the address is generic."""
        return choose(self.tensormap, self.addr.type.one_of(GENERIC, CONSTANT), self.addr.type != CONSTANT)

    @rule(PREFETCH)
    def uniform_is_generic_l1(self) -> Term:
        """The uniform cache is of level 1, and takes a generic address."""
        return implies(self.uniform, (self.cacheLevel == "L1") & (self.addr.type == GENERIC))

    @rule(PREFETCH)
    def priority_is_last_or_normal(self) -> Term:
        """The eviction priority is evict_last or evict_normal."""
        return self.evictPriority.one_of(None, *PRIORITIES)

    @rule(PREFETCH)
    def priority_needs_global_l2(self) -> Term:
        """Only global memory in the L2 cache has an eviction priority.

        ptxas also takes a generic address, where the ISA's syntax has `.global`.
        """
        return implies(self.evictPriority.given, (self.cacheLevel == "L2") & (self.addr.type == GLOBAL))

    @rule(DESCRIPTION(name))
    def parameter_is_a_generic_tensor_map(self) -> Term:
        """in_param_space says where the generic address of a tensor map points."""
        return implies(self.in_param_space, self.tensormap & (self.addr.type == GENERIC))

    @lowering
    def instruction(self) -> Instruction:
        start, space = choose(self.uniform, "prefetchu", "prefetch"), self.addr.type.mapped(SPACES)
        priority = self.evictPriority.mapped({name: name.replace("_", ".") for name in PRIORITIES})
        level = joined(self.cacheLevel, flag(self.evictPriority.given, "::"), self.evictPriority)
        name = dotted("llvm.nvvm", start, space, self.cacheLevel, priority)
        line = Instruction(name, (self.addr,), assembly=dotted(start, space, level), when=~self.tensormap)
        home = first((self.in_param_space, "param"), (self.addr.type == CONSTANT, "const"))
        opcode = dotted("prefetch", home, "tensormap")
        return line | Instruction(joined("llvm.nvvm.prefetch.tensormap"), (self.addr,), None, opcode, self.tensormap)

    @target
    def minimum_target(self) -> Like:
        return first((self.tensormap, HOPPER), (self.evictPriority.given, sm(80, ptx="7.4")), otherwise=ANY_GPU)


class Mapa(Op):
    """The address of the same shared variable in another CTA of the cluster."""

    name = "nvvm.mapa"
    family = r"llvm\.nvvm\.mapa(\..*)?"

    a = Operand()
    b = Operand(constants=(1,))
    res = Result()

    @rule(PTX("mapa"))
    def result_suits_address(self) -> Term:
        """A generic address maps to a generic one, and a shared address to one in the cluster's shared memory."""
        return self.res.type == choose(self.a.type == GENERIC, GENERIC, CLUSTER)

    @lowering
    def intrinsic(self) -> Instruction:
        shared = self.a.type == SHARED
        opcode = dotted("mapa", flag(shared, "shared::cluster"), "u64")
        return Instruction(dotted("llvm.nvvm.mapa", flag(shared, "shared.cluster")), (self.a, self.b), self.res, opcode)

    @target
    def minimum_target(self) -> Like:
        return sm(90, ptx="7.8")


class BulkStore(Op):
    """Fill shared memory with zeros."""

    name = "nvvm.st.bulk"
    family = r"llvm\.nvvm\.st\.bulk.*"

    initVal = IntAttr()
    addr = Operand()
    size_ = Operand(constants=(8,))

    @rule(PTX("st.bulk"))
    def fills_with_zero(self) -> Term:
        """The value is 0."""
        return self.initVal == 0

    @lowering
    def intrinsic(self) -> Instruction:
        shared = self.addr.type == SHARED
        name, opcode = "llvm.nvvm.st.bulk", dotted("st.bulk{.weak}", flag(shared, "shared::cta"))
        operands = self.addr, self.size_, self.initVal
        return Instruction(dotted(name, flag(shared, "shared.cta")), operands, assembly=opcode)

    @target
    def minimum_target(self) -> Like:
        return sm(100, ptx="8.6")
