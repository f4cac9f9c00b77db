"""The encryption key: in `key_file`, or else in the system's keyring."""

import hashlib
import importlib
import os
import re
import secrets
from pathlib import Path

from backtrail.base.errors import BacktrailError
from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.settings import SettingsFile
from backtrail.store.file import driver


def key_for(home: Home, path: Path) -> str | None:
    return find(home) if driver.is_encrypted(path) else None


def key_file(home: Home) -> Path | None:
    name = SettingsFile(home).current.key_file
    return home.path / Path(name).expanduser() if name else None


def find(home: Home, or_make: bool = False) -> str:
    file = key_file(home)
    key = _from_file(file, or_make) if file else _from_keyring(home, or_make)
    if not key and or_make:
        raise BacktrailError(f"{file} holds no key; set key_file to a path where nothing is yet.")
    if not key:
        raise BacktrailError(
            f"The memories are encrypted, and their key is not in {file or 'the keyring'}; put it "
            f"back, or name its file with {home.command('config key_file PATH')}."
        )
    if re.fullmatch(r"[0-9a-fA-F]{64}", key):
        return key
    return hashlib.pbkdf2_hmac("sha256", key.encode(), b"backtrail", 600_000).hex()  # a passphrase


def _from_file(path: Path, or_make: bool) -> str:
    if or_make and not path.exists():
        write_file(path, secrets.token_hex(32) + "\n")
        with path.open("r+b") as file:
            os.fsync(file)  # before anything depends on it
    return path.read_text(encoding="utf-8-sig", errors="replace").strip() if path.is_file() else ""


def _from_keyring(home: Home, or_make: bool) -> str:
    driver.sqlcipher()  # the same extra brings both
    keyring = importlib.import_module("keyring")
    try:
        if or_make and not keyring.get_password("backtrail", "key"):
            keyring.set_password("backtrail", "key", secrets.token_hex(32))
        return str(keyring.get_password("backtrail", "key") or "")
    except keyring.errors.KeyringError as error:
        raise BacktrailError(
            f"The system's keyring cannot be used ({type(error).__name__}); unlock it, or keep the "
            f"key in a file with {home.command('config key_file PATH')}."
        ) from None
