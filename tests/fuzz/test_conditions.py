"""The `--where` language and `FIELD=VALUE`."""

import ast
import itertools
import operator
import re
from contextlib import contextmanager, suppress
from unittest.mock import patch

import pytest
from fuzzing import CODE, damaged_text
from hypothesis import example, given
from hypothesis import strategies as st

import formal
from formal.cli import parser
from formal.errors import UsageError
from formal.logic.bounding import complete_listing
from formal.logic.evaluate import Code, predicate
from formal.logic.listing import Listing
from formal.logic.space import Space
from formal.logic.terms import Field, variable
from formal.logic.where import DEEPEST, LONGEST, MOST_BROKEN, names_broken_rules, parse_value, parse_where, spell

NAMES = (None, "a", "or", "m", "vector<2xf16>", 'é"\\\n')
FIELDS = (
    Field("mode", "symbol", NAMES),
    Field("on", "bool", (False, True)),
    Field("m", "int", (0,), -1, 2),
    Field("shape.n", "int", (None, 0), 0, 2),
)
SPACE = Space(FIELDS)
POINTS = list(itertools.product(NAMES, (False, True), range(-1, 3), (None, 0, 1, 2)))
RULES = {"is_on": variable(FIELDS[1]), "is_small": variable(FIELDS[2]) <= 0}
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EQUALITIES = {"==": operator.eq, "=": operator.eq, "!=": operator.ne}
SAMPLES = (
    "not on and (mode == a or mode in [null, \"vector<2xf16>\", 'm']) and shape.n >= m",
    "broken == is_on+is_small or m not in (-1, 2,) and shape.n != null and true",
)
WGMMA = "nvvm.wgmma.mma_async"


def compared(position, sign, value):
    def holds(point):
        other = point[2] if value is FIELDS[2] else value
        if sign in ORDERS:
            return point[position] is not None and ORDERS[sign](point[position], other)
        return EQUALITIES[sign](point[position], other)

    return f"{FIELDS[position].name} {sign} {'m' if value is FIELDS[2] else spell(value)}", holds


def listed(position, values):
    return f"{FIELDS[position].name} in ({', '.join(map(spell, values))})", lambda point: point[position] in values


def either(ways):
    """With no parentheses, so that the binding of `not`, `and` and `or` is tested."""
    text = " or ".join(" and ".join(text for text, _ in both) for both in ways)
    return f"({text})", lambda point: any(all(holds(point) for _, holds in both) for both in ways)


# A text, and what it means in plain Python.
numbers = st.integers(-2, 3) | st.sampled_from([10**20 - 1, 1 - 10**20])
conditions = st.recursive(
    st.one_of(
        st.builds(compared, st.just(0), st.sampled_from([*EQUALITIES]), st.sampled_from(NAMES)),
        st.builds(compared, st.integers(2, 3), st.sampled_from([*EQUALITIES, *ORDERS]), numbers | st.just(FIELDS[2])),
        st.builds(listed, st.just(0), st.lists(st.sampled_from(NAMES), min_size=1, max_size=3)),
        st.builds(listed, st.just(3), st.lists(numbers | st.none(), min_size=1, max_size=3)),
        st.just(("on", lambda point: point[1])),
        st.just(("broken == is_on", lambda point: not point[1] and point[2] <= 0)),
    ),
    lambda inner: st.one_of(
        inner.map(lambda pair: (f"not {pair[0]}", lambda point: not pair[1](point))),
        st.lists(st.lists(inner, min_size=1, max_size=3), min_size=1, max_size=3).map(either),
    ),
    max_leaves=8,
)


@given(conditions)
def test_a_condition_lists_what_it_says(condition):
    text, holds = condition
    listing = complete_listing(SPACE, parse_where(text, SPACE, RULES))
    assert sorted(listing, key=repr) == sorted(filter(holds, POINTS), key=repr)
    assert listing.count() == sum(map(holds, POINTS))


@given(damaged_text(*SAMPLES) | st.text(), st.booleans())
def test_any_text_is_a_condition_or_is_refused_at_a_position(text, any_value):
    try:
        term = parse_where(text, SPACE, RULES, any_value)
    except UsageError as error:
        assert 1 <= int(re.match(r"in the condition at position (\d+)", str(error))[1]) <= len(text) + 1
    else:
        assert set(Listing(SPACE, term)) == set(filter(predicate(FIELDS, term), POINTS))


@given(st.text())
@example("true")
def test_any_name_reads_back_from_its_spelling(name):
    field = Field("mode", "symbol", (name, f"{name}x"))
    space = Space((field,))
    assert parse_value(field, spell(name)) == name
    assert list(Listing(space, parse_where(f"mode == {spell(name, space.names)}", space, {}))) == [(name,)]


@pytest.mark.parametrize(
    ("text", "names_them"),
    [("broken==is_on", True), (" (broken = is_on)", True), ("on and broken == is_on", True), ('a == "broken"', False)],
)
def test_broken_is_seen_however_it_is_written(text, names_them):
    assert names_broken_rules(text) == names_them


