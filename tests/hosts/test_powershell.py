"""Claude Code's other shell tool."""


def run(memory, command, **result):
    memory.session().tool("PowerShell", {"command": command}, **result)
    return memory.records("tool")


def test_its_call_is_a_command_with_an_exit_code(memory):
    (record,) = run(memory, "pytest", error="Exit code 3\nKeyError: 'qty'")
    assert record.title == "Failed: $ pytest"
    assert (record.call.action, record.call.exit_code) == ("run", 3)


def test_a_backslash_parts_folders_and_the_command_stays_as_typed(memory):
    (memory.repo / "api" / "src").mkdir(parents=True)
    (memory.repo / "api" / "src" / "cart.py").touch()
    (record,) = run(memory, command := r"cd .\api; python src\cart.py", response={"stdout": "6"})
    assert (record.call.command, record.call.folder) == (command, "api")
    assert [use.path for use in record.files] == ["api/src/cart.py"]


def test_what_backtrail_prints_there_is_not_captured(memory):
    command = r"C:\Users\zoe\.backtrail\bin\backtrail.cmd search cart"
    assert run(memory, command, response={"stdout": "m1 The cart"}) == []
