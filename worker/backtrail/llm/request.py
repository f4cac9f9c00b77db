"""What goes to a model, and what comes back."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from backtrail.base.json_values import Json
from backtrail.model import estimate_tokens
from backtrail.settings import Settings

_OUR_TAG = re.compile(
    r"(?i)<(?=\s*/?\s*(?:log|lessons|known|prompt|tool|reply|earlier_reply|summary_so_far|file)\b)"
)


@dataclass(frozen=True)
class Request:
    job: str
    prompt_version: int
    uids: tuple[str, ...]  # of what it covers
    system: str
    user: str
    catching_up: bool = False  # such work may spend only a share of the budget
    # What each citation in the text stands for, since ids differ from one store to the next.
    citations: Mapping[str, str] = field(default_factory=dict)
    session_id: int | None = None  # Its text goes out on the account that this session ran on.
    is_asked_for: bool = False  # The user may have agreed to its price, with `learn`.

    @property
    def key(self) -> tuple[str, int, tuple[str, ...]]:
        """Return a key that is the same in every run over the same history."""
        return self.job, self.prompt_version, self.uids

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.system + self.user)


@dataclass(frozen=True)
class Completion:
    text: str
    input_tokens: int = 0  # 0 if the server did not say
    output_tokens: int = 0
    stop_reason: object = None


# Takes the JSON Schema to enforce, if any. Raises ProviderError.
Transport = Callable[[Request, Json | None, Settings], Completion]


def element(tag: str, text: str, attributes: str = "") -> str:
    """Set captured text apart in a request. The text cannot close this element, or open another."""
    return f"<{tag}{attributes}>\n{_OUR_TAG.sub('&lt;', text)}\n</{tag}>"
