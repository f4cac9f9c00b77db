"""Records as text for a model. Stored text is escaped, so that it cannot pass for its frame."""

import re
from dataclasses import replace

from backtrail import triggers
from backtrail.base.text import count, head, headline
from backtrail.model import Heading, Lesson, Record, Thread

# Bytes, which follow a title's cost in tokens more closely than characters do.
TITLE_BYTES = 100
_DAY = "%Y-%m-%d"

# Paths, hashes and punctuation take more tokens than their bytes suggest.
_FIRST_TOKENS = re.compile(r"^((?> ?(?:[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|\d{1,2}|\S)){32})..+")
# Our own wrapper, and the one that Claude Code puts around it.
_FRAME_TAG = re.compile(r"<(?=\s*/?\s*(?:backtrail-|system-reminder))", re.I)
_HEADER = re.compile(r"(?m)^(?=## m\d)")


def index_line(heading: Heading, when: str = _DAY, with_project: bool = False) -> str:
    project = f"[{one_line(heading.project or 'all', 30)}]" if with_project else ""
    title = _FIRST_TOKENS.sub(
        r"\1…", one_line(f"{project} {warnings(heading)}{heading.title}", TITLE_BYTES)
    )
    moment = heading.happened if when == _DAY else heading.created_at
    date = "" if heading.kind == "digest" else moment.strftime(when)
    parts = [heading.citation, date, f"{heading.label}:", title, f"~{heading.tokens}"]
    return " ".join(filter(None, parts))


def lesson_line(record: Record, most_bytes: int = 500) -> str:
    """Return a lesson or a note. One that rests on little comes with the user's own words."""
    lesson, sessions = record.lesson or Lesson(), record.sessions or 0
    said = record.text if record.repeats_title else f"{record.title.rstrip('.')}: {record.text}"
    is_quoted = bool(lesson.quote) and lesson.quote == record.text and not lesson.file
    if is_quoted:
        said = f'The user said on {_day_quoted(record)}: "{said}"'
    needs_quote = sessions == 1 or lesson.is_stated or bool(record.conflicts_with)
    remarks = [
        sessions > 1 and f"{sessions} sessions",
        record.kind == "note" and f"{record.happened:%Y-%m-%d}",
        lesson.file,
        record.kind == "note" and record.when and record.origin != "user" and "noted by an agent",
        needs_quote and not is_quoted and quotation(record, 110),
        *(f"conflicts with m{other}" for other in record.conflicts_with),
    ]
    remark = ", ".join(map(str, filter(None, remarks)))
    said = one_line(f"{said} {lesson.reason}", most_bytes)
    return f"{record.citation} {warnings(record)}{said}" + (f" ({remark})" if remark else "")


def reminder_line(record: Record, was_briefed: bool) -> str:
    """Return a lesson briefly, since a session may get many. The briefing has it whole."""
    lesson = record.lesson or Lesson()
    if record.kind == "note" or record.conflicts_with:
        return lesson_line(record, 1200)
    remark = lesson.file or ("said once" if record.standing == "tentative" else "")
    first, *others = re.split(r"(?<=[.。])\s(?=[A-Z])", record.text)
    said = f"{first} …" if was_briefed and others else record.text
    return f"{record.citation} {one_line(said, 1200)}" + (f" ({remark})" if remark else "")


def whole_line(record: Record) -> str:
    """Return a decision or a note with nothing cut."""
    said = one_line(record.content, 4 * len(record.content))
    remarks = [f"conflicts with m{other}" for other in record.conflicts_with]
    remark = ", ".join(filter(None, [quotation(record, 110), *remarks]))
    line = f"{record.citation} {record.happened:%Y-%m-%d} {record.label}: {warnings(record)}{said}"
    return f"{line} ({remark})" if remark else line


def quotation(record: Record, most_bytes: int) -> str:
    if not record.lesson or not record.lesson.quote:
        return ""
    where = (
        f"{record.lesson.file} says"
        if record.lesson.file
        else f"the user said on {_day_quoted(record)}"
    )
    return f'{where}: "{one_line(record.lesson.quote, most_bytes)}"'


def _day_quoted(record: Record) -> str:
    quoted_at = record.lesson and record.lesson.quoted_at
    return f"{replace(record, at=quoted_at or record.at).created_at:{_DAY}}"


