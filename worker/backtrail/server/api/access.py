"""Who gets in: the holder of the token everywhere, and the owner's browser to the viewer."""

import hmac
import secrets
import time

from backtrail.base.files import write_file
from backtrail.base.home import Home
from backtrail.base.system.peers import system_shows_owners

LINK_SECONDS = 86_400


class Access:
    def __init__(self, home: Home) -> None:
        self.token = _ensure_token(home)
        # Browsers send a cookie to every port of a host, so it must not be the token itself.
        self.cookie = hmac.new(self.token.encode(), b"viewer", "sha256").hexdigest()
        self.cookie_name = (
            "backtrail-" + hmac.new(self.token.encode(), b"name", "sha256").hexdigest()[:8]
        )
        self._keys: dict[str, float] = {}

    def is_token(self, authorization: str) -> bool:
        scheme, _, token = authorization.partition(" ")
        return scheme.lower() == "bearer" and _same(token.strip(), self.token)

    def is_cookie(self, value: str) -> bool:
        return _same(value, self.cookie)

    def viewer_address(self, port: int) -> str:
        return f"http://localhost:{port}" if system_shows_owners() else self.one_time_link(port)

    def one_time_link(self, port: int) -> str:
        now, key = time.monotonic(), secrets.token_urlsafe(16)
        self._keys = {old: until for old, until in self._keys.items() if until > now}
        self._keys[key] = now + LINK_SECONDS
        # Not `localhost`, which may lead to somebody else's listener on ::1.
        return f"http://127.0.0.1:{port}/?key={key}"

    def redeem(self, key: str) -> bool:
        return self._keys.pop(key, float("-inf")) > time.monotonic()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _ensure_token(home: Home) -> str:
    token = (
        home.token.read_text(encoding="utf-8", errors="replace").strip()
        if home.token.exists()
        else ""
    )
    if len(token) < 16 or not token.isascii() or not token.isprintable():
        write_file(home.token, token := secrets.token_hex(32))
    return token
