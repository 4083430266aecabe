"""The examples in an op's description, against the real parser and verifier."""

import pytest

from formal.execute.examples import judge_examples
from formal.records.record import shipped_record

OP = "nvvm.shfl.sync"
GOOD = "%r = nvvm.shfl.sync bfly %mask, %value, %lane, %clamp : f32 -> f32"


def errors(live, block):
    description = f"Some words about {OP}.\n\n  ```mlir\n{block}\n  ```\n"
    return [example.error for example in judge_examples(live.tools, {OP: description}).get(OP, ())]


@pytest.mark.parametrize(
    "block",
    [
        GOOD,
        GOOD.replace(" : ", " // the types:\n   // on the next line\n   : "),
        f"%value = some.other_op ...\n{GOOD}\nsome.last_op %r",
        GOOD.replace("%value", "%r").replace("%lane", "%pair#1"),
    ],
    ids=["plain", "comments", "among sketches", "loose names"],
)
def test_a_right_example_passes(live, block):
    assert errors(live, block) == [""]


def test_examples_that_do_not_parse_or_verify_fail(live):
    unverifiable = GOOD.replace(" : ", " {return_value_and_is_valid} : ")
    unparsable, right, refused = errors(live, "\n".join([GOOD.replace("bfly", "sideways"), GOOD, unverifiable]))
    assert "expected" in unparsable
    assert right == ""
    assert "struct" in refused


@pytest.mark.parametrize(
    "block",
    [GOOD.replace("%lane, %clamp", "..."), GOOD.replace("f32", "!element"), "shuffle ::= `nvvm.shfl.sync` kind"],
    ids=["ellipsis", "undefined alias", "grammar"],
)
def test_a_sketch_does_not_count(live, block):
    assert errors(live, block) == []


def test_the_record_has_the_verdicts_of_the_real_tools(live, release):
    examples = live.examples("nvgpu")
    assert examples["nvgpu.mma.sync"][0].error == ""
    assert any(example.error for example in examples["nvgpu.mbarrier.arrive"])
    assert shipped_record(release).examples("nvgpu") == examples
