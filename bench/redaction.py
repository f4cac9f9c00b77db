"""What redaction hides and costs: `scripts/python -m bench.redaction [--show] [FOLDER]...`.

With folders of Claude Code's transcripts, or clones that keep theirs on a branch, it counts the
records in which something is hidden.
`--show` prints each place, for you to judge. With no folder, it times hostile input.
"""

import argparse
import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from backtrail.base.place import Place
from backtrail.hosts.conversion import to_event
from backtrail.hosts.moments import Narration, Prompt, Reply
from backtrail.hosts.registry import DEFAULT
from backtrail.privacy.redact import redact
from backtrail.privacy.values import REDACTED
from bench.harness import report, seconds
from bench.replay import corpus

HOSTILE = [
    *("a", "1", " ", "\n", "\x1b[", "<private ", "<private>", "-----BEGIN RSA PRIVATE KEY"),
    *("://a:", "eyJ", "sk-", ":a@tcp", "bearer ", "Authorization: A ", "auth(a,", "key"),
    *("password=", 'token="', "token=a&", "token=(", "${A_TOKEN:-", "A_KEY=", "password: |\n"),
    *("password ", "password is ", "a as the password ", "name: password\n", "password>"),
    *("a,password\n", "a|password|1\n", "kind: Secret\ndata:\n", 'kind: Secret "data":{'),
    *("curl ", "curl -u ", "mysql ", "htpasswd -b ", "secrets set ", "echo a|", "<<< "),
    *("(password) values (", "A  PASSWORD\n"),
    *("A_KEY=val=", "key=", "name: key value: ", "passwd <<< ", "pw ", "key,"),
    *("пароль ", "密码", "密码是a ", "senha=", "senha_", "token ist ", "Passwort: |\n"),
    *("https://a/secret/", "https://a/?a=1", "/secret/a1", "https://a/#", "https://a/reset/A1."),
    *('PRIVATE KEY-----"', "MIIEvQIBAD", '"MIIEvQIBADANBgkqhkiG9w0B"+', f'key="{"aB" * 16}" '),
]


def time_to_redact(text: str) -> float:
    """Each try has a text of its own, since `redact` remembers its latest answers."""
    return min(seconds(partial(redact, text + " " * number)) for number in range(2))


def hostile() -> None:
    growth = {}
    for piece in HOSTILE:
        small, large = (time_to_redact(piece * (size // len(piece))) for size in (20_000, 200_000))
        growth[piece] = large / small, large
    steepest = max(growth, key=lambda piece: growth[piece][0])
    slowest = max(growth, key=lambda piece: growth[piece][1])
    report(f"Ten times the input, of {len(HOSTILE)} kinds", f"at most {growth[steepest][0]:.0f}x")
    report(f"  the slowest 200 KB, of {slowest!r}", f"{growth[slowest][1]:.2f} s")


def rows(path: Path) -> Iterator[dict[str, Any]]:
    for line in path.read_text(errors="replace").split("\n"):
        with contextlib.suppress(ValueError):
            yield json.loads(line)


def transcripts(folder: Path) -> Iterator[Iterable[dict[str, Any]]]:
    if corpus.ref_of(folder, corpus.BRANCH):
        return (session.rows for session in corpus.sessions(folder, "all"))
    return map(rows, sorted(folder.rglob("*.jsonl")))


def records(folder: Path) -> Iterator[str]:
    """The text of each prompt, reply and tool call, as it is stored."""
    place = Place(str(folder), str(folder))
    for transcript in transcripts(folder):
        for moment in DEFAULT.history.reader({}).read_all(transcript):
            if isinstance(moment.what, Prompt | Narration | Reply):
                yield redact(moment.what.text)
            elif moment.call_id and (entry := to_event(DEFAULT, moment, place).entry):
                yield redact(entry.text)


def count(folder: Path, show: bool) -> None:
    texts = list(records(folder))
    touched = [text for text in texts if REDACTED in text]
    report(f"Records with something hidden, in {folder.name}", f"{len(touched)} of {len(texts):,}")
    report("  changed by a further pass", sum(redact(text) != text for text in texts))
    if show:
        for text in touched:
            print(repr(text[:100]), re.findall(rf".{{0,60}}{re.escape(REDACTED)}.{{0,30}}", text))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    for given in arguments.folders:
        count(given, arguments.show)
    if not arguments.folders:
        hostile()
