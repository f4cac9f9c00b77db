"""A session that writes its transcript and fires its hooks, as Claude Code does."""

import json
import uuid
from datetime import UTC, datetime

DECLINED = "The user doesn't want to proceed with this tool use. The tool use was rejected."


class Client:
    """Without `has_hooks`, it is a session from before Backtrail was installed."""

    def __init__(self, memory, folder=None, has_hooks=True):
        self.memory, self.has_hooks = memory, has_hooks
        self.session = memory.session(folder)
        self.path = memory.home.path.parent / "transcripts" / f"{self.session.id}.jsonl"
        self.path.parent.mkdir(exist_ok=True)
        self.turn = self.last_row = None
        self.unwritten = None  # a list, while the file lags

    def hook(self, event, **fields):
        self.memory.clock.ahead += 5
        if self.has_hooks:
            self.session.send(event, prompt_id=self.turn, transcript_path=str(self.path), **fields)

    def row(self, kind, content=None, /, **fields):
        self.memory.clock.ahead += 0.1
        row = {
            "type": kind,
            "timestamp": datetime.fromtimestamp(self.memory.clock.now(), UTC).isoformat(),
            "sessionId": self.session.id,
        }
        if content is not None:
            row |= {"parentUuid": self.last_row, "uuid": str(uuid.uuid4())}
            row |= {"cwd": str(self.session.folder), "promptId": self.turn}
            row["message"], self.last_row = {"id": row["uuid"], "content": content}, row["uuid"]
        line = json.dumps(row | fields) + "\n"
        if self.unwritten is None:
            with self.path.open("a") as file:
                file.write(line)
        else:
            self.unwritten.append(line)

    def catch_up(self):
        with self.path.open("a") as file:
            file.writelines(self.unwritten)
        self.unwritten = None

    def prompt(self, text, **marks):
        self.turn = str(uuid.uuid4())
        self.hook("UserPromptSubmit", prompt=text)
        self.row("user", text, **marks)

    def say(self, text):
        self.row("assistant", [{"type": "text", "text": text}])

    def reply(self, text):
        self.say(text)
        self.hook("Stop", last_assistant_message=text)

    def use(self, name, given):
        call = uuid.uuid4().hex
        self.row("assistant", [{"type": "tool_use", "id": call, "name": name, "input": given}])
        return call

    def tool(self, name, given, response):
        call = self.use(name, given)
        self.hook(
            "PostToolUse",
            tool_name=name,
            tool_input=given,
            tool_use_id=call,
            tool_response=response,
        )
        self.row("user", [{"type": "tool_result", "tool_use_id": call}], toolUseResult=response)

    def bash(self, command, output="done"):
        self.tool("Bash", {"command": command}, {"stdout": output})

    def decline(self, name, given, reason="", **marks):
        said = f" To tell you how to proceed, the user said:\n{reason}" if reason else ""
        result = {"type": "tool_result", "tool_use_id": self.use(name, given), "is_error": True}
        self.row("user", [result | {"content": DECLINED + said}], **marks)

    def queue(self, text):
        """As older clients do it: with no hook, and no row but these."""
        self.row("queue-operation", operation="enqueue", content=text)
        self.row("queue-operation", operation="remove")

    def compact(self, summary):
        self.hook("PostCompact", compact_summary=summary)
        self.row("user", f"Summary:\n{summary}", isCompactSummary=True)

    def rows_again(self, **fields):
        """Old rows keep their uuid and their time, and get the id of the latest prompt."""
        rows = (json.loads(line) | fields for line in self.path.read_text().splitlines())
        return "".join(json.dumps(row) + "\n" for row in rows)

    def fork(self, prompt):
        fork = Client(self.memory, self.session.folder, self.has_hooks)
        fork.hook("SessionStart", source="fork")
        fork.turn, fork.last_row = str(uuid.uuid4()), self.last_row
        fork.path.write_text(self.rows_again(sessionId=fork.session.id, promptId=fork.turn))
        fork.hook("UserPromptSubmit", prompt=prompt)
        fork.row("user", prompt)
        return fork

    def end(self):
        self.hook("SessionEnd", reason="other")


def verbatim(memory):
    """What live capture and an import must agree on."""
    records = sorted(memory.records("prompt", "reply", "tool"), key=lambda record: record.uid)
    return [
        (r.uid, r.kind, r.role, r.origin, r.title, r.text, r.failed, r.call and r.call.outcome)
        for r in records
    ]
