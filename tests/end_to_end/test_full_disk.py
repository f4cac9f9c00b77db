"""A full disk is called that, and what it cost is reported."""

import pytest

from tests.support.sandbox import add_lines, files_holding, wait_for
from tests.support.small_disk import filled, small_disk


@pytest.fixture
def box(box):
    with small_disk(box.home.path):
        add_lines(box, [{"text": f"note {n} " + f"word{n} " * 200} for n in range(100)])
        yield box
        box.close()


def test_a_forget_that_found_no_room_is_reported_until_a_second_one_finishes_it(box):
    box.cli("remember", "The vault is walnut-9083")
    box.cli("flush"), box.cli("stop"), box.start()
    with filled(box.home.path, leaving=200_000):
        failed = box.run("forget", "--matching", "walnut-9083", "--yes")
        assert failed.returncode == 1
        assert "still on disk" in failed.stderr
        assert "is full" in failed.stderr
        assert "still on disk" in box.cli("status")
    box.cli("forget", "--matching", "walnut-9083", "--yes")
    assert files_holding(box.home.path, "walnut") == []
    assert "still on disk" not in box.cli("status")


def test_events_that_a_full_disk_cost_are_counted(box):
    box.cli("stop")
    with filled(box.home.path):
        lines = []
        while sum("disk was full" in line for line in lines) < 3:
            # On a busy machine a hook may end before it can say so, and its event still counts.
            assert len(lines) < 12, lines
            lines.append(box.session().prompt(f"lost {len(lines)}").line)
        wait_for(lambda: len(list(box.home.logs.glob("missed-*"))) == len(lines))
    assert f"Missed {len(lines)} events" in box.cli("status")
    assert "the disk was full" in box.session().start().line
    assert "Missed" not in box.cli("status")


@pytest.mark.parametrize(
    "command", [("backup",), ("remember", "x " * 40_000), ("config", "hints", "false")]
)
def test_a_command_names_the_full_disk(box, command):
    box.cli("stop"), box.start()
    with filled(box.home.path):
        assert "is full" in box.run(*command).stderr


def test_a_worker_that_cannot_start_names_the_full_disk(box):
    box.cli("stop")
    with filled(box.home.path):
        assert "is full" in box.run("status").stderr
