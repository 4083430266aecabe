"""Z3, the generated evaluator and the lister must agree on every term."""

import itertools
import math
import subprocess
import sys
from fractions import Fraction
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from formal.lang import derive
from formal.logic.describe import describe, shortest_text
from formal.logic.evaluate import evaluator, predicate
from formal.logic.listing import Listing
from formal.logic.solver import Solver
from formal.logic.space import Space
from formal.logic.terms import Field, all_of, among, choose, implies, lift, variable
from formal.logic.where import parse_where

FIELDS = (
    Field("mode", "symbol", (None, "a", "b", "vector<2xf16>")),
    Field("on", "bool", (False, True)),
    Field("m", "int", (0,), -2, 3),
    Field("n", "int", (None, 0), 0, 2),
)
SPACE = Space(FIELDS)
MODE, ON, M, N = map(variable, FIELDS)
POINTS = list(itertools.product(FIELDS[0].values, (False, True), range(-2, 4), (None, 0, 1, 2)))

small = st.integers(-2, 4)
width = MODE.mapped({"a": 2, "b": 3}, default=1)
numbers = st.recursive(
    st.sampled_from([M, N, width, MODE.mapped({"a": 1}), N.mapped({None: 3, 1: None}, M), choose(ON, M)]),
    lambda inner: st.one_of(
        st.builds(lambda a, b: a + b, inner, inner | small | st.none()),
        st.builds(lambda a, b: a - b, inner, inner),
        st.builds(lambda a, b: a * b, inner, st.sampled_from([width, MODE.mapped({"b": -1})]) | small),
        st.builds(lambda a, b: a // b, inner, st.sampled_from([width, 2, MODE.mapped({"a": 2})])),
        st.builds(lambda a: a % 3, inner),
        st.builds(lambda a, b: choose(ON, a, b), inner, inner),
    ),
    max_leaves=3,
)
conditions = st.recursive(
    st.one_of(
        st.sampled_from([ON, N.given, MODE == "a", MODE.one_of("b", None), among((MODE, M), [("a", 1), ("b", -2)])]),
        st.builds(lambda a, b: a == b, st.sampled_from([M, N]) | numbers, numbers | small),
        st.builds(lambda a, b: a.one_of(None, b), numbers, small),
        st.builds(lambda a: a.given, numbers),
        st.builds(lambda a, b: a < b, numbers, numbers | small),
        st.builds(lambda a, b: a <= b, numbers, numbers | small),
        st.builds(lambda a, b: a > b, numbers, numbers | small),
    ),
    lambda inner: st.one_of(
        st.builds(lambda a: ~a, inner),
        st.builds(lambda a, b: a & b, inner, inner),
        st.builds(lambda a, b: a | b, inner, inner),
        st.builds(implies, inner, inner),
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(conditions)
def test_z3_has_exactly_the_solutions_that_the_evaluator_has(formula):
    solutions = list(filter(predicate(FIELDS, formula), POINTS))
    listed = among(map(variable, FIELDS), solutions)
    assert Solver().find(all_of([SPACE.term, formula != listed])) is None


@settings(max_examples=300)
@given(conditions)
def test_the_listing_is_the_set_of_solutions(formula):
    expected = sorted(filter(predicate(FIELDS, formula), POINTS), key=repr)
    assert sorted(Listing(SPACE, formula), key=repr) == expected


@given(conditions)
def test_an_example_from_z3_satisfies_the_formula(formula):
    holds = predicate(FIELDS, formula)
    example = Solver().find(formula & SPACE.term, FIELDS)
    assert (example in POINTS and holds(example)) if any(map(holds, POINTS)) else example is None


@given(conditions, st.randoms(use_true_random=False))
def test_a_description_separates_and_has_no_condition_to_spare(formula, random):
    holds = predicate(FIELDS, formula)
    sample = random.sample(POINTS, 60)
    inside, outside = [p for p in sample if holds(p)], [p for p in sample if not holds(p)]
    description = describe(FIELDS, inside, outside)
    parsed = predicate(FIELDS, parse_where(description.text(), SPACE, {}))
    assert [parsed(point) for point in sample] == [holds(point) for point in sample]
    for both in description.alternatives:
        for dropped in both:
            assert any(all(c.holds(p[c.position]) for c in both if c is not dropped) for p in outside)


def test_an_integer_never_equals_a_lookup_that_finds_nothing():
    assert {(mode, m) for mode, _, m, _ in Listing(SPACE, M == MODE.mapped({"a": 1}))} == {("a", 1)}  # noqa: SIM300


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        (N <= 5, {0, 1, 2}),
        (N < 5, {0, 1, 2}),
        (~(N > 5), {None, 0, 1, 2}),
        (N - N == 0, {0, 1, 2}),
        (N * 0 >= 0, {0, 1, 2}),
        (~(N % 2).given, {None}),
        (N + 1 == N + 2, {None}),
        (N.one_of(-1, -(2**70)), set()),
    ],
)
def test_no_ordering_holds_of_an_absent_integer_and_arithmetic_on_it_is_absent(formula, values):
    assert {n for *_, n in filter(predicate(FIELDS, formula), POINTS)} == values
    assert {n for *_, n in Listing(SPACE, formula)} == values
    assert {n for n in (None, 0, 1, 2) if Solver().find(formula & SPACE.term & N.one_of(n), FIELDS)} == values


@pytest.mark.parametrize(("text", "rule"), [("n <= 5", N <= 5), ("n < m", N < M), ("not m >= n", ~(M >= N))])
def test_an_ordering_means_the_same_in_a_rule_and_in_a_condition(text, rule):
    assert list(Listing(SPACE, parse_where(text, SPACE, {}))) == list(Listing(SPACE, rule))


def test_a_term_refuses_to_be_a_python_truth_value():
    with pytest.raises(TypeError, match="no truth value"):
        bool(ON and (M > 0))


def test_sorts_do_not_mix():
    with pytest.raises(TypeError, match="sort"):
        MODE.one_of(3)


def test_comparing_two_fields_is_shorter_than_listing_their_values():
    fields = [Field(name, "symbol", ("w", "x", "y", "z")) for name in "ab"] + [FIELDS[1]]
    points = list(itertools.product(*(field.values for field in fields)))
    inside = [(a, b, on) for a, b, on in points if a != b and on]
    assert shortest_text(fields, inside, [point for point in points if point not in inside]) == "a != b and on == true"


def test_draws_use_the_numbers_as_a_shuffle_of_each_domain_does():
    listing, random = Listing(SPACE, lift(True)), Random(7)
    domains, expected = [list(values) for values in listing.domains.values()], []
    for _ in range(20):
        for values in domains:
            random.shuffle(values)
        expected.append(tuple(values[0] for values in domains))
    expected = list(dict.fromkeys(expected))
    assert listing.draws(len(expected), Random(7)) == expected


@pytest.mark.parametrize(
    "formula",
    [
        lambda m, w, k: (m * m / w / 2) * (k / w),
        lambda m, w, k: m / w + k / 4 - 1 / w,
        lambda m, w, k: 9 - m**2 / (w + 1),
        lambda m, w, k: (m + k) * 2 * m / 3,
        lambda m, w, k: k / 4,
    ],
)
def test_a_size_is_exact_until_it_is_rounded_down(formula):
    evaluate = evaluator(FIELDS, [derive(formula, m=M, w=width, k=10).count, M, width])
    for count, m, w in map(evaluate, POINTS):
        assert count == max(1, math.floor(formula(Fraction(m), Fraction(w), Fraction(10))))


def test_a_sizes_formula_is_simplified_and_its_factors_cancel():
    size = derive(lambda m, w, k: m * w * k / m / 4, m=M, w=width, k=8)
    assert (size.formula, {count for (count,) in map(evaluator(FIELDS, [size.count]), POINTS)}) == ("2*w", {2, 4, 6})


def test_only_an_explanation_imports_sympy():
    script = "import formal, sys; formal.enumerate_legal('nvvm.mma.sync').count(); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
