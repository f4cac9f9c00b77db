"""A real PostgreSQL in a scratch folder, on loopback, and a line to it that can be cut."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import uuid
from contextlib import suppress
from pathlib import Path

import psycopg

PASSWORD = "made-up-hub-password"
_FOUND = [shutil.which("initdb"), *sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))[::-1]]
PROGRAMS = next((Path(path).resolve().parent for path in _FOUND if path), None)


class Postgres:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="backtrail-hub-"))
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(self.folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (self.folder / "password").chmod(0o644)  # whatever the umask
        self._run("initdb", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-NEutf8")
        self.start()

    def start(self, options=""):
        options += f" -p {self.port} -h 127.0.0.1 -k '' -F"
        self._run("pg_ctl", "start", "-l", "log", "-o", options)

    def require_tls(self):
        """With a new certificate that signs itself. Gives its file."""
        request = "req -x509 -nodes -newkey rsa:2048 -subj /CN=127.0.0.1"
        command = ["openssl", *request.split(), "-keyout", "server.key", "-out", "server.crt"]
        data = self.folder / "data"
        subprocess.run(command, check=True, capture_output=True, cwd=data, user=self._user)
        (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 scram-sha-256\n")
        self.crash()
        self.start("-c ssl=on")
        return data / "server.crt"

    def crash(self):
        self._run("pg_ctl", "stop", "-m", "immediate")

    def close(self):
        with suppress(subprocess.CalledProcessError):
            self.crash()
        shutil.rmtree(self.folder)

    def url(self, role="postgres", database="postgres", port=None, password=PASSWORD):
        secret = f":{password}" if password else ""
        return f"postgresql://{role}{secret}@127.0.0.1:{port or self.port}/{database}"

    def sql(self, statement, *values, role="postgres", database="postgres"):
        with psycopg.connect(self.url(role, database), autocommit=True) as connection:
            cursor = connection.execute(statement, values or None)
            return cursor.fetchall() if cursor.description is not None else cursor.rowcount

    def add_role(self, name):
        if not self.sql("select from pg_roles where rolname = %s", name):
            self.sql(f"create role \"{name}\" login password '{PASSWORD}'")

    def add_database(self):
        """Its owner, `admin`, is no superuser."""
        self.add_role("admin")
        name = f"team_{uuid.uuid4().hex[:8]}"
        self.sql(f"create database {name} owner admin")
        return name

    def _run(self, program, *arguments):
        command = [PROGRAMS / program, "-D", "data", *arguments]
        options = {"cwd": self.folder, "user": self._user, "env": {"LC_ALL": "C"}}
        subprocess.run(command, check=True, capture_output=True, **options)


class Line:
    """Passes bytes to a port. After `allowance` of them, it hangs up or falls silent."""

    def __init__(self, target):
        self._target, self._listener = target, socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.allowance, self.falls_silent, self.connections = float("inf"), False, 0
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                self.connections += 1
                threading.Thread(target=self._serve, args=[near], daemon=True).start()

    def _serve(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            for end in (near, far):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass, args=[far, near], daemon=True).start()
            self._pass(near, far)

    def _pass(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                room, self.allowance = self.allowance, self.allowance - len(data)
                sink.sendall(data[: max(min(room, len(data)), 0)])
                if self.allowance < 0 and not self.falls_silent:
                    break
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
