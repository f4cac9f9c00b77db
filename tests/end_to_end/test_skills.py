"""The real Claude Code loads each skill, and lets it use its tools without an allow rule."""

from tests.support.drive_claude import ToolCall, Turn, run_claude
from tests.support.sandbox import ROOT


def invoke(box, claude, prompt, tool, **arguments):
    call = ToolCall(f"mcp__plugin_backtrail_memory__{tool}", arguments)
    where = {"claude": claude, "home": box.user_home, "cwd": box.repo, "env": box.env}
    turns = [Turn(tools=[call]), Turn("Done.")]
    return run_claude(prompt, turns, plugin_dirs=[box.root], allowed_tools=[], **where)


def test_recap_finds_the_days_threads(box, claude):
    box.start()
    box.session().turn("Mend the cart total")
    box.cli("flush")
    (thread,) = box.cli("threads", "--json")["results"]
    run = invoke(box, claude, "/backtrail:recap today", "search", query="what did I do today?")
    assert "if the user gave one: today" in run.requests[0].text()
    assert f"Records of project shop:\nm{thread['id']} " in run.requests[-1].text()


def test_remember_saves_a_note(box, claude):
    box.start()
    said = "Deploys go out on Tuesdays"
    run = invoke(box, claude, f"/backtrail:remember {said}", "remember", text=said)
    assert f"if the user gave it: {said}" in run.requests[0].text()
    assert box.titles(type="note") == [said]
    for skill in (ROOT / "skills").iterdir():
        assert f"backtrail:{skill.name}" in run.requests[0].text()
