"""The worker serves every session, so it keeps only what running and downloading need."""

from __future__ import annotations

import os

from backtrail.base.home import Home, cache_folder

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
_NAMES = {
    *("HOME", "USER", "LOGNAME", "PATH", "LANG", "LANGUAGE", "TZ", "TMPDIR"),
    *("DBUS_SESSION_BUS_ADDRESS", "PGPASSFILE"),
    *(*_PROXIES, "NO_PROXY"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    "NODE_EXTRA_CA_CERTS",
    # Windows
    *("USERPROFILE", "USERNAME", "HOMEDRIVE", "HOMEPATH", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"),
    *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "PROGRAMDATA", "PROGRAMFILES", "COMSPEC", "PATHEXT"),
    *("PROCESSOR_ARCHITECTURE", "NODEFAULTCURRENTDIRECTORYINEXEPATH"),
}
_PREFIXES = ("LC_", "XDG_", "HF_", "PIP_", "UV_", "PGSSL")


def inherited_environment(home: Home) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _NAMES or name.startswith(_PREFIXES)
    }
    for name in kept:
        if name.upper() in _PROXIES and kept[name]:
            kept[name] = standard_proxy_url(kept[name])
    return {**kept, "BACKTRAIL_HOME": str(home.path), "BACKTRAIL_CACHE": str(cache_folder())}


def standard_proxy_url(url: str) -> str:
    """Spell a proxy's address as HTTP libraries do. GNOME writes socks:// for socks5://."""
    return url.replace("socks://", "socks5://", 1) if "://" in url else f"http://{url}"
