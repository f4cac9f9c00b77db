"""Export, and managing projects."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from backtrail.transfer.markdown_tree import write_tree
from tests.support.fronts import Fronts
from tests.support.sandbox import add_lines


def test_jsonl_comes_back_whole_in_an_empty_store(fronts, cache):
    fronts.start()
    fronts.session().turn()
    fronts.cli("flush")
    fronts.cli("remember", "Mondays", "--pin", "--file", "cart.py")
    fronts.cli("remember", "Tuesdays, see [[m6]]", "--supersedes", "m8")
    fronts.cli("export", "-o", fronts.folder / "all.jsonl")
    other = Fronts(fronts.folder / "other", cache)
    try:
        other.cli("remember", "to shift the ids", "--project", "*")
        other.cli("import", fronts.folder / "all.jsonl")
        assert other.cli("export", "--project", "shop") == (fronts.folder / "all.jsonl").read_text()
        (note,) = other.cli("show", 10, "--json")
        assert (note["text"], note["links"], note["pinned"]) == ("Tuesdays, see [[m7]]", [7], True)
    finally:
        other.close()


def test_markdown_is_a_linked_tree_that_stored_text_cannot_steer(fronts):
    names = ["../../evil", "Shop", "shop", "index"]
    add_lines(
        fronts,
        [
            {"project": name, "text": f"in {name}\n# x", "created_at": "2026-03-14"}
            for name in names
        ],
    )
    fronts.cli("export", "--format", "markdown", "-o", top := fronts.folder / "a" / "b" / "out")
    days = list(top.glob("*/2026-03/2026-03-14.md"))
    assert len({str(day).lower() for day in days}) == 4
    assert len(list(fronts.folder.rglob("2026*.md"))) == 4
    for index in top.rglob("index.md"):
        assert all(
            (index.parent / link).exists() for link in re.findall(r"\]\((.+?)\)", index.read_text())
        )
    assert "new or empty" in fronts.run("export", "--format", "markdown", "-o", top).stderr


def test_projects_are_listed_renamed_and_merged(fronts):
    fronts.start()
    (elsewhere := fronts.folder / "old-shop").mkdir()
    session = fronts.session()
    session.turn()
    session.folder, session.env["CLAUDE_PROJECT_DIR"] = elsewhere, str(elsewhere)
    session.turn("Older work")
    fronts.cli("flush")
    assert "already" in fronts.run("projects", "rename", "shop", "old-shop").stderr
    fronts.cli("projects", "rename", "shop", "store")
    fronts.cli("projects", "merge", "old-shop", "store", "--yes")
    fronts.session(elsewhere).prompt("Later")
    (only,) = fronts.cli("projects", "--json")
    assert (only["name"], only["records"], len(only["folders"])) == ("store", 15, 2)
    assert "Older work" in fronts.cli("search", "older")


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)> and Vec<String>",
        "first\n# x\n- y\n\n    z\n```\n<b>",
        "__init__ *a* [b](c) ![d](e) `f` &amp; \\d+ ~~g~~",
        "1. one",
        "---",
    ],
)
def test_stored_text_is_not_markup_in_markdown(memory, tmp_path, text):
    fields = {"title": f"T {text}", "text": text, "facts": [text], "concepts": [text]}
    memory.add({**fields, "project": "<i>shop</i>", "branch": text, "created_at": "2026-03-14"})
    with memory.parts.store.reading() as db:
        write_tree(db, None, tmp_path / "out")
    render = MarkdownIt("commonmark").enable("strikethrough").render
    pages = {path.name: render(path.read_text()) for path in tmp_path.glob("out/**/*.md")}
    tags = set(re.findall(r"<(\w+)", "".join(pages.values())))
    assert tags <= {"h1", "h2", "p", "ul", "li", "pre", "code", "a"}
    day = pages["2026-03-14.md"]
    assert (day.count("<h1"), day.count("<h2"), day.count("<li"), day.count("<a")) == (1, 1, 3, 0)
    assert html.unescape(day).count(text) >= 4
