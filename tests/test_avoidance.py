"""What the search leaves out after crashes."""

from formal.search.avoidance import Avoidance


def test_a_legal_configuration_runs_unless_it_has_every_value_that_may_be_the_cause():
    avoidance = Avoidance(patience=3)
    avoidance.survived([("f32", "f32", n) for n in range(8)], 0)
    avoidance.failed([(("f16", "pair", n), 0) for n in range(4)])
    assert avoidance.avoids(("f16", "pair", 5), 0)
    assert not avoidance.avoids(("f16", "i32", 5), 0)
    assert not avoidance.avoids(("f32", "f32", 9), 0)


def test_a_few_legal_failures_leave_nothing_legal_out():
    avoidance = Avoidance(patience=10)
    avoidance.survived([("f32", n) for n in range(8)], 0)
    avoidance.failed([(("f16", n), 0) for n in range(4)])
    assert not avoidance.avoids(("f16", 5), 0)
    assert avoidance.avoids(("f16", 5), 1)
