import pytest

from cully.improve.trial import Pair, Trial

BETTER, SAME = Pair({"a": False, "b": True}, {"a": True, "b": True}), Pair({"a": True}, {"a": True})
WORSE = Pair({"a": True, "b": True}, {"a": True, "b": False})


@pytest.mark.parametrize(
    ("pairs", "chance"),
    [([SAME] * 50, 1), ([BETTER] * 5, 1 / 16), ([WORSE] * 6, 1 / 32), ([BETTER] * 9 + [WORSE], 22 / 1024)],
)
def test_only_a_split_that_chance_rarely_gives_is_said_to_mean_anything(pairs, chance):
    trial = Trial(tuple(pairs))
    assert trial.chance == chance
    assert ("So few runs prove nothing" in trial.conclusion[-1]) == (chance > 0.05)


def test_a_check_that_got_worse_is_shown_even_beside_a_gain():
    trial = Trial((BETTER, BETTER, WORSE), stopped="Out of quota.")
    assert [row.cells for row in trial.differences] == [("a", "1/3", "3/3 better"), ("b", "3/3", "2/3 worse")]
    assert trial.conclusion[:2] == [
        "The trial stopped early: Out of quota.",
        "A gain: 4 of 6 passed without the plan, 5 with it. 1 check got worse.",
    ]


def test_only_a_whole_trial_with_no_check_worse_is_a_clear_gain():
    assert Trial((BETTER, SAME)).clear_gain
    unclear = Trial((BETTER, BETTER, WORSE)), Trial((SAME,)), Trial((BETTER,), stopped="Out of quota.")
    assert not any(trial.clear_gain for trial in unclear)
