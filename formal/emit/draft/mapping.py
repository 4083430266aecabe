"""Explains the words of an instruction by the fields that they depend on, as Python source.

Words are taken from the left. What no one field explains goes into a table over the fewest fields that do.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from formal.emit.draft.fields import call, expression, literal, member, tuple_of
from formal.lang.model import Model
from formal.logic.evaluate import predicate
from formal.logic.terms import Config, Value

Words = Mapping[Config, tuple[str, ...]]


def name_segments(model: Model, names: Mapping[Config, str]) -> list[str]:
    """The arguments of `dotted`."""
    words = {config: tuple(name.split(".")) for config, name in names.items()}
    start = _shared(list(words.values()))
    end = _shared([rest[len(start) :][::-1] for rest in words.values()])[::-1]
    middle = {config: rest[len(start) : len(rest) - len(end)] for config, rest in words.items()}
    if not start:
        return [_table(model, names)]
    return [literal(".".join(start)), *_segments(model, middle), *([literal(".".join(end))] if end else [])]


def _shared(rows: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The words that all rows start with."""
    return tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False)))


def _segments(model: Model, words: Words) -> Iterator[str]:
    while any(words.values()):
        if shared := _shared(list(words.values())):
            yield literal(".".join(shared))
            words = {config: rest[len(shared) :] for config, rest in words.items()}
            continue
        starts = [_starts(words, position) for position in range(len(model.space.fields))]
        gains = [sum(bool(found[config[i]]) for config in words) for i, found in enumerate(starts)]
        position = gains.index(max(gains))
        if not gains[position] or (model.space.fields[position].sort == "int" and not _is_itself(starts[position])):
            yield _table(model, {config: ".".join(rest) or None for config, rest in words.items()})
            return
        # One word at a time, since the next may be one that all share.
        taken = {value: start[:1] for value, start in starts[position].items()}
        yield _from_field(model, position, {value: "".join(word) or None for value, word in taken.items()})
        words = {config: rest[len(taken[config[position]]) :] for config, rest in words.items()}


def _starts(words: Words, position: int) -> dict[Value, tuple[str, ...]]:
    """For each value of a field, the words that all configurations with it start with."""
    groups: dict[Value, list[tuple[str, ...]]] = {}
    for config, rest in words.items():
        groups.setdefault(config[position], []).append(rest)
    starts = {value: _shared(rows) for value, rows in groups.items()}
    # A word that comes later for other values belongs to another field, or to none.
    later = {word for rest in words.values() for word in rest[1:]}
    return {value: () if start and start[0] in later else start for value, start in starts.items()}


def _is_itself(starts: Mapping[Value, Sequence[str]]) -> bool:
    return all(list(start[:1]) == ([] if value is None else [str(value)]) for value, start in starts.items())


def _from_field(model: Model, position: int, table: Mapping[Value, str | None]) -> str:
    term = expression(model, position)
    if model.space.fields[position].sort == "bool" and table.get(True) and not table.get(False):
        return f"flag({term}, {literal(table[True])})"
    if all(word == (None if value is None else str(value)) for value, word in table.items()):
        return term
    entries = [f"{literal(value)}: {literal(word)}" for value, word in table.items() if word]
    return call(f"{term}.mapped(", ")", entries, "{}")


def _table(model: Model, results: Mapping[Config, str | None]) -> str:
    kept = list(range(len(model.space.fields)))
    for position in reversed(range(len(kept))):
        fewer = [i for i in kept if i != position]
        rows = {(tuple(config[i] for i in fewer), result) for config, result in results.items()}
        kept = fewer if len(rows) == len(dict(rows)) else kept
    table = {tuple(config[i] for i in kept): result for config, result in results.items()}
    if not kept:
        return literal(table[()])
    if len(kept) == 1:
        return _from_field(model, kept[0], {key: result for (key,), result in table.items()})
    entries = [f"{tuple_of([*map(literal, key)])}: {literal(result)}" for key, result in table.items()]
    keys = tuple_of([expression(model, position) for position in kept])
    return call("lookup", "", [keys, call("", "", entries, "{}"), "UNDEFINED"])


def operand_list(model: Model, operands: Words) -> Iterator[str]:
    """The operands of `Instruction`: the op's own where they are passed whole, else what is passed."""
    present = {o.name: predicate(model.space.fields, o.types.present) for o in model.operands}
    while any(operands.values()):
        heads = {config: rest[0] if rest else None for config, rest in operands.items()}
        whole = (
            name
            for name, is_there in present.items()
            if name in heads.values() and all((head == name) == is_there(config) for config, head in heads.items())
        )
        name = next(whole, None)
        yield f"self.{member(name)}" if name else _table(model, heads)
        operands = {config: rest[name in (None, heads[config]) :] for config, rest in operands.items()}
