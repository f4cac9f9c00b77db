"""Is the work right at the first try? `scripts/python -m bench.decisions --help` runs sde-bench."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from backtrail.base.uids import stable_uid
from backtrail.events.event import Envelope
from backtrail.llm.request import Request
from backtrail.memory.facade import Memory
from backtrail.model import estimate_tokens
from backtrail.repo.scope import Caller
from bench.harness import report
from bench.replay.answers import RecordedAnswers
from bench.replay.playing import WITH_A_MODEL, open_memory

START, HOUR = 1_780_000_000, 3600
LONGEST_MODULE = 12_000

FIXING = """\
You are a coding agent. Fix the reported bug. Answer with Python code and nothing else. It will be
appended to the module, so define anew whatever has to change."""


@dataclass
class Task:
    folder: Path
    facts: dict[str, Any]

    @property
    def chats(self) -> list[list[dict[str, str]]]:
        given = self.facts["conversations"]
        return given if isinstance(given[0], list) else [given]

    def test(self, name: str) -> str:
        return (self.folder / self.facts[f"{name}_test_file"]).read_text()


class Developer:
    """Sends hooks whose ids are the same in every run, so that a model's answers can be kept."""

    def __init__(self, memory: Memory, repository: Path) -> None:
        self._memory, self._repository = memory, repository
        memory.clock.at = START

    def chat(self, messages: list[dict[str, str]]) -> None:
        session = stable_uid(messages)
        self._send(session, "SessionStart", source="startup")
        for number, message in enumerate(messages):
            turn = f"{session}-{number // 2}"
            if message["role"] == "user":
                self._send(session, "UserPromptSubmit", prompt=message["text"], prompt_id=turn)
            else:
                self._send(session, "Stop", last_assistant_message=message["text"], prompt_id=turn)
        self._send(session, "SessionEnd", reason="prompt_input_exit")
        self._memory.clock.at += HOUR
        self._memory.background.distill_now()

    def chats_to_learn_from(self, chats: list[list[dict[str, str]]]) -> None:
        """The model reads these in bulk, which takes a tenth of the requests."""
        self._memory.settings.change({"provider": "none"})
        for chat in chats:
            self.chat(chat)
        self._memory.settings.change(WITH_A_MODEL)
        self._memory.knowledge.learn(Caller(is_agent=False), None)
        self._memory.background.distill_now()

    def told_at(self, task: Task) -> str:
        session, path = uuid.uuid4().hex, self._repository / task.facts["module"]
        read = {"tool_name": "Read", "tool_input": {"file_path": str(path)}, "tool_use_id": session}
        told = [
            self._send(session, "SessionStart", source="startup"),
            self._send(session, "UserPromptSubmit", prompt=task.facts["bug_report"]),
            self._send(session, "PostToolUse", **read),
        ]
        self._send(session, "SessionEnd", reason="clear")
        return "\n".join(filter(None, told))

    def _send(self, session: str, event: str, **fields: object) -> str:
        self._memory.clock.at += 20
        env = {"CLAUDE_PROJECT_DIR": str(self._repository), "CLAUDE_CODE_ENTRYPOINT": "cli"}
        payload = {"session_id": session, "cwd": str(self._repository), "hook_event_name": event}
        envelope = Envelope(uuid.uuid4().hex, self._memory.clock.at, env)
        return self._memory.answer(envelope, payload | fields).context


