"""A user's machine in a scratch folder: the real hooks, launcher and worker, and nothing else."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

from backtrail.base.files import write_object
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.launch import client, environment
from tests.support.payloads import Session, repository

ROOT = Path(__file__).parents[2]
MANIFEST = json.loads((ROOT / "hooks" / "hooks.json").read_text())["hooks"]
# The folder of a real interpreter, and not of a shim that needs the user's HOME.
PATH = f"{Path(sys.executable).resolve().parent}:/usr/local/bin:/usr/bin:/bin"


def ready_cache(folder):
    """A cache whose environment is the one that runs the tests."""
    link = environment.folder(ROOT, folder)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(sys.prefix)
    return folder


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.03)
    return result


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def files_holding(folder, text):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return [path.name for path in files if text.lower().encode() in path.read_bytes().lower()]


@dataclass
class HookOutput:
    line: str  # for the user
    context: str  # for the model
    raw: dict

    @staticmethod
    def parse(printed):
        raw = json.loads(printed or "{}")
        assert raw.keys() <= {"systemMessage", "hookSpecificOutput"}
        specific = raw.get("hookSpecificOutput", {})
        denial = {"permissionDecision", "permissionDecisionReason"}
        assert specific.keys() <= {"hookEventName", "additionalContext", *denial}
        assert specific.get("permissionDecision", "deny") == "deny"
        return HookOutput(raw.get("systemMessage", ""), specific.get("additionalContext", ""), raw)


class Sandbox:
    def __init__(self, folder, cache):
        self.folder, self.root = folder, ROOT
        self.user_home = folder / "home"
        self.user_home.mkdir(parents=True)
        self.home = Home(self.user_home / ".backtrail").create()
        self.repo = repository(folder / "shop")
        self.env = {"HOME": str(self.user_home), "PATH": PATH, "BACKTRAIL_CACHE": str(cache)}
        self.configure(port=0, provider="none", vectors=False)

    def configure(self, **settings):
        saved = json.loads(self.home.settings.read_text()) if self.home.settings.exists() else {}
        write_object(self.home.settings, saved | settings)

    def session(self, folder=None, **env):
        return Session(self.hook, folder or self.repo, **env)

    def hook_process(self, event, env=(), **options):
        """The exact command of the manifest."""
        env = {**self.env, "CLAUDE_PLUGIN_ROOT": str(self.root), **dict(env)}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["/bin/sh", "-c", MANIFEST[event][0]["hooks"][0]["command"]]
        return subprocess.Popen(command, env=env, cwd=self.folder, **pipes, **options)

    def hook(self, payload, env=(), event=None):
        """Every hook of every test must exit 0, and print nothing or one JSON object."""
        process = self.hook_process(event or payload["hook_event_name"], env)
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        out, errors = process.communicate(data, timeout=60)
        assert (process.returncode, errors) == (0, b"")
        return HookOutput.parse(out)

    def run(self, *arguments, cwd=None, env=(), input=""):
        command = [self.root / "bin" / "backtrail", *map(str, arguments)]
        env = {**self.env, **dict(env)}
        return subprocess.run(
            command, cwd=cwd or self.repo, env=env, input=input, capture_output=True, text=True
        )

    def cli(self, *arguments, **options):
        done = self.run(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    def start(self):
        self.cli("start")
        return self.home.worker()

    @property
    def url(self):
        return f"http://127.0.0.1:{self.home.worker().port}"

    def request(self, method, path, headers=(), **options):
        headers = {"Authorization": f"Bearer {self.home.worker().token}", **dict(headers)}
        url = self.url + path
        return httpx.request(
            method, url, headers=headers, trust_env=False, verify=False, timeout=60, **options
        )

    def get(self, path, **params):
        response = self.request("GET", path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def titles(self, **params):
        found = self.get("/api/search", **{"orderBy": "date_asc", "limit": 1000, **params})
        return [result["title"] for result in found["results"]]

    def hold_start(self):
        """While this is held no worker starts, so that events stay in the spool."""
        return locked(self.home.starting)

    def close(self):
        if self.home.path.exists():
            self.home.create().uninstalled.touch()
            with self.hold_start():
                client.stop_worker(self.home)


def add_lines(box, lines):
    path = box.folder / "lines.jsonl"
    path.write_text("\n".join(json.dumps({"project": "shop", **line}) for line in lines))
    assert box.cli("import", path, "--json")["errors"] == []


def download_settings():
    """How this machine reaches its package index and model hub."""
    prefixes = ("PIP_", "UV_", "HF_", "SSL_CERT_", "REQUESTS_CA_")
    return {n: v for n, v in os.environ.items() if n.startswith(prefixes) or "proxy" in n.lower()}


def plugin_copy(box, version):
    ignored = shutil.ignore_patterns(".git", "tests", ".*_cache", ".venv")
    root = shutil.copytree(ROOT, box.folder / version, ignore=ignored)
    manifest = root / ".claude-plugin" / "plugin.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": version}))
    return root