def test_a_no_break_space_is_a_space_and_any_other_odd_one_is_named():
    assert {point[2] for point in Listing(SPACE, parse_where("m\xa0==\xa01", SPACE, {}))} == {1}
    with pytest.raises(UsageError, match=r"position 2: unexpected '\\u2003'"):
        parse_where("m\u2003== 1", SPACE, {})


def test_with_any_value_a_flag_that_the_release_lacks_is_never_set():
    space = Space((Field("on", "bool", (False,)),))
    assert list(Listing(space, parse_where("on == true", space, {}, any_value=True))) == []


@contextmanager
def generated_code():
    with patch.object(Code, "define", autospec=True, side_effect=Code.define) as define:
        sources = []
        yield sources
        sources += [call.args[1] for call in define.call_args_list]


def assert_holds_no_text(sources):
    """Only numbers and names of our own making, and no way to reach anything else."""
    assert sources
    for node in (node for source in sources for node in ast.walk(ast.parse(source))):
        assert not isinstance(node, ast.Import | ast.ImportFrom | ast.Raise | ast.Expr)
        if isinstance(node, ast.Constant):
            assert node.value is None or isinstance(node.value, int)
        elif isinstance(node, ast.Name):
            assert re.fullmatch(r"(all_)?v\d+|[ct]\d+|_|config|counts?|domains|step", node.id)
        elif isinstance(node, ast.Attribute):
            assert node.attr == "items"


@given(st.text(min_size=1), st.text())
@example(CODE, CODE)
def test_no_name_of_a_field_or_a_value_enters_the_generated_code(field_name, value):
    odd = Field(f"?{field_name}", "symbol", (value, "other"))
    space = Space((*FIELDS, odd))
    with generated_code() as sources:
        term = parse_where(f"mode != {spell(value, space.names)} or mode in ({spell(value)}, a)", space, {}, True)
        term &= variable(odd).mapped({value: field_name}) == field_name
        assert Listing(space, term).count() == len(list(Listing(space, term))) == len(POINTS)
    assert_holds_no_text(sources)


def test_no_text_of_a_baseline_enters_the_generated_code(tmp_path):
    op, where = "nvvm.convert.float.to.tf32", f"rnd == {spell(CODE)} or sat in ({spell(CODE)}, satfinite)"
    entry = {"id": f"{op}/cannot-select/{CODE}", "kind": "cannot-select", "where": where, "reason": CODE}
    lines = [f"{key} = {spell(value, [value])}" for key, value in entry.items()]
    (tmp_path / "b.toml").write_text("\n".join(["version = 1", "[[finding]]", *lines]))
    with generated_code() as sources:
        report = formal.check([op], formal.Selection(record=21), baseline=tmp_path / "b.toml")
    assert CODE in [finding.reason for finding in report.findings]
    assert_holds_no_text(sources)


def repeated(part, joint):
    return joint.join([part] * (LONGEST // len(part + joint)))


@pytest.mark.parametrize(
    "text",
    [
        "(shape.n == 9 or shape.n == 8 and " * DEEPEST + "true" + ")" * DEEPEST,
        repeated("shape.n == 8", " and "),
        repeated("shape.n == 8", " or "),
        f"shape.n in ({repeated('8', ',')[:-20]})",
        "not broken == d_type_suits_multiplicands and " * MOST_BROKEN + "shape.n == 8",
    ],
    ids=["deep", "and", "or", "in", "broken"],
)
def test_a_condition_at_the_limits_gets_its_answer(text):
    assert formal.enumerate_legal(WGMMA, where=text).count() == formal.enumerate_legal(WGMMA, where="shape.n=8").count()


@pytest.mark.parametrize(
    "text",
    [
        "(" * (DEEPEST + 1) + "on" + ")" * (DEEPEST + 1),
        "not " * (DEEPEST + 1) + "on",
        " " * LONGEST + "on",
        "broken == is_on or " * (MOST_BROKEN + 1) + "on",
    ],
    ids=["parentheses", "not", "long", "broken"],
)
def test_a_condition_past_the_limits_is_refused(text):
    with pytest.raises(UsageError, match="the limit of"):
        parse_where(text, SPACE, RULES)


@given(st.sampled_from(FIELDS), damaged_text("-12", "true", "null", '"vector<2xf16>"', "'a'") | st.text())
def test_a_value_is_one_of_its_fields_or_is_refused(field, text):
    with suppress(UsageError):
        value = parse_value(field, text)
        assert type(value) is int if field.sort == "int" and value is not None else value in field.values


@given(damaged_text("numTiles=4 transpose=true", "numTiles=-2147483648 transpose=false"))
@example("numTiles=99999999999999999999")
@example("numTiles=\udcff")
def test_any_assignments_are_explained_or_refused(words):
    options = parser().parse_args(["explain", "--record", "22", "--", "nvgpu.ldmatrix", *words.split(" ")])
    with suppress(UsageError):
        assert options.run(options) == 0
