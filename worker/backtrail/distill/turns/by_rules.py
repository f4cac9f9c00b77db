"""Summarises a turn without a model: its request, files and commits, and how its reply begins."""

from backtrail import activity
from backtrail.base.prose import gist
from backtrail.base.text import count, head, headline
from backtrail.distill.turns.batches import Work
from backtrail.model import Summary
from backtrail.search.small_talk import telling_words

MOST_FILES_NAMED = 6
# A thread quotes only the start of a summary's reply, and must have room for the last one too.
FIRST_REPLY_LIMIT = 160


def summarize(work: Work) -> Summary:
    """The summary is empty for a turn such as "thanks"."""
    typed = work.prompt.quotable if work.prompt else ""
    changed, tasks = activity.changed_paths(work.turn), activity.open_tasks(work.turn)
    commits = [commit.subject for commit in map(activity.commit_in, work.turn) if commit]
    said = [gist(one.text, FIRST_REPLY_LIMIT) for one in work.replies[:-1]]
    reply = " … ".join([*said, *(gist(one.text) for one in work.replies[-1:])])
    if not (changed or commits or tasks or telling_words(typed) or telling_words(reply) > 2):
        return Summary()
    done = [f"Committed: {subject.rstrip('.')}." for subject in commits]
    if changed:
        others = len(changed) - MOST_FILES_NAMED
        more = f" and {count(others, 'other')}" if others > 0 else ""
        done.insert(0, f"Changed {', '.join(changed[:MOST_FILES_NAMED])}{more}.")
    return Summary(
        request=headline(typed, 300),
        completed=" ".join(done),
        next_steps=head("; ".join(tasks), 500),
        reply=reply,
    )


def title_of(work: Work, summary: Summary) -> str:
    """A request such as "yes" names nothing, so the turn's plan, commit or outcome does."""
    plans = [r.title for r in work.turn if r.kind != "tool" and r.title.startswith("Plan (")]
    commits = [f"Committed: {c.subject}" for c in map(activity.commit_in, work.turn) if c]
    request = summary.request if telling_words(summary.request) > 1 else ""
    titles = (request, *plans[-1:], *commits[-1:], summary.reply, summary.completed)
    return headline(next(filter(None, (*titles, summary.learned, summary.to_text())), ""))
