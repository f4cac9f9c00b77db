"""Each `console` block of the manual runs after the demo's sessions, and must print what it shows.

The blocks of a page run in order. Ids and dates may differ, and a line of `…` stands for any lines.
In a command, `m23` is the lesson that the model found.
"""

import json
import re
import shlex
import tomllib
from itertools import groupby
from operator import itemgetter

import pytest

from backtrail.cli import demo
from tests.support.payloads import git
from tests.support.sandbox import ROOT
from tests.support.team import REMOTE
from tests.support.transcribing import Client

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITHOUT_EXAMPLES = ("architecture", "benchmarks")


def examples(page):
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", page.read_text(encoding="utf-8")):
        yield from re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ backtrail ).*\n)*)", block)


def play_the_demo(fronts, model):
    """Play its first two sessions, and have the model learn from them."""
    script = tomllib.loads((ROOT / "worker/backtrail/cli/demo.toml").read_text(encoding="utf-8"))
    earlier = (turn for turn in script["turn"] if turn["session"] < 3)
    for (_, branch), turns in groupby(earlier, itemgetter("session", "branch")):
        git(fronts.repo, "checkout", "-qB", branch)
        session = fronts.session()
        session.start()
        for turn in turns:
            session.prompt(turn["prompt"])
            for call in turn["call"]:
                demo.change_file(fronts.repo, call["tool_input"])
                session.send("PostToolUseFailure" if "error" in call else "PostToolUse", **call)
            session.reply(turn["reply"])
        session.end()
        fronts.cli("flush")
    model.answers = [json.loads(script["answer"]) | {"observations": []}]
    fronts.configure(**model.settings())
    fronts.cli("learn", "--yes")
    fronts.cli("flush")
    fronts.configure(provider="none")


def write_a_transcript(fronts, memory):
    client = Client(memory, fronts.repo, has_hooks=False)
    client.prompt("Never edit the generated client.")
    client.reply("Understood.")
    (folder := fronts.user_home / ".claude/projects/shop").mkdir(parents=True)
    client.path.rename(folder / client.path.name)


def as_a_user_sees_it(text, fronts):
    text = text.replace(str(fronts.home.launcher), "backtrail").replace(str(fronts.user_home), "~")
    return re.sub(r"(?m) +$", "", text)


def general(text):
    varying = (
        r"\bm\d+\b|\d{4}-\d\d-\d\d(?:[ T][\d:]+)?|127\.0\.0\.1:\d+|key=\S+|[0-9a-f]{8}[\w-]*|~\d+"
    )
    return re.sub(" +", " ", re.sub(varying, "_", text))


def run(page, fronts, request):
    """Gives each command, with what the page shows and what it printed."""
    play_the_demo(fronts, request.getfixturevalue("model"))
    if page.stem == "import":
        write_a_transcript(fronts, request.getfixturevalue("memory"))
    if page.stem == "sync":
        git(fronts.repo, "remote", "add", "origin", REMOTE)
        fronts.configure(sync_url=request.getfixturevalue("team").admit("maya"))
    for command, shown in examples(page):
        (learned,) = (one for one in fronts.cli("lessons", "--json")["results"] if one["reason"])
        done = fronts.run(*shlex.split(command.replace("m23", f"m{learned['id']}"))[1:])
        yield command, shown, as_a_user_sees_it(done.stdout + done.stderr, fronts)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.stem not in WITHOUT_EXAMPLES], ids=lambda p: p.stem
)
def test_a_pages_examples_are_true(page, fronts, request):
    results = list(run(page, fronts, request))
    assert results, "a page opens with an example"
    for command, shown, printed in results:
        pattern = "(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^…\n", general(shown))))
        if not re.fullmatch(pattern, general(printed)):
            pytest.fail(f"$ {command}\n{printed}", pytrace=False)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_pages_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else []
        anchors = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
        assert not anchor or anchor in anchors, f"{path}#{anchor}"
