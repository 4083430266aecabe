"""The different ways to break one rule, and for each the configuration that only just does."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import contains

from formal.generate.variety import simplicity
from formal.lang.model import Model, Rule
from formal.logic.evaluate import evaluator
from formal.logic.terms import Config, Term, all_of, choose, conjuncts, lift


@dataclass(frozen=True, eq=False)
class _Way:
    """Where `condition` holds, the rule is broken by `margin`. `label` says how, if a number is to blame."""

    label: str
    condition: Term
    margin: Term


class Boundaries:
    """Picks witnesses that look like the `legal` configurations in all but what they break."""

    def __init__(self, model: Model, legal: Iterable[Config]) -> None:
        self._fields = model.space.fields
        self._simplicity = simplicity(self._fields)
        self._legal_values = [set(column) for column in zip(*legal, strict=True)]
        self._ways = {rule: list(_ways(rule.term)) for rule in model.rules}
        self._margins = {
            rule: evaluator(self._fields, [choose(way.condition, way.margin) for way in ways])
            for rule, ways in self._ways.items()
        }

    def witnesses(self, rule: Rule, configs: Sequence[Config]) -> dict[Config, str]:
        """Of configurations that break the rule alone, the closest and simplest for each way, with its label."""
        found: dict[Config, str] = {}
        columns = zip(*map(self._margins[rule], configs), strict=True)
        for way, column in zip(self._ways[rule], columns, strict=False):
            if (smallest := min((margin for margin in column if isinstance(margin, int)), default=None)) is not None:
                closest = [config for config, margin in zip(configs, column, strict=True) if margin == smallest]
                found.setdefault(min(closest, key=self.complexity), way.label)
        return found

    def complexity(self, config: Config) -> tuple[int, tuple[int, ...], str]:
        never_legal = len(self._legal_values) - sum(map(contains, self._legal_values, config))
        return never_legal, self._simplicity(config), repr(config)


def _ways(term: Term) -> Iterator[_Way]:
    parts = conjuncts(term)
    if len(parts) > 1:
        for part in parts:
            others = all_of(other for other in parts if other is not part)
            yield from (_Way(way.label, way.condition & others, way.margin) for way in _ways(part))
    elif term.op == "or":
        # An implication ends in its claim.
        yield from _ways(term.args[-1])
    elif term.op in ("=", "<=") and all(arg.sort == "int" for arg in term.args):
        left, right = term.args
        yield _exceeds(left, right)
        yield from [_exceeds(right, left)] * (term.op == "=")
    else:
        for key, column in zip(term.args, zip(*term.data, strict=True), strict=True) if term.op == "among" else ():
            if key.sort == "int" and (numbers := [value for value in column if value is not None]):
                yield from (_exceeds(lift(min(numbers)), key), _exceeds(key, lift(max(numbers))))
        yield _Way("", ~term, lift(0))


def _exceeds(larger: Term, smaller: Term) -> _Way:
    label = ""
    if larger.op == "var":
        label = f"{larger.data.name} too large"
    elif smaller.op == "var":
        label = f"{smaller.data.name} too small"
    return _Way(label, larger.given & smaller.given & (larger > smaller), larger - smaller)
