"""A worker on another machine: `ssh HOST backtrail mcp` as a client's MCP server."""

import getpass
import os
import socket
import subprocess
from pathlib import Path

import pytest
from mcp import StdioServerParameters

from tests.conftest import program
from tests.server.test_mcp import call
from tests.support.sandbox import wait_for


@pytest.fixture
def ssh(box, tmp_path):
    """The start of a command that reaches `box` through a real sshd on loopback."""
    sshd, client = program("sshd"), program("ssh")
    for name in ("host", "user"):
        subprocess.run(
            ["ssh-keygen", "-qN", "", "-t", "ed25519", "-f", tmp_path / name], check=True
        )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = " ".join(f'"{name}={value}"' for name, value in box.env.items())
    (tmp_path / "config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nStrictModes no\nPermitUserRC no\n"
        f"AuthenticationMethods publickey\nSetEnv {variables}\n"
    )
    (tmp_path / "known").write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    log = tmp_path / "log"
    with subprocess.Popen([sshd, "-D", "-f", tmp_path / "config", "-E", log], env={}) as server:
        try:
            wait_for(lambda: log.exists() and "listening" in log.read_text())
            options = [
                "BatchMode=yes",
                "IdentityAgent=none",
                f"UserKnownHostsFile={tmp_path}/known",
            ]
            yield [
                *(client, "-F", "none", "-i", str(tmp_path / "user"), "-p", str(port)),
                *(f"-o{option}" for option in options),
                f"{getpass.getuser()}@127.0.0.1",
            ]
        finally:
            server.terminate()


def test_a_client_searches_and_remembers_there(box, ssh):
    box.start()
    box.session().turn()
    box.cli("stop")
    arguments = [*ssh[1:], f"cd {box.repo} && {box.root}/bin/backtrail mcp"]
    found, saved = call(
        StdioServerParameters(command=ssh[0], args=arguments, env={"HOME": str(box.folder)}),
        ("search", {"query": "AssertionError"}),
        ("remember", {"text": "Deploy on Tuesdays"}),
    )
    assert "pytest" in found
    assert saved.endswith("for shop.")
    assert box.titles(type="note", project="shop") == ["Deploy on Tuesdays"]
