"""The modifiers that several forms of `cvt` share."""

from formal.lang import *
from formal.models.cases import is_case

CVT = PTX("cvt")
STOCHASTIC = either(sm("100a", ptx="8.7"), sm("103a", ptx="8.8"), sm("107a", ptx="9.4"))


class Saturating(Op):
    """A conversion with a choice of saturation."""

    sat: EnumAttr

    @property
    def saturates(self) -> Term:
        return self.sat == "satfinite"

    @property
    def satfinite(self) -> Term:
        return flag(self.saturates, "satfinite")

    @rule(CVT)
    def saturation_is_supported(self) -> Term:
        """The mode sat, which clamps to [0, 1], applies only to a single f16, f32 or f64."""
        return ~is_case(self.sat, "sat")


class PositiveZero(Attribute["PositiveZero"]):
    """The flag `pzo`, which turns a result of -0.0 into +0.0."""

    kinds = ("bool",)

    def view(self, scope: Scope) -> "PositiveZero":
        self.is_set = scope.flag("", (False, True) if self.defined else (False,))
        self.modifier = flag(self.is_set, "pzo")
        return self

    def spell(self, read: Reader) -> str | None:
        return "true" if read(self.is_set) else None

    def operand(self, form_has_it: Like = True) -> Term:
        """The intrinsic's trailing i1, which came with the attribute."""
        return choose(lift(self.defined) & form_has_it, choose(self.is_set, "true", "false"))
