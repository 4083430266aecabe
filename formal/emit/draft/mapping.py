"""Explains the words of an instruction, and its operands, by the fields that they depend on, as Python source.

Words are taken from the left. One that no single field explains goes into a table over the fewest fields that do.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile

from formal.emit.draft.fields import call, expression, literal, member, tuple_of
from formal.lang.model import Model
from formal.logic.evaluate import predicate
from formal.logic.terms import Config, Value

Words = Mapping[Config, tuple[str, ...]]
_Table = Mapping[Config, Value]
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")


def name_segments(model: Model, names: Mapping[Config, str]) -> list[str]:
    """The arguments of `dotted`."""
    words = {config: tuple(name.split(".")) for config, name in names.items()}
    start = _shared(list(words.values()))
    end = _shared([rest[len(start) :][::-1] for rest in words.values()])[::-1]
    middle = {config: rest[len(start) : len(rest) - len(end)] for config, rest in words.items()}
    if not start:
        return [_explained(model, names)]
    last = []
    if all(middle.values()) and len({_shape(rest[-1]) for rest in middle.values()}) == 1:
        last = [_explained(model, {config: rest[-1] for config, rest in middle.items()})]
        middle = {config: rest[:-1] for config, rest in middle.items()}
    return [literal(".".join(start)), *_segments(model, middle), *last, *([literal(".".join(end))] if end else [])]


def _shared(rows: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """The words that all rows start with."""
    return tuple(column[0] for column in takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False)))


def _segments(model: Model, words: Words) -> Iterator[str]:
    while any(words.values()):
        if shared := _shared(list(words.values())):
            yield literal(".".join(shared))
            words = {config: rest[len(shared) :] for config, rest in words.items()}
            continue
        taken = _next_words(model, words)
        yield _explained(model, {config: ".".join(own) or None for config, own in taken.items()})
        words = {config: rest[len(taken[config]) :] for config, rest in words.items()}


def _next_words(model: Model, words: Words) -> Words:
    """Those that differ only in a number, if all have one. Else those that one field explains, or the commonest."""
    later = {_shape(word) for rest in words.values() for word in rest[1:]}
    shapes = Counter(_shape(rest[0]) for rest in words.values() if rest)
    if shapes.total() > max(shapes.values()) or shapes.total() < len(words):
        options = (_starts(words, position) for position in range(len(model.space.fields)))
        if any((best := max(options, key=lambda taken: sum(map(bool, taken.values())))).values()):
            return best
    shape = max(shapes, key=lambda shape: (shape not in later, shapes[shape]))
    return {config: rest[: _shape(rest[0]) == shape] if rest else () for config, rest in words.items()}


def _shape(word: str) -> str:
    return re.sub(r"\d+", "0", word)


def _starts(words: Words, position: int) -> Words:
    """For each configuration, the word that all with its value of a field start with."""
    groups: dict[Value, list[tuple[str, ...]]] = {}
    for config, rest in words.items():
        groups.setdefault(config[position], []).append(rest)
    # A word that comes later for other values belongs to another field, or to none.
    later = {word for rest in words.values() for word in rest[1:]}
    starts = {value: tuple(word for word in _shared(rows)[:1] if word not in later) for value, rows in groups.items()}
    return {config: starts[config[position]] for config in words}


def _explained(model: Model, results: _Table) -> str:
    """An expression that has these results."""
    kept = list(range(len(model.space.fields)))
    for position in sorted(kept, key=lambda i: -len({config[i] for config in results})):
        fewer = [i for i in kept if i != position]
        rows = {(tuple(config[i] for i in fewer), result) for config, result in results.items()}
        kept = fewer if len(rows) == len(dict(rows)) else kept
    table = {tuple(config[i] for i in kept): result for config, result in results.items()}
    terms = [expression(model, position) for position in kept]
    if not kept:
        return literal(table[()])
    if computed := _computed(terms, table):
        return computed
    if len(kept) == 1:
        return _from_field(terms[0], {key: result for (key,), result in table.items()})
    entries = [f"{tuple_of([*map(literal, key)])}: {literal(result)}" for key, result in table.items() if result]
    return call("lookup", "", [tuple_of(terms), call("", "", entries, "{}")])


def _from_field(term: str, table: Mapping[Value, Value]) -> str:
    if all(word == (None if value is None else str(value)) for value, word in table.items()):
        return term
    if table.keys() == {False, True} and isinstance(next(iter(table)), bool):
        condition, then, otherwise = term, table[True], table[False]
    elif None in table and len(words := {word for value, word in table.items() if value is not None}) == 1:
        condition, then, otherwise = f"{term}.given".replace(".type.given", ".present"), words.pop(), table[None]
    else:
        entries = [f"{literal(value)}: {literal(word)}" for value, word in table.items() if word is not None]
        return call(f"{term}.mapped(", ")", entries, "{}")
    if (then, otherwise) == ("true", "false"):
        return condition
    return (
        f"choose({condition}, {literal(then)}, {literal(otherwise)})"
        if otherwise
        else f"flag({condition}, {literal(then)})"
    )


def _computed(terms: Sequence[str], table: _Table) -> str:
    """For words that differ only in one number."""
    parts = {key: found.groups() for key, word in table.items() if (found := _NUMBERED.fullmatch(str(word)))}
    if len(parts) < len(table) or len(ends := {(before, after) for before, _, after in parts.values()}) > 1:
        return ""
    (before, after), numbers = ends.pop(), {key: int(number) for key, (_, number, _) in parts.items()}

    number = _own_number(terms, numbers) or _quotient(terms, numbers)
    pieces = [*[literal(before)] * bool(before), number, *[literal(after)] * bool(after)]
    return call("joined(", ")", pieces, "") if number and (before or after) else number


def _own_number(terms: Sequence[str], numbers: Mapping[Config, int]) -> str:
    """The value of one field, but for at most one value of another."""
    for own, term in enumerate(terms if len(terms) <= 2 else ()):
        exceptions = {key[own - 1]: number for key, number in numbers.items() if key[own] != number}
        fits = all(number == exceptions.get(key[own - 1], key[own]) for key, number in numbers.items())
        if fits and len(exceptions) < len(terms) and all(type(key[own]) is int for key in numbers):
            choices = (f"choose({terms[own - 1]} == {literal(v)}, {n}, {term})" for v, n in exceptions.items())
            return next(choices, term)
    return ""


def _quotient(terms: Sequence[str], numbers: Mapping[Config, int]) -> str:
    """Of what two fields stand for. The one with more values is the likelier dividend."""
    by_size = sorted(range(len(terms)), key=lambda own: -len({key[own] for key in numbers}))
    for own in by_size if len(terms) == 2 and all(numbers.values()) else ():
        most = {key[own]: max(n for other, n in numbers.items() if other[own] == key[own]) for key in numbers}
        divisors = {key[1 - own]: most[key[own]] // n for key, n in numbers.items()}
        if all(n * divisors[key[1 - own]] == most[key[own]] for key, n in numbers.items()):
            tables = (call("", "", [f"{literal(k)}: {n}" for k, n in t.items()], "{}") for t in (most, divisors))
            return f"{terms[own]}.mapped({next(tables)}, 0) // {terms[1 - own]}.mapped({next(tables)}, 1)"
    return ""


def operand_list(model: Model, operands: Words) -> Iterator[str]:
    """The operands of `Instruction`: the op's own where they are passed whole, else what is passed."""
    present = {o.name: predicate(model.space.fields, o.types.present) for o in model.operands}
    operands = {config: _with_names(model, config, passed) for config, passed in operands.items()}
    while any(operands.values()):
        heads = {config: rest[0] if rest else None for config, rest in operands.items()}
        whole = (
            name
            for name, is_there in present.items()
            if name in heads.values() and all((head == name) == is_there(config) for config, head in heads.items())
        )
        name = next(whole, None)
        if name is None:
            source = _explained(model, heads)
            yield f"lift({source})" if source[0] == '"' else source
        elif filler := _filler(name, operands):
            yield f"self.{member(name)}.or_else({literal(filler)})"
        else:
            yield f"self.{member(name)}"
        takes_all = name is None or bool(_filler(name, operands))
        operands = {config: rest[takes_all or name == heads[config] :] for config, rest in operands.items()}


def _with_names(model: Model, config: Config, passed: tuple[str, ...]) -> tuple[str, ...]:
    """With the name of each operand that is a constant in place of its value."""
    named = list(passed)
    for field, value in model.space.named(config).items():
        if field.endswith(".value") and str(value) in named:
            named[named.index(str(value))] = field.removesuffix(".value")
    return tuple(named)


def _filler(name: str, operands: Words) -> str:
    """The one constant that is passed in place of an optional operand, if the rest is as long either way."""
    with_it, without = ([rest for rest in operands.values() if (rest[:1] == (name,)) == has] for has in (True, False))
    fillers = {rest[:1] for rest in without}
    is_as_long = {len(rest) for rest in with_it} <= {len(rest) for rest in without}
    filler = "".join(fillers.pop()) if len(fillers) == 1 and is_as_long else ""
    return filler if re.fullmatch(r"-?\d+|undef|poison", filler) else ""
