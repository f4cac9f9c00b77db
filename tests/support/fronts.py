"""A `Sandbox` in this process: the real commands and routes, before a facade with no threads."""

import io
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from contextlib import chdir
from unittest.mock import patch

import uvicorn

from backtrail import cli
from backtrail.app import create_app
from backtrail.launch import client, starter
from backtrail.memory.facade import Memory
from backtrail.server import daemon
from backtrail.server.api.guard import Access, LongQueryProtocol, Traffic
from backtrail.settings import SettingsFile
from tests.support.clock import MovableClock
from tests.support.memory import empty_store
from tests.support.payloads import Session
from tests.support.sandbox import HookOutput, Sandbox


class Fronts(Sandbox):
    """A thread stands for the worker's process. Only `flush` does the background's work."""

    def __init__(self, folder, cache):
        self._umask = os.umask(0o077)  # as the worker and the commands set it
        super().__init__(folder, cache)
        self.home.database.write_bytes(empty_store())
        self.clock, self.facade = MovableClock(), None

    def start(self):
        if not self.facade:
            self.facade = memory = Memory(self.home, SettingsFile(self.home), self.clock)
            memory.background.flush = self._flush
            listener = daemon.listen(memory.settings.current.port)
            memory.port = listener.getsockname()[1]
            app = create_app(memory, Access(self.home), Traffic())
            options = {"ws": "none", "lifespan": "off", "log_config": None, "proxy_headers": False}
            self._server = uvicorn.Server(uvicorn.Config(app, http=LongQueryProtocol, **options))
            self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
            self._thread.start()
            self._notice = daemon.AddressFile(self.home)
            self._notice.post(memory.port, memory.version)
        self.facade.background.tick()
        return self.home.worker()

    def stop(self):
        if not self.facade:
            return False
        self.facade.background.tick()
        self._notice.withdraw()
        while not self._server.started:
            time.sleep(0.01)
        self._server.should_exit = True
        self._thread.join()
        self.facade.shut_down()
        self.facade.close()
        self.facade = None
        return True

    def close(self):
        self.stop()
        os.umask(self._umask)

    def request(self, *arguments, **options):
        self.start()
        return super().request(*arguments, **options)

    def hook(self, payload, env=()):
        self.start()
        fields = {"id": uuid.uuid4().hex, "at": self.clock.now(), **dict(env)}
        envelope = "".join(f"{name}={value}\0" for name, value in fields.items())
        return HookOutput.parse(
            self.facade.answer_hook(f"{envelope}\0{json.dumps(payload)}".encode())
        )

    def real_session(self, **env):
        """Through the hooks of `root`, as processes."""
        self.start()
        return Session(super().hook, self.repo, **env)

    def run(self, *arguments, cwd=None, env=(), input=""):
        stdin, stdout, stderr = (
            io.TextIOWrapper(io.BytesIO(b)) for b in (input.encode(), b"", b"")
        )
        argv, status = ["backtrail", *map(str, arguments)], 0
        with (
            chdir(cwd or self.repo),
            patch.dict(os.environ, {**self.env, **dict(env)}, clear=True),
            patch.object(starter, "ensure_worker", lambda home: self.start()),
            patch.object(client, "stop_worker", lambda home: self.stop()),
            patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr),
        ):
            try:
                cli.main()
            except SystemExit as ending:
                status = ending.code or 0
        if isinstance(status, str):
            print(status, file=stderr)
            status = 1
        return subprocess.CompletedProcess(argv, status, _written(stdout), _written(stderr))

    def _flush(self, seconds, retry):
        parts = self.facade.parts
        parts.distiller.hurry(failed_too=retry)
        self.facade.background.distill_now()
        parts.upkeep.hurry()
        while parts.upkeep.step():
            pass
        self.facade.background.index_now()


def _written(stream):
    stream.seek(0)
    return stream.read()