def thread_line(thread: Record) -> str:
    fields = thread.thread or Thread()
    left = Thread(
        open=fields.open,
        left_earlier=fields.left_earlier,
        the_user_then_said=fields.left_earlier and fields.the_user_then_said,
    )
    parts = [f"{label}: {one_line(text, 250)}" for label, text in left.labelled().items()]
    start = f"{thread.citation} {thread.created_at:%Y-%m-%d} {one_line(thread.title, 110)}"
    return " ".join([start, *(parts if thread.standing == "open" else ())])


def warnings(heading: Heading) -> str:
    """Return the marks, such as "[unreviewed] ", that stand before a record's text."""
    replaced = heading.superseded_by and f"replaced by m{heading.superseded_by}"
    found = [
        heading.author and f"by {one_line(heading.author, 30)}",
        one_line(heading.freshness.warning, 50),
        not heading.approved and "unreviewed",
        heading.standing in ("tentative", "rejected", "retired") and heading.standing,
        replaced,
    ]
    return "".join(f"[{warning}] " for warning in found if warning)


def one_line(text: str, most_bytes: int) -> str:
    line = _FRAME_TAG.sub("&lt;", headline(text, most_bytes))
    while len(line.encode()) > most_bytes + len("…".encode()):
        line = head(line, min(len(line) - 1, len(line) * most_bytes // len(line.encode()) + 1))
    return line


def whole_record(
    record: Record, children: list[Heading], most_characters: int | None = None, start: int = 0
) -> str:
    about = [
        record.label,
        record.created_at.strftime("%Y-%m-%d %H:%M"),
        one_line(record.project or "all projects", 80),
        record.branch and f"branch {one_line(record.branch, 80)}",
        record.session and f"session {one_line(record.session, 80)}",
        record.author and f"shared by {one_line(record.author, 63)}",
        record.origin == "user" and not record.author and "from the user",
        record.origin == "outside" and "holds text from outside",
        record.subagent and "by a subagent",
        record.superseded_by and f"replaced by m{record.superseded_by}",
        record.pinned and "pinned",
        record.standing,
        record.sessions and count(record.sessions, "session"),
        record.happened_at and f"happened {record.happened:%Y-%m-%d}",
        not record.approved and "not reviewed by the user",
        _freshness(record),
    ]
    content = replace(record, facts=[]).content if children else record.content
    lines = [
        "(failed)" if record.failed else "",
        f"(From character {start} of {len(content)}.)" if start else "",
        content[start:],
        *map(index_line, children),
        quotation(record, 400).replace("the user", "The user", 1),
        _when(record),
        _listed("Replaces", _ranges(record.replaces)),
        _listed("Concepts", record.concepts),
        _listed("Files", record.paths if record.kind != "tool" else []),
        _listed("Sources", [] if children else _ranges(record.sources)),
        _listed("Conflicts with" if record.conflicts_with else "Links to", _ranges(record.links)),
        _listed("Linked from", _ranges(record.linked_from)),
    ]
    body = "\n".join(filter(None, lines))
    body = _HEADER.sub(r"\\", _FRAME_TAG.sub("&lt;", head(body, most_characters or len(body))))
    return f"## {record.citation} · {' · '.join(map(str, filter(None, about)))}\n{body}"


def _when(record: Record) -> str:
    verb = "enforced" if record.is_enforced else "told"
    return f"It is {verb} {triggers.describe(record.when)}." if record.when else ""


def _freshness(record: Record) -> str:
    state, why = record.freshness.state, one_line(record.freshness.why, 160)
    if why and record.files:
        return f"{state}: {why}"
    return "current" if state == "current" else ""


def _listed(label: str, names: list[str]) -> str:
    return f"{label}: {', '.join(names)}" if names else ""


def _ranges(ids: list[int]) -> list[str]:
    """A record may cite a whole batch; long runs of ids are given by their ends."""
    runs: list[list[int]] = []
    for record_id in sorted(ids):
        if not runs or runs[-1][-1] != record_id - 1:
            runs.append([])
        runs[-1].append(record_id)
    spelled = (
        [f"m{run[0]} to m{run[-1]}"] if len(run) > 8 else [f"m{n}" for n in run] for run in runs
    )
    return [name for names in spelled for name in names]
