"""The different ways to break one rule, and for each the configuration that only just does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from formal.lang.model import Model, Rule
from formal.logic.evaluate import evaluator
from formal.logic.terms import Config, Term, all_of, choose, conjuncts, fields_of, lift
from formal.search.variety import plainness


@dataclass(frozen=True, eq=False)
class _Way:
    """Where `condition` holds, the rule is broken by `margin`. `label` says how, if a number is to blame."""

    label: str
    condition: Term
    margin: Term


def boundary_witnesses(model: Model, rule: Rule, configs: Sequence[Config]) -> dict[Config, str]:
    """Of configurations that break the rule alone, the closest and plainest for each way, with its label."""
    fields = model.space.fields
    ways = list(_ways(rule.term))
    margins = map(evaluator(fields, [choose(way.condition, way.margin) for way in ways]), configs)
    found: dict[Config, str] = {}
    for way, column in zip(ways, zip(*margins, strict=True), strict=False):
        if (smallest := min((margin for margin in column if isinstance(margin, int)), default=None)) is not None:
            closest = (config for config, margin in zip(configs, column, strict=True) if margin == smallest)
            found.setdefault(min(closest, key=lambda config: (plainness(fields, config), repr(config))), way.label)
    return found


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
    label = next(iter(fields_of(larger) | fields_of(smaller)), "")
    if larger.op == "var":
        label = f"{larger.data.name} too large"
    elif smaller.op == "var":
        label = f"{smaller.data.name} too small"
    return _Way(label, larger.given & smaller.given & (larger > smaller), larger - smaller)
