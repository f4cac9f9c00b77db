import json

import pytest

from backtrail.events.call import Call, Diff, Task
from backtrail.events.event import FileUse
from backtrail.transfer import jsonl

PATCH = [Diff("a.py", "-one\n+two"), Diff("b.py", "three", is_new_file=True)]
TASKS = [Task("completed", "Test"), Task("pending", "Test again")]


@pytest.mark.parametrize(
    "call",
    [
        Call("run", "ls"),
        Call("run", "pytest", "1 passed", folder="api", exit_code=0),
        Call("run", "pytest", "1 failed", "failed", exit_code=1),
        Call("run", "cat <<END\n---\nEND", "\n---\n"),
        Call("run", "$ ls", "command not found: $"),
        Call("other", "$ 5 for 缓存 😀", "ok", "declined"),
        Call("edit", "Edit a.py, b.py", "-one\n+two\nthree", diffs=PATCH),
        Call("tasks", "Tasks", "[completed] Test\n[pending] Test again", tasks=TASKS),
        Call("tasks", "Task 1 [completed]", tasks=[Task("completed", "", "1")]),
    ],
    ids=lambda call: ascii(call.text),
)
def test_a_call_comes_back_from_its_packed_form_and_its_text(call):
    assert Call.unpack(json.loads(json.dumps(call.pack())), call.text) == call


def test_the_packed_form_repeats_none_of_the_text():
    packed = str(Call("edit", "Edit", "-one\n+two\nthree", diffs=PATCH).pack())
    assert [word for word in ("one", "two", "three") if word in packed] == []


def test_a_diff_that_was_cut_from_the_text_is_dropped():
    call = Call("edit", "Edit a.py, b.py", "-one\n+two", diffs=PATCH)
    assert Call.unpack(call.pack(), call.text).diffs == PATCH[:1]


def test_a_change_of_text_reaches_every_part():
    parts = {"diffs": [Diff("plum.py", "+plum")], "tasks": [Task("plum", "plum", "plum")]}
    call = Call("edit", "plum", "a +plum", folder="plum", **parts)
    assert "plum" not in repr(call.map_text(lambda text: text.replace("plum", "[private]")))


@pytest.mark.parametrize("key", ["signature", "sighting"])
def test_a_files_signature_is_read_under_its_former_name_too(key):
    file = {"path": "a.py", key: "[1]"}
    assert FileUse.from_json(file).signature == "[1]"
    assert jsonl.parse({"text": "t", "files": [file]}, 0).record.files[0].signature == "[1]"
