"""What the forms of `cvt` on packed floats share: the narrow formats, and the attribute that names one."""

from typing import ClassVar

from formal.lang import *
from formal.models.nvvm.convert_modifiers import CVT
from formal.models.nvvm.formats import FormatAttr
from formal.models.nvvm.targets import BLACKWELL

FP8, FP6, FP4, SCALE = ("e4m3", "e5m2"), ("e2m3", "e3m2"), ("e2m1",), ("ue8m0",)

BF16X2, BYTES, FOUR_BYTES = "vector<2xbf16>", "vector<2xi8>", "vector<4xi8>"
FP8_TARGETS = either(sm(89, ptx="8.1"), sm(90, ptx="7.8"))


class PackedConversion(Op):
    """A conversion with a narrow float on one side."""

    formats: ClassVar[tuple[str, ...]]

    @property
    def narrow(self) -> FormatAttr:
        raise NotImplementedError

    @property
    def format(self) -> Term:
        return self.narrow.format

    @property
    def pair(self) -> Name:
        return joined(self.format, "x2")

    @property
    def is_fp8(self) -> Term:
        return self.format.one_of(*FP8)

    @property
    def format_targets(self) -> Term:
        """The targets that have the format at all."""
        return choose(self.is_fp8, FP8_TARGETS, BLACKWELL)

    @rule(CVT)
    def format_is_supported(self) -> Term:
        """The narrow type is one that this form of cvt lists."""
        return self.narrow.one_of(self.formats)

    @target
    def minimum_target(self) -> Like:
        return self.format_targets
