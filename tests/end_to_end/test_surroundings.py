"""Settings of other programs that a user's machine may well have."""

import os
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.launch import environment
from backtrail.launch.inherited import inherited_environment
from tests.conftest import program
from tests.support.postgres import Postgres
from tests.support.sandbox import download_settings


def tiny_wheel(folder, source=""):
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / "tiny-1-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("tiny.py", source)
        files.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1")
        files.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr("tiny-1.dist-info/RECORD", "")
    return wheel


@pytest.mark.parametrize("index", ["uv's", "company's"])
def test_uv_is_used_unless_pip_has_an_index_of_its_own(tmp_path, monkeypatch, index):
    wheel = tiny_wheel(tmp_path / "company" / "tiny", 'print("company\'s")')
    wheel.with_name("index.html").write_text(f'<a href="{wheel.name}">tiny</a>')
    tiny_wheel(tmp_path / "public", 'print("uv\'s")')
    for name in ("requirements.lock", environment.FIRST):
        write_file(tmp_path / name, "tiny==1\n")
    for name in download_settings():
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    if index == "company's":
        monkeypatch.setenv("PIP_INDEX_URL", (tmp_path / "company").as_uri())
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path / "public"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.defpath}")
    program("uv")
    python = environment.ensure(Home(tmp_path / "data"), tmp_path)
    assert subprocess.check_output([python, "-I", "-c", "import tiny"], text=True) == f"{index}\n"


def test_pips_settings_do_not_move_packages_out_of_the_environment(tmp_path, monkeypatch):
    wheel = tiny_wheel(tmp_path)
    (tmp_path / "requirements.lock").write_text(str(wheel))
    write_file(tmp_path / environment.FIRST, str(wheel))
    places = "".join(f"{name} = {tmp_path}/{name}\n" for name in ("target", "prefix", "root"))
    (tmp_path / "pip.conf").write_text(f"[install]\nno-index = true\nuser = true\n{places}")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PATH", os.defpath)  # without uv
    python = environment.ensure(Home(tmp_path / "data"), tmp_path)
    assert subprocess.run([python, "-I", "-c", "import tiny"]).returncode == 0


@pytest.mark.parametrize("name", ["ALL_PROXY", "all_proxy"])
def test_gnomes_socks_proxy_reaches_the_worker_as_libraries_spell_it(tmp_path, monkeypatch, name):
    monkeypatch.setenv(name, "socks://127.0.0.1:9/")
    assert inherited_environment(Home(tmp_path))[name] == "socks5://127.0.0.1:9/"


def test_a_missing_root_certificate_is_named_with_its_remedy(postgres, box, tmp_path):
    program("openssl")
    with closing(Postgres()) as server:
        authority = server.require_tls()
        url = f"{server.url()}?sslmode=verify-full"
        box.configure(sync_url=url)
        missing = {"PGSSLROOTCERT": str(tmp_path / "root.crt"), "SSL_CERT_FILE": str(authority)}
        assert "sslrootcert=system" in box.run("sync", env=missing).stderr
        box.configure(sync_url=f"{url}&sslrootcert=system")
        assert "The hub is ready" in box.run("sync").stdout


def test_unusual_proxy_variables_do_not_stop_the_models_download(box, model):
    """The stub is the proxy here. It has no GET, and its refusal shows that it was asked."""
    box.env |= {
        "HF_ENDPOINT": "http://127.0.0.1:9",
        "HTTP_PROXY": model.url,
        "ALL_PROXY": "socks://127.0.0.1:9/",
        "NO_PROXY": "[::1],fd00::/8",
    }
    box.configure(vectors=True, embedding_model="nobody/nothing")
    box.cli("remember", "Deploys are on Tuesdays")
    box.run("flush")
    assert "the hub answered 501" in box.cli("status")
