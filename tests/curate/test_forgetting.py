import pytest

from backtrail.base.errors import BadInput
from backtrail.store import erasing, records
from tests.support.sandbox import files_holding

SECRET = "walnut-9083"


def regret(session):
    session.turn(f"Ship the cart to {SECRET}", f"Shipped to {SECRET}.")
    session.turn("Now the tax", "Taxed.")
    session.end()


def traces(folder):
    return files_holding(folder, "walnut") + files_holding(folder, "9083 ")


def test_what_was_distilled_is_made_again_and_what_holds_the_same_is_offered(memory):
    regret(memory.session())
    memory.distill()
    plan = memory.forget(1, dry_run=True)
    assert [heading.kind for heading in plan.offered] == ["reply"]
    assert {heading.kind for heading in plan.derived} == {"summary", "thread"}
    memory.forget(1, with_sources=True)
    memory.distill()
    assert traces(memory.home.path) == []
    assert len(memory.records("summary")) == 2


def test_a_distilled_record_that_is_named_is_not_made_again(memory, model):
    memory.configure(**model.settings())
    memory.session().turn()
    memory.distill()
    memory.forget(memory.records("observation")[0].id)
    memory.forget(memory.records("reply")[0].id)
    memory.distill(hurry=True)
    assert memory.records("observation") == []


def test_a_session_or_a_project_goes_whole_and_a_replay_brings_nothing_back(memory, tmp_path):
    (tmp_path / "walnut").mkdir()
    memory.seconds_ago = 3 * 86_400
    session, elsewhere = memory.session(), memory.session(tmp_path / "walnut")
    regret(session)
    regret(elsewhere)
    memory.distill()
    memory.forget(session=session.id)
    memory.forget(project="walnut")
    session.reply("Taxed.")
    memory.distill()
    assert memory.records() == []
    assert traces(memory.home.path) == []


def test_an_agent_only_hides_and_a_person_can_undo_it(memory):
    regret(memory.session())
    memory.distill()
    memory.remember("Newer", supersedes=[memory.remember("Older").id])
    before = memory.records()
    memory.forget(1, 5, before[-1].id, caller=memory.agent)
    assert memory.found("walnut") == []
    assert "walnut" not in memory.context()
    assert "Older" not in memory.context()
    memory.facade.decide(memory.caller, "restore", [1, 5, before[-1].id])
    assert [r.to_json() for r in memory.records()] == [r.to_json() for r in before]


def test_restoring_one_does_not_restart_the_others_week(memory):
    notes = [memory.remember(text).id for text in ("Use tabs", "Deploy on Mondays")]
    memory.forget(*notes, caller=memory.agent)
    hidden_at = memory.facade.hidden()[0].at
    memory.clock.ahead += 86_400
    memory.facade.decide(memory.caller, "restore", notes[:1])
    assert [(one.id, one.at) for one in memory.facade.hidden()] == [(notes[1], hidden_at)]


def test_erasing_one_hidden_record_leaves_anothers_earlier_version(memory):
    older, other = memory.remember("Older"), memory.remember("Other")
    newer = memory.remember("Newer", supersedes=[older.id])
    memory.forget(other.id, newer.id, caller=memory.agent)
    memory.forget(other.id)
    memory.facade.decide(memory.caller, "restore", [newer.id])
    assert memory.facade.record(older.id).superseded_by == newer.id


def test_text_that_only_the_ledger_still_quotes_is_erased(memory):
    note = memory.remember("The door code is walnut-9083")
    memory.context()
    with memory.parts.store.writing() as db:
        erasing.remove(db, [note.id], have_expired=True)
    memory.forget(matching="walnut-9083")
    assert files_holding(memory.home.path, "walnut-9083") == []


def test_what_is_hidden_is_erased_after_a_week(memory):
    regret(memory.session())
    memory.distill()
    memory.forget(1, 5, caller=memory.agent)
    memory.clock.ahead = 6 * 86_400
    memory.parts.forgetter.erase_long_hidden()
    assert traces(memory.home.path)
    memory.clock.ahead = 7 * 86_400 + 1
    memory.parts.forgetter.erase_long_hidden()
    assert traces(memory.home.path) == []


def test_a_person_reaches_what_is_hidden(memory):
    memory.forget(memory.remember(SECRET).id, caller=memory.agent)
    memory.forget(matching=SECRET)
    assert traces(memory.home.path) == []


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ({}, "what to forget"),
        ({"ids": [1, 9]}, "m9"),
        ({"session": "x"}, "session"),
        ({"matching": "k"}, "3"),
    ],
)
def test_a_mistake_forgets_nothing(memory, arguments, named):
    memory.remember("keep")
    with pytest.raises(BadInput, match=named):
        memory.forget(**arguments)
    assert memory.texts() == ["keep"]


def test_an_import_brings_back_nothing_made_from_what_was_forgotten(memory):
    memory.add(line := {"uid": "p", "kind": "prompt", "text": SECRET})
    memory.forget(1)
    memory.add(line, {"kind": "observation", "text": f"About {SECRET}", "sources": ["p"]})
    assert memory.records() == []


@pytest.mark.parametrize("text", ["Ship it to the walnut farm", "walnut-9083"])
def test_another_record_with_the_same_text_is_named(memory, text):
    memory.add({"text": text}, {"text": f"Re{text.upper()}s again"})
    assert "The same text is still in 1 other record: m2." in memory.forget(1).remains


def test_a_backup_that_is_a_link_is_scrubbed_where_it_lies(memory, tmp_path):
    memory.remember(SECRET)
    (tmp_path / "disk").mkdir()
    link = memory.facade.back_up(by_hand=True)
    link.symlink_to(link.rename(tmp_path / "disk" / "copy.db"))
    memory.forget(1)
    assert traces(tmp_path / "disk") == []
    assert link.is_symlink()


def test_a_project_goes_in_steps_whose_progress_shows(memory, monkeypatch):
    def delete(db, ids):
        seen.append(memory.facade.status()["erasing"])
        really_delete(db, ids)

    seen, really_delete = [], records.delete
    memory.remember("Newer", supersedes=[memory.remember("Older").id])
    memory.remember("Other")
    monkeypatch.setattr(erasing, "REMOVED_AT_ONCE", 1)
    monkeypatch.setattr(records, "delete", delete)
    memory.forget(project="shop")
    assert seen[0] == {"share": 0, "seconds_left": None}
    assert 0 < seen[1]["share"] < seen[2]["share"] < 1
    assert seen[2]["seconds_left"] > 0
    assert memory.facade.status()["erasing"] is None
    assert memory.records() == []


def test_a_text_with_a_blank_line_is_looked_for_whole(memory):
    text = "The door code\n\nis walnut9083"
    memory.remember(text)
    assert "still in" not in " ".join(memory.forget(matching=text).remains)
    (copy := memory.home.path / "copy.txt").write_text(text.upper())
    assert f"The same text is still in {copy}." in memory.forget(matching=text).remains