def main(
    dataset: Annotated[Path, Argument(help="A checkout of vectorize-io/sde-bench.")],
    boltons: Annotated[Path, Argument(help="A clone of mahmoud/boltons.")],
    out: Path,
    half: Annotated[Literal["tuning", "other"], Option()],
    answers: Annotated[Path, Option(help="For the model that keeps the memory.")],
    fixes: Annotated[Path, Option(help="For another model, which writes the fixes.")],
    vectors: bool = False,
) -> None:
    """Play the chats into the new folder OUT, and then put each bug report to a fresh model."""
    every = [Task(p.parent, json.loads(p.read_text())) for p in dataset.glob("*/tasks/*/task.json")]
    every = [task for task in every if task.facts["source"] != "history"]
    # Two tasks that share a module are neighbours in this order, and so in different halves.
    tasks = sorted(every, key=lambda task: task.facts["task_id"])[half == "other" :: 2]
    repository = _build(tasks, boltons.resolve(), out.resolve())
    decoys = json.loads((dataset / "gen" / "decoy_conversations.json").read_text())
    decoys = [decoy["turns"] for decoy in decoys]
    memory = open_memory(out / "data", vectors, RecordedAnswers(answers, ["lessons"]))
    try:
        developer = Developer(memory, repository)
        developer.chats_to_learn_from(decoys[::2])
        for task in tasks:
            developer.chat(task.chats[0])
        developer.chats_to_learn_from(decoys[1::2])
        for chat in (chat for task in tasks for chat in task.chats[1:]):
            developer.chat(chat)
        if vectors:
            memory.background.index_now()
        memory.settings.change({"provider": "none"})
        told = [developer.told_at(task) for task in tasks]
    finally:
        memory.shut_down()
    (out / "told.json").write_text(json.dumps(told, indent=1))
    report("Tokens told, with the briefing", sum(map(estimate_tokens, told)) // len(tasks))
    fixer = RecordedAnswers(fixes, [])
    requests = [_request(task, repository, text) for task, text in zip(tasks, told, strict=True)]
    for request in requests:
        fixer.put(request)
    passed = {
        task.facts["task_id"]: _passes(task, fixer(request, None, None).text, repository)
        for task, request in zip(tasks, requests, strict=True)
    }
    (out / "passed.json").write_text(json.dumps(passed, indent=1))
    amended = [has_passed for name, has_passed in passed.items() if "amended" in name]
    report("Right at the first try", f"{sum(passed.values())} of {len(passed)}", "80%")
    report("Of those that were amended", f"{sum(amended)} of {len(amended)}")


def _build(tasks: list[Task], boltons: Path, out: Path) -> Path:
    """Return one repository that has the modules of all the tasks."""
    repository, env = out / "boltons", os.environ | {"SDEBENCH_BOLTONS_HOST": str(boltons)}
    for task in tasks:
        built = out / "built" if repository.exists() else repository
        script = task.folder.parents[1] / task.facts["build"]
        subprocess.run([sys.executable, script, built], env=env, check=True, capture_output=True)
        package = Path(task.facts["module"]).parts[0]
        if not (repository / package).exists():
            shutil.copytree(built / package, repository / package)
        elif built != repository:
            shutil.copy(built / task.facts["module"], repository / task.facts["module"])
    return repository


def _request(task: Task, repository: Path, told: str) -> Request:
    source = (repository / task.facts["module"]).read_text()
    if len(source) > LONGEST_MODULE:
        parts = (ast.get_source_segment(source, node) or "" for node in ast.parse(source).body)
        source = "\n\n".join(part for part in parts if task.facts["function"] in part[:2000])
    told = re.sub(r"\bm\d+\b", "m", told)  # Ids differ from one run to the next.
    text = (
        f"{told}\n\nBug report: {task.facts['bug_report']}\n\n{task.facts['module']}:\n{source}"
        f"\n\ntests/test_regression.py:\n{task.test('regression')}"
    )
    return Request("fix", 1, (text,), FIXING, text)


def _passes(task: Task, fix: str, repository: Path) -> bool:
    module = repository / task.facts["module"]
    before, tests = (
        module.read_text(),
        [repository / f"test_{n}.py" for n in ("regression", "hidden")],
    )
    for path, name in zip(tests, ("regression", "hidden"), strict=True):
        path.write_text(task.test(name))
    module.write_text(f"{before}\n\n{re.sub(r'(?m)^```.*', '', fix)}\n")
    command = [sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests]
    done = subprocess.run(command, cwd=repository, capture_output=True, timeout=120)
    module.write_text(before)
    return done.returncode == 0


if __name__ == "__main__":
    typer.run(main)
