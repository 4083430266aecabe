"""What the forms of `cvt` on packed floats share: the narrow formats, and the attribute that names one."""

from typing import ClassVar

from formal.lang import (
    PTX,
    UNDEFINED,
    Attribute,
    Like,
    Name,
    Op,
    Reader,
    Scope,
    Term,
    choose,
    joined,
    lift,
    rule,
    sm,
    target,
)

# MLIR's type: PTX's.
FORMATS = {
    "f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f8E8M0FNU": "ue8m0",
    "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2", "f4E2M1FN": "e2m1",
}  # fmt: skip
# Types that an attribute lets through, and PTX lacks or does not pack this way.
OTHER_TYPES = ("f8E4M3", "f8E4M3FNUZ", "f8E5M2FNUZ", "f16", "i8")
FP8, FP6, FP4, SCALE = ("e4m3", "e5m2"), ("e2m3", "e3m2"), ("e2m1",), ("ue8m0",)

BF16X2, BYTES, FOUR_BYTES = "vector<2xbf16>", "vector<2xi8>", "vector<4xi8>"
STOCHASTIC = sm("100a", ptx="8.7")
CVT = PTX("cvt")


class FormatAttr(Attribute["FormatAttr"]):
    """A narrow float's type, which rules see by its PTX name. Some releases write it as an enum of those names."""

    kinds = ("type", "enum")

    def view(self, scope: Scope) -> "FormatAttr":
        cases = self.definition.cases
        types = [type_ for type_ in FORMATS if FORMATS[type_] in cases] if cases else [*FORMATS, *OTHER_TYPES]
        self._type = scope.choice("", types)
        self.format = self._type.mapped(FORMATS, UNDEFINED)
        return self

    def one_of(self, formats: tuple[str, ...]) -> Term:
        """True throughout if the release has no way to write another format."""
        cases = set(self.definition.cases)
        return lift(True) if cases and cases <= set(formats) else self.format.one_of(*formats)

    def spell(self, read: Reader) -> str:
        type_ = read(self._type)
        return self.definition.syntax.format(FORMATS[type_] if self.definition.cases else type_)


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

    @rule(CVT)
    def format_is_supported(self) -> Term:
        """The narrow type is one that this form of cvt lists."""
        return self.narrow.one_of(self.formats)

    @target
    def least_target(self) -> Like:
        return choose(self.format.one_of(*FP8), sm(89, ptx="8.1"), sm("100a", ptx="8.6"))
