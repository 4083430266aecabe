"""`enumerate`, and its agreement and that of `explain` with plain Z3."""

import csv
import io
import itertools
import json
import subprocess
import sys

import pytest
import z3
from conftest import cli_environment
from hypothesis import given, settings
from hypothesis import strategies as st

import formal
from formal.emit.rows import FORMATS
from formal.errors import UsageError
from formal.logic.bounding import complete_listing
from formal.logic.space import Space
from formal.logic.terms import Field, variable

TF32, WGMMA = "nvvm.convert.float.to.tf32", "nvvm.wgmma.mma_async"
RECORD = formal.Selection(record=22)

MODEL = """
from formal.lang import *

class Small(Op):
    name = "nvvm.wgmma.mma_async"
    shape = StructAttr(m=(1,), n=(1,))
    scaleA = EnumAttr()
    layoutA = EnumAttr()
"""
RULE = """
    @rule(PTX("wgmma"))
    def rule{}(self):
        m, n, negated, by_rows = self.shape.m, self.shape.n, self.scaleA == "neg", self.layoutA == "row"
        return {}
"""
# Each of these texts is an expression both of the modelling language and of Z3's own Python API.
BOUNDS = "(m >= -2) & (m <= 3) & (n >= 0) & (n + m <= 5)"
small = st.integers(-2, 4)
numbers = st.sampled_from(["m", "n", "(m + n)", "(m * 2)", "(n - m)", "(n % 2)"])
conditions = st.recursive(
    st.sampled_from(["negated", "by_rows"])
    | st.builds("({} {} {})".format, numbers, st.sampled_from(["==", "!=", "<=", ">"]), numbers | small),
    lambda inner: (
        st.builds("(~{})".format, inner) | st.builds("({} {} {})".format, inner, st.sampled_from("&|"), inner)
    ),
    max_leaves=4,
)
rule_lists = st.lists(conditions, min_size=1, max_size=3).map(lambda rules: [BOUNDS, *rules])
Z3 = {"m": z3.Int("m"), "n": z3.Int("n"), "negated": z3.Bool("negated"), "by_rows": z3.Bool("by_rows")}
numbered = itertools.count()


def model_file(folder, rules):
    path = folder / f"model{next(numbered)}.py"
    path.write_text(MODEL + "".join(RULE.format(*entry) for entry in enumerate(rules)))
    return path


def in_z3(values):
    """The equations that say what the values of our fields do."""
    meanings = {
        "shape.m": lambda value: Z3["m"] == value,
        "shape.n": lambda value: Z3["n"] == value,
        "scaleA": lambda value: Z3["negated"] == (value == "neg"),
        "layoutA": lambda value: Z3["by_rows"] == (value == "row"),
    }
    return [meanings[name](value) for name, value in values.items()]


def fewest_failing(required, wanted):
    optimizer = z3.Optimize()
    optimizer.add(*required)
    failing = optimizer.minimize(z3.Sum([z3.IntVal(0), *(z3.If(term, 0, 1) for term in wanted)]))
    return failing.value().as_long() if optimizer.check() == z3.sat else None


@settings(max_examples=40)
@given(rule_lists)
def test_rows_and_count_are_the_solutions_of_plain_z3(tmp_path_factory, rules):
    found = formal.enumerate_legal(WGMMA, models=[model_file(tmp_path_factory.mktemp("m"), rules)])
    rows = [row.config for row in found]
    legal, solver = z3.And([eval(rule, dict(Z3)) for rule in rules]), z3.Solver()
    solver.add(legal != z3.Or([z3.And(in_z3(row)) for row in rows]))
    assert solver.check() == z3.unsat
    assert found.count() == len(rows) == len({tuple(row.values()) for row in rows})


@settings(max_examples=40)
@given(
    rule_lists,
    st.fixed_dictionaries(
        {},
        optional={
            "shape.m": st.integers(-3, 5),
            "shape.n": st.integers(-1, 8),
            "scaleA": st.sampled_from(["one", "neg"]),
            "layoutA": st.sampled_from(["row", "col"]),
        },
    ),
)
def test_an_explanation_is_as_small_as_plain_z3_can_make_it(tmp_path_factory, rules, values):
    explained = formal.explain(WGMMA, values, RECORD, models=[model_file(tmp_path_factory.mktemp("m"), rules)])
    terms = [eval(rule, dict(Z3)) for rule in rules]
    fewest = fewest_failing(in_z3(values), terms)
    assert explained.verdict == ("illegal" if fewest else "legal")
    assert values.items() <= explained.config.items()
    really_broken = [f"rule{i}" for i, term in enumerate(terms) if fewest_failing(in_z3(explained.config), [term])]
    assert [rule.name for rule in explained.broken] == really_broken
    assert len(really_broken) == fewest
    changes = fewest_failing(terms, in_z3(values)) if fewest else None
    assert bool(explained.nearest) == (changes is not None)
    for near in explained.nearest:
        assert len(near.changes) == changes
        assert fewest_failing(in_z3(near.config), terms) == 0


