"""PTX's narrow float formats, and the attribute that names one."""

from collections.abc import Iterator

from formal.lang import *

# MLIR's type: PTX's.
FORMATS = {
    "f8E4M3FN": "e4m3", "f8E5M2": "e5m2", "f8E8M0FNU": "ue8m0",
    "f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2", "f4E2M1FN": "e2m1",
}  # fmt: skip
# Types that an attribute lets through, and PTX lacks or does not pack this way.
OTHER_TYPES = ("f8E4M3", "f8E4M3FNUZ", "f8E5M2FNUZ", "f16", "i8")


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

    def parse(self, value: Syntax | None) -> Iterator[Reading]:
        if value and self.definition.cases:
            named = [parameter.text for parameter in value.parameters]
            yield from ({self._type: type_} for type_, format_ in FORMATS.items() if named == [format_])
        elif value:
            yield {self._type: value.text}
