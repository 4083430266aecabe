"""Sets of targets that the ISA lists for several instructions. Each starts with the target that is compiled for."""

from formal.lang import *


def blackwell_families(ptx: str) -> str:
    """The `a` and `f` targets from sm_100 on, for what PTX 9.0 or a later version added."""
    return either(sm("100f", ptx=ptx), sm("110f", ptx=ptx), sm("120f", ptx=ptx))


# The same, for what PTX 8.6 added. The `f` targets came with 8.8, and 9.0 renamed sm_101 to sm_110.
BLACKWELL = either(
    sm("100a", ptx="8.6"),
    sm("101a", ptx="8.6"),
    sm("120a", ptx="8.7"),
    sm("100f", ptx="8.8"),
    sm("101f", ptx="8.8"),
    sm("120f", ptx="8.8"),
    sm("110f", ptx="9.0"),
)
SM_107_FAMILY = sm("107f", ptx="9.4")
SM_120_FAMILY = either(sm("120a", ptx="8.7"), sm("120f", ptx="8.8"))
# The oldest that LLVM compiles for.
ANY_GPU = sm(20, ptx="3.2")
HOPPER = sm(90, ptx="8.0")
SM_100_FAMILY = either(sm("100a", ptx="8.6"), sm("100f", ptx="8.8"))
_SM_101 = either(sm("101a", ptx="8.6"), sm("101f", ptx="8.8"), sm("110f", ptx="9.0"))
# The GPUs that have tensor memory.
TCGEN05 = either(SM_100_FAMILY, _SM_101)
