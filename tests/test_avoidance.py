"""What the search skips after crashes."""

from itertools import product

from formal.generate.avoidance import Avoidance


def test_a_legal_configuration_runs_unless_it_has_every_value_that_may_be_the_cause():
    avoidance = Avoidance(tolerated=3)
    avoidance.survived([("f32", "f32", n) for n in range(8)], 0)
    avoidance.failed([(("f16", "pair", n), 0) for n in range(4)])
    assert avoidance.avoids(("f16", "pair", 5), 0)
    assert not avoidance.avoids(("f16", "i32", 5), 0)
    assert not avoidance.avoids(("f32", "f32", 9), 0)


def test_a_few_legal_failures_leave_nothing_legal_out():
    avoidance = Avoidance(tolerated=10)
    avoidance.survived([("f32", n) for n in range(8)], 0)
    avoidance.failed([(("f16", n), 0) for n in range(4)])
    assert not avoidance.avoids(("f16", 5), 0)
    assert avoidance.avoids(("f16", 5), 1)


def test_a_pair_of_values_is_blamed_where_neither_fails_alone():
    avoidance = Avoidance(tolerated=3)
    space = list(product("ab", "xy", range(20)))
    avoidance.survived([config for config in space if config[:2] != ("b", "y")], 0)
    avoidance.failed([(config, 0) for config in space if config[:2] == ("b", "y")])
    assert [pair for pair in product("ab", "xy") if avoidance.avoids((*pair, 99), 0)] == [("b", "y")]


def test_failures_with_no_pattern_give_up_only_their_own_sort():
    avoidance = Avoidance(tolerated=3)
    avoidance.survived([(n,) for n in range(100, 200)], 0)
    avoidance.failed([((n,), 1 << n % 8) for n in range(39)])
    assert not avoidance.avoids((50,), 1)
    avoidance.failed([((39,), 1)])
    assert avoidance.avoids((50,), 1)
    assert not avoidance.avoids((50,), 0)
