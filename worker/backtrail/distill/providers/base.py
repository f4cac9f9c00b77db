"""What the providers have in common."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from backtrail.edge.adapters.payload import mapping
from backtrail.edge.privacy.redact import redact
from backtrail.edge.text import headline

TIMEOUT = 180  # a local model on a laptop needs most of this for a full batch
MAX_OUTPUT_TOKENS = 8_000  # a model may think within it


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int  # 0 if the server did not say
    output_tokens: int
    stop_reason: object = None


class ProviderError(Exception):
    """No answer came. Unless the call `was_refused`, it may have been charged all the same."""

    def __init__(
        self, reason: str, was_refused: bool = True, retry_after: float = 0, status: int = 0
    ) -> None:
        super().__init__(reason)
        self.was_refused, self.retry_after = was_refused, retry_after
        self.blames_the_request = status in (400, 413, 422)


def refusal(status: int, headers: Mapping[str, str], body: str, api_key: str) -> ProviderError:
    wait = headers.get("retry-after", "")
    reason = f"the server answered {status}: {quote(body, api_key)}"
    return ProviderError(reason, retry_after=int(wait) if wait.isdecimal() else 0, status=status)


def no_connection(url: str, cause: BaseException | None) -> ProviderError:
    # By name, since the two HTTP libraries each have their own classes.
    if type(cause).__name__ in ("ReadError", "RemoteProtocolError"):
        return ProviderError(f"{quote(url)} hung up before it had answered", was_refused=False)
    return ProviderError(f"{quote(url)} could not be reached")


def quote(text: str, *secrets: str) -> str:
    """Somebody else's error message, which may repeat the key that it refused."""
    for secret in secrets:
        text = text.replace(secret, "[redacted]") if len(secret) >= 8 else text
    return headline(redact(text), 200)


def tokens_in(usage: Any, *names: str) -> int:
    numbers = map(mapping(usage).get, names)
    return sum(number for number in numbers if isinstance(number, int) and number > 0)


def anthropic_completion(text: str, usage: Any, stop_reason: object = None) -> Completion:
    read = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Completion(text, tokens_in(usage, *read), tokens_in(usage, "output_tokens"), stop_reason)


def is_local(url: str) -> bool:
    """A proxy cannot reach this machine's own servers, and should not see what they are sent."""
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
