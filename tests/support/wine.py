"""A user's Windows machine in a scratch folder, under Wine. `.ci/windows` sets that up."""

import ast
import json
import subprocess
from pathlib import Path, PureWindowsPath

from backtrail.base.files import write_object
from backtrail.base.home import Home
from tests.support.payloads import Session
from tests.support.sandbox import ROOT, HookOutput

# Commands start from inside, so that their pipes are those of Windows. It ends if one hangs.
RUNNER = """
import ast, os, subprocess, sys, threading
for line in sys.stdin.buffer:
    command, given, env, cwd = ast.literal_eval(line.decode())
    (deadline := threading.Timer(90, os._exit, [1])).start()
    done = subprocess.run(command, input=given, env=os.environ | env, cwd=cwd, capture_output=True)
    deadline.cancel()
    print((done.returncode, done.stdout, done.stderr), flush=True)
"""


def on_windows(path):
    return str(PureWindowsPath("Z:", path))


class Windows:
    def __init__(self, in_wine, folder):
        self._in_wine, self.folder = in_wine, folder
        self.home = Home(folder / "Zoë 数据").create()  # in no one code page
        write_object(self.home.settings, {"port": 0, "provider": "none", "vectors": False})
        self._env = {"PATH": "/usr/bin:/bin", "BACKTRAIL_HOME": on_windows(self.home.path)}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        command = [in_wine, "wine", "python.exe", "-c", RUNNER]
        self._runner = subprocess.Popen(command, env=self._env, cwd=folder, **pipes)
        self.launcher = "cmd", "/c", "call", on_windows(self.home.path / "bin" / "backtrail.cmd")
        self.repo = self.repository("shop")
        self.python("from backtrail.launch import release; release.plugin_folder(home)")

    def repository(self, name):
        """There is no git here, so this has only what a hook reads."""
        (self.folder / name / ".git").mkdir(parents=True)
        (self.folder / name / ".git" / "HEAD").write_text("ref: refs/heads/main\n")
        return self.folder / name

    def run(self, *command, input=b"", env=()):
        asked = repr((command, input, dict(env), on_windows(self.repo)))
        self._runner.stdin.write(asked.encode() + b"\n")
        self._runner.stdin.flush()
        answer = self._runner.stdout.readline()
        assert answer, f"{command} hung, or did not start"
        return subprocess.CompletedProcess(command, *ast.literal_eval(answer.decode()))

    def output(self, *command, **options):
        done = self.run(*command, **options)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode().replace("\r\n", "\n")

    def python(self, program, *arguments, **options):
        """With `home` at hand."""
        start = f"import sys; sys.path.insert(0, {on_windows(ROOT / 'worker')!r})\n"
        start += "from backtrail.base.home import Home; home = Home()\n"
        return self.output("python.exe", "-c", start + program, *arguments, **options)

    def cli(self, *arguments, **options):
        printed = self.output(*self.launcher, *arguments, **options)
        return json.loads(printed) if "--json" in arguments else printed

    def _command(self, entry):
        """As Claude Code runs one that has `args`."""
        root = on_windows(self.home.plugin)
        return [
            entry["command"],
            *(a.replace("${CLAUDE_PLUGIN_ROOT}", root) for a in entry["args"]),
        ]

    def hook_command(self, event):
        manifest = json.loads((self.home.plugin / "hooks" / "hooks.json").read_text())
        return self._command(manifest["hooks"][event][0]["hooks"][0])

    def mcp_command(self):
        manifest = json.loads((self.home.plugin / ".mcp.json").read_text())
        return self._command(manifest["mcpServers"]["memory"])

    def hook(self, payload, env):
        command = self.hook_command(payload["hook_event_name"])
        done = self.run(*command, input=json.dumps(payload, ensure_ascii=False).encode(), env=env)
        assert (done.returncode, done.stderr) == (0, b"")
        return HookOutput.parse(done.stdout)

    def session(self, folder=None, **env):
        session = Session(self.hook, Path(), **env)
        session.folder = PureWindowsPath(on_windows(folder or self.repo))
        session.env["CLAUDE_PROJECT_DIR"] = str(session.folder)
        return session

    def close(self):
        subprocess.run([self._in_wine, "wineserver", "--kill"], env=self._env)  # its own prefix's
        self._runner.communicate()