def test_a_count_does_not_list():
    fields = tuple(Field(name, "int", (0,), 0, 999) for name in "abcd")
    a, b, _, _ = map(variable, fields)
    assert complete_listing(Space(fields), a < b).count() == 499_500 * 10**6


def test_z3_bounds_what_the_shape_of_a_formula_does_not():
    space = Space((Field("a", "int", (0,)), Field("b", "int", (None, 0))))
    a, b = map(variable, space.fields)
    far_apart = ((a * 2 == 4) | (a * 2 == 2**40)) & (~b.given | ((b + 1 >= 0) & (b * 2 <= 600)))
    assert set(complete_listing(space, far_apart)) == set(itertools.product((2, 2**39), (None, *range(-1, 301))))


def test_an_infinite_space_asks_for_a_bound(cli, tmp_path):
    path = model_file(tmp_path, ["(m == 64) & (n >= 0)"])
    refused = cli("enumerate", WGMMA, "--models", path, "--count")
    assert refused.returncode == 2
    assert "infinite" in refused.stderr and "shape.n" in refused.stderr and "--where" in refused.stderr
    assert cli("enumerate", WGMMA, "--models", path, "--count", "--where", "shape.n < 10").stdout == "40\n"


def test_the_formats_hold_the_same_rows(live):
    found = formal.enumerate_legal(TF32, where="rnd in (rn, rna) and not sat == satfinite")
    text = {name: "".join(write(found)) for name, write in FORMATS.items()}
    rows = [json.loads(line) for line in text["jsonl"].splitlines()]
    assert {"config": {"rnd": "rn", "sat": "none", "relu": True}, "lowers_to": "llvm.nvvm.f2tf32.rn.relu"} in rows
    cells = [[row["config"]["rnd"], "none", json.dumps(row["config"]["relu"]), row["lowers_to"]] for row in rows]
    expected = [["rnd", "sat", "relu", "lowers_to"], *cells]
    assert len(rows) == 3
    assert list(csv.reader(io.StringIO(text["csv"]))) == expected
    assert [line.split() for line in text["table"].splitlines()] == expected
    lowered = live.tools.run("mlir-translate", ["--mlir-to-llvmir"], text["mlir"]).stdout
    assert [line.split("@")[1].split("(")[0] for line in lowered.splitlines() if "= call" in line] == [
        row["lowers_to"] for row in rows
    ]


@pytest.mark.parametrize("name", FORMATS)
def test_rows_are_written_before_the_rest_are_found(tmp_path, name):
    found = formal.enumerate_legal(
        WGMMA, models=[model_file(tmp_path, ["m.between(1, 50_000) & n.between(1, 50_000)"])]
    )
    assert found.count() == 4 * 50_000**2
    assert "".join(itertools.islice(FORMATS[name](found), 2)).count("\n") > 1000


def test_a_reader_that_stops_early_ends_it_quietly():
    command = [sys.executable, "-m", "formal", "enumerate", WGMMA]
    environment = cli_environment(PATH="", CI="true")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as process:
        assert process.stdout.readline().startswith(b"shape.m")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize(
    ("where", "said"),
    [
        ("rnd == rn and", "position 14"),
        ("round == rn", "Did you mean rnd?"),
        ("rnd == rnn", "Did you mean rn?"),
        ("__import__('os').getpid()", "there is no field __import__"),
        ("rnd < 3", "has no order"),
        ("(" * 100 + "relu", "nested deeper"),
    ],
)
def test_a_bad_condition_is_named(where, said):
    with pytest.raises(UsageError) as raised:
        formal.enumerate_legal(TF32, where=where)
    assert said in str(raised.value)


def test_it_takes_one_op_that_the_release_has():
    with pytest.raises(UsageError, match=r"several models.*nvvm\.mma\.sync"):
        formal.enumerate_legal("nvvm")
    with pytest.raises(UsageError, match=r"LLVM 21\S* does not have"):
        formal.enumerate_legal("nvvm.mma.sp.sync", formal.Selection(record=21))
