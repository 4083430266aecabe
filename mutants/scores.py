"""The results as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import get_args

from formal.lang.binding import dialect_of
from mutants.rules import RuleOutcome, Verdict
from mutants.trial import Outcome, Trial


def toolchain_scores(trials: Sequence[Trial]) -> Iterator[str]:
    outcomes = [outcome for trial in trials for outcome in trial.outcomes]
    for outcome in outcomes:
        if outcome.escape:
            yield f"survivor {outcome.name}: {outcome.escape}\n  {outcome.description}"
            yield from (f"  caught {way}" for way, caught in outcome.others.items() if caught)
    yield from (f"false alarm: {alarm}" for trial in trials for alarm in trial.false_alarms)
    groups: dict[str, list[Outcome]] = {"all": outcomes}
    groups["in ops with a model"] = [outcome for outcome in outcomes if outcome.has_model]
    groups["in ops with none"] = [outcome for outcome in outcomes if not outcome.has_model]
    for is_legal, side in ((True, "legal"), (False, "illegal")):
        groups[side] = [outcome for outcome in outcomes if outcome.is_legal == is_legal]
        groups[f"{side}, a class"] = [outcome for outcome in groups[side] if not outcome.is_single]
        groups[f"{side}, a single one"] = [outcome for outcome in groups[side] if outcome.is_single]
    groups["for one arbitrary value of an integer"] = [o for o in outcomes if o.needs_an_arbitrary_integer]
    groups["any other class"] = [o for o in outcomes if not (o.needs_an_arbitrary_integer or o.is_single)]
    for label in (lambda outcome: outcome.kind, lambda outcome: dialect_of(outcome.name)):
        for outcome in sorted(outcomes, key=label):
            groups.setdefault(label(outcome), []).append(outcome)
    ways = list(dict.fromkeys(way for outcome in outcomes for way in outcome.others))
    yield f"\n| {' | '.join(['mutants', 'caught by `check`', *ways])} |\n|---|---|{'---|' * len(ways)}"
    for name, group in groups.items():
        columns = [[not o.escape for o in group], *([o.others[w] for o in group if w in o.others] for w in ways)]
        shares = (f"{sum(column)} of {len(column)}" if column else "" for column in columns)
        yield from [f"| {name} | {' | '.join(shares)} |"] * bool(group)
    yield f"\nLeft out, as they change nothing: {sum(len(trial.left_out) for trial in trials)}"
    escapes = Counter(outcome.escape.partition(":")[0] for outcome in outcomes if outcome.escape)
    yield from (f"Survivors, {escape}: {count}" for escape, count in escapes.most_common())


def rule_scores(outcomes: Sequence[RuleOutcome]) -> Iterator[str]:
    counted = [outcome for outcome in outcomes if outcome.verdict != "changes nothing"]
    yield from (f"{o.verdict}: {o.name} {o.description}" for o in counted if o.verdict != "new finding")
    columns = [verdict for verdict in get_args(Verdict) if verdict != "changes nothing"]
    yield f"\n| rules | count | {' | '.join(columns)} |\n|---|---|{'---|' * len(columns)}"
    for kind in sorted({outcome.kind for outcome in counted}):
        verdicts = Counter(outcome.verdict for outcome in counted if outcome.kind == kind)
        shares = (_share(verdicts[column], verdicts.total()) for column in columns)
        yield f"| {kind} | {verdicts.total()} | {' | '.join(shares)} |"
    yield f"\nLeft out, as Z3 proves that they change nothing: {len(outcomes) - len(counted)}"


def _share(part: int, whole: int) -> str:
    return f"{part} ({100 * part // whole}%)"
