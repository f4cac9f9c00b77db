"""Hook payloads in the shapes that Claude Code sends."""

import json
import subprocess
import uuid
from pathlib import Path

SAMPLES = Path(__file__).parents[1] / "samples" / "claude-code"


def sample(name):
    return json.loads((SAMPLES / f"{name}.json").read_text())


class Session:
    """Plays one session. `deliver(payload, env)` is a real hook, or the worker's intake."""

    def __init__(self, deliver, folder, **env):
        self.id, self.folder, self._deliver = str(uuid.uuid4()), Path(folder), deliver
        self.env = {"CLAUDE_PROJECT_DIR": str(folder), "CLAUDE_CODE_ENTRYPOINT": "cli", **env}
        self._prompt_id = None

    def payload(self, event, **fields):
        common = {"session_id": self.id, "cwd": str(self.folder), "prompt_id": self._prompt_id}
        return {**common, "hook_event_name": event, **fields}

    def send(self, event, **fields):
        return self._deliver(self.payload(event, **fields), self.env)

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, text):
        self._prompt_id = str(uuid.uuid4())
        return self.send("UserPromptSubmit", prompt=text)

    def tool(self, name, given, response=None, error=None, **fields):
        fields |= {"tool_name": name, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        if error:
            return self.send("PostToolUseFailure", error=error, **fields)
        return self.send("PostToolUse", tool_response=response, **fields)

    def before(self, name, **given):
        return self.send("PreToolUse", tool_name=name, tool_input=given)

    def bash(self, command, output="", fails=False, **fields):
        error = f"Exit code 1\n{output}" if fails else None
        return self.tool("Bash", {"command": command}, {"stdout": output}, error, **fields)

    def edit(self, path, old="old", new="new"):
        given = {"file_path": str(self.folder / path), "old_string": old, "new_string": new}
        return self.tool("Edit", given)

    def reply(self, text):
        return self.send("Stop", last_assistant_message=text)

    def end(self, reason="prompt_input_exit"):
        return self.send("SessionEnd", reason=reason)

    def turn(self, prompt="Fix the cart total", reply="The total now counts quantity."):
        """A failing test, an edit and a passing test."""
        self.prompt(prompt)
        self.bash("pytest", "E  AssertionError: 3 != 6", fails=True)
        self.edit("cart.py", "i.price", "i.price * i.qty")
        self.bash("pytest", "1 passed")
        self.reply(reply)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"}
    settings = ["-c", "protocol.file.allow=always", "-c", "maintenance.auto=false"]
    command = ["git", *identity, *settings, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True, text=True)
    return done.stdout.strip()


def repository(folder):
    """A new one, with a first commit that no other has."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", uuid.uuid4().hex)
    return folder
