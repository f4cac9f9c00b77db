"""The proxy for one address. httpx would refuse to start on entries that other programs accept."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from backtrail.launch.inherited import standard_proxy_url


def proxy_for(url: str) -> str | None:
    parts, proxies = urlsplit(url), getproxies()
    host = parts.hostname or ""
    # A proxy cannot reach this machine's own servers, and should not see what they are sent.
    direct = ["127.0.0.0/8", "::1", *proxies.get("no", "").split(",")]
    if host == "localhost" or any(_is_in(host, entry) for entry in direct):
        return None
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return standard_proxy_url(proxy)


def _is_in(host: str, network: str) -> bool:
    with suppress(ValueError):  # one of them is a name
        return ip_address(host) in ip_network(network.strip(" []"), strict=False)
    return False
