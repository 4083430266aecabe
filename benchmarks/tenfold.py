"""A made-up model, for `--models`, with ten times the legal configurations of the largest real one."""

from formal.lang import OneOf, Operand
from formal.models.nvvm.wgmma import WgmmaMmaAsync


class Tenfold(WgmmaMmaAsync):
    """`wgmma.mma_async`, where A's descriptor is a run-time value or one of nine constants."""

    descriptorA = Operand(OneOf("i64"), constants=tuple(range(1001, 1010)))
