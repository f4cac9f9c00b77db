"""A prompt, as its hook and the transcript give it."""

from __future__ import annotations

import re

from backtrail.base.json_values import Json, string

_ADDED = re.compile(
    r"(?s)<qwen:user-prompt-submit-context>[^<]*</qwen:user-prompt-submit-context>"
    r"|--- Content from (?:referenced files|MCP resource [^\n]*) ---.*"
)


def shared_prompt(sent: str, submitted: object) -> Json:
    """`sent` is for the model. `submitted`, if it is known, is what stood in the input box."""
    text = _ADDED.sub("", sent).strip()
    is_a_template = string(submitted).startswith("/") and string(submitted).split()[0] not in text
    source = "system" if is_a_template else None
    return {"hook_event_name": "UserPromptSubmit", "prompt": text, "source": source}
