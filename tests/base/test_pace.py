import pytest

from backtrail.base.pace import Pace, with_time_left


def test_a_moment_of_work_gives_no_estimate():
    pace = Pace()
    pace.note(3, 0.1)
    assert pace.seconds_for(1000) is None


def test_the_estimate_follows_a_change_of_speed():
    pace = Pace()
    pace.note(1000, 10)
    assert pace.seconds_for(500) == 5
    for _ in range(400):
        pace.note(10, 1)
    assert pace.seconds_for(500) == 50


@pytest.mark.parametrize(
    ("seconds", "said"),
    [(None, "busy"), (1, "busy, about 1 second left"), (170, "busy, about 3 minutes left")],
)
def test_the_time_left_in_words(seconds, said):
    assert with_time_left("busy", seconds) == said
