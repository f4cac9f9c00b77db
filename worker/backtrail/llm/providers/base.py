"""What the providers have in common."""

import html
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from email.utils import parsedate_to_datetime
from ipaddress import ip_address, ip_network
from typing import IO, Any, TypeVar
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
import httpx2

from backtrail.base.json_values import Json, mapping, parsed
from backtrail.base.system.disk import written_so_far
from backtrail.base.system.processes import start_bound
from backtrail.base.text import headline
from backtrail.credentials import service_of
from backtrail.launch.inherited import standard_proxy_url
from backtrail.llm.failures import ProviderError
from backtrail.llm.request import Completion
from backtrail.privacy.redact import redact

T = TypeVar("T")

TIMEOUT = 180  # a local model on a laptop needs most of this for a full batch
MAX_OUTPUT_TOKENS = 8_000  # a model may think within it

_MESSAGE_KEYS = ("message", "error", "errors", "detail", "msg")
_REMEDIES = {
    400: "check the model's name",
    401: "check the API key",
    402: "add credit at the provider",
    403: "check what the API key may use",
    404: "check the model's name and the server's address",
    413: "choose a model that takes longer requests",
    429: "wait, or raise the limit at the provider",
}


def refusal(
    status: int, headers: Mapping[str, str], body: str, api_key: str, remedy: str = ""
) -> ProviderError:
    remedy = remedy or _REMEDIES.get(status, "the fault is the provider's" if status >= 500 else "")
    if moved_to := headers.get("location"):  # not followed, since the key would go along
        body, remedy = f"it has moved to {moved_to}", "correct base_url"
    wait = _seconds_to_wait(headers.get("retry-after", ""))
    said = quote(message_in(body), api_key).removesuffix(".")
    reason = f"the server answered {status}{said and ': '}{said}{remedy and '; '}{remedy}"
    return ProviderError(
        reason, retry_after=wait, status=status, is_limit=status == 429 and wait > 0
    )


def message_in(body: str) -> str:
    """Return an error's message, without the JSON or the web page around it."""
    found = parsed(body)
    while isinstance(found, dict | list) and found:
        parts = found if isinstance(found, list) else map(found.get, _MESSAGE_KEYS)
        found = next(filter(None, parts), None)
    if isinstance(found, str):
        return found
    if not body.lstrip().startswith("<"):
        return body
    title = re.search(r"(?i)<(?:title|h1)[^<>]*>([^<]+)", body)
    return f"a web page, “{html.unescape(title[1]).strip()}”" if title else "a web page"


def _seconds_to_wait(retry_after: str) -> float:
    """Read a Retry-After header, which holds either seconds or a date."""
    with suppress(ValueError):
        return max(0, float(retry_after))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    return 0


def timed_out() -> ProviderError:
    return ProviderError(f"no answer came in {TIMEOUT} s", was_refused=False)


def hung_up(url: str) -> ProviderError:
    return ProviderError(f"{service_of(url)} hung up before it had answered", was_refused=False)


def unreachable(url: str, cause: BaseException | None) -> ProviderError:
    way = f" through the proxy {service_of(proxy)}" if (proxy := proxy_for(url)) else ""
    return ProviderError(
        f"{service_of(url)} could not be reached{way} ({quote(str(cause))}); "
        "check the network and the server's address"
    )


def http_transport(kind: Callable[..., T], url: str) -> T:
    """Make a transport with the right proxy. `kind` is the HTTPTransport of either library."""
    proxy = proxy_for(url)
    try:
        return kind(proxy=proxy)
    except OSError as error:
        raise ProviderError(f"SSL_CERT_FILE or SSL_CERT_DIR cannot be read ({error})") from None
    except (ValueError, httpx.InvalidURL, httpx2.InvalidURL):
        raise ProviderError(
            f"the proxy {service_of(proxy or '')} cannot be used; HTTPS_PROXY, HTTP_PROXY and "
            "ALL_PROXY take an http, https or socks5 address"
        ) from None


def quote(text: str, *secrets: str) -> str:
    """Make a provider's error safe to show. It may repeat the key that it refused."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]") if len(secret) >= 8 else text
    return headline(redact(text), 200)


def tokens_in(usage: Any, *names: str) -> int:
    numbers = map(mapping(usage).get, names)
    return sum(number for number in numbers if isinstance(number, int) and number > 0)


def anthropic_completion(text: str, usage: Any, stop_reason: object = None) -> Completion:
    read = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Completion(text, tokens_in(usage, *read), tokens_in(usage, "output_tokens"), stop_reason)


def proxy_for(url: str) -> str | None:
    """Choose the proxy for an address. httpx would refuse entries that other programs accept."""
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


def run(
    command: list[str],
    prompt: str,
    env: dict[str, str],
    folder: str,
    must_stop: Callable[[list[Json]], object] = lambda events: False,
) -> tuple[str, str]:
    """Run a client until it ends or `must_stop`, and return its output and its errors."""
    # Files, because a pipe would stay open for as long as any grandchild lives.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
        ExitStack() as running,
    ):
        stdin.write(prompt.encode())
        stdin.seek(0)
        streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
        try:
            process = running.enter_context(start_bound(command, cwd=folder, env=env, **streams))
        except OSError as error:
            raise ProviderError(f"{command[0]} could not be run: {error.strerror}") from None
        deadline = time.monotonic() + TIMEOUT
        while process.poll() is None and not must_stop(events_in(_written(stdout))):
            if time.monotonic() > deadline:
                raise timed_out()
            time.sleep(0.05)
        return _written(stdout), _written(stderr)


def events_in(output: str) -> list[Json]:
    """Return the object on each line. A warning, or an unfinished line, gives an empty one."""
    return [mapping(parsed(line)) for line in output.split("\n")]


def _written(file: IO[bytes]) -> str:
    return written_so_far(file).decode(errors="replace")
