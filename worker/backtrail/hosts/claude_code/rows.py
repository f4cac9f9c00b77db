"""One row of a transcript, and what the client marks in it."""

import re
from functools import cached_property

from backtrail.base.json_values import Json, items, mapping, string
from backtrail.hosts.history import time_of

_COMMAND_PART = re.compile(r"(?s)<command-(name|args)>(.*?)</(?:command-|\Z)")
# Typed at the client and not at the agent, or written by the client. No hook fires for these.
_LOCAL = ("<command-name>", "<local-command-", "<bash-", "[Request interrupted", "Caveat: ")
_OUTSIDERS = ("peer", "channel", "coordinator", "observer", "observer-activity")
# The client's own helpers: warming a cache, suggesting the next prompt, and compacting.
_HELPER_IDS = ("aprompt_suggestion", "acompact")
_HELPER_TASK = re.compile(r"Warmup\Z|\[SUGGESTION MODE")


class Row:
    def __init__(self, data: Json) -> None:
        self.data, self.at = data, time_of(data)
        self.uuid, self.prompt_id = string(data.get("uuid")), string(data.get("promptId"))
        self.message = mapping(data.get("message"))
        self._attachment = mapping(data.get("attachment"))
        self.type = string(data.get("type"))
        self.subagent = (data.get("agentId") or "sidechain") if data.get("isSidechain") else None

    @cached_property
    def blocks(self) -> list[Json]:
        return blocks_of(self._attachment.get("prompt") or self.message.get("content"))

    @cached_property
    def text(self) -> str:
        return text_of(self.blocks)

    @cached_property
    def results(self) -> list[Json]:
        return [block for block in self.blocks if "tool_use_id" in block]

    @property
    def is_queued(self) -> bool:
        """Sent while the agent worked, or typed when approving a call."""
        return self._attachment.get("type") == "queued_command" or bool(self.results)

    @property
    def is_the_models(self) -> bool:
        is_made_up = (
            self.data.get("isApiErrorMessage") or self.message.get("model") == "<synthetic>"
        )
        return self.type == "assistant" and not is_made_up and not self.data.get("isMeta")

    @property
    def is_a_prompt(self) -> bool:
        """Whoever wrote it. One that the client hides counts only if it begins a turn."""
        is_sent = self.type == "user" or self.is_queued
        is_hidden = self.data.get("isMeta") and self.source is None
        if not is_sent or is_hidden or self.subagent or self.data.get("isCompactSummary"):
            return False
        approver = string(mapping(self.data.get("permissionDecision")).get("source", "user"))
        if self.results and (self.text == "Tool loaded." or not approver.startswith("user")):
            return False
        return bool(self.text) and not self.text.startswith(_LOCAL)

    @property
    def is_a_local_command(self) -> bool:
        return self.type == "user" and not self.subagent and self.text.startswith("<command-name>")

    @property
    def is_a_helpers(self) -> bool:
        is_task = self.type == "user" and _HELPER_TASK.match(self.text)
        return bool(self.subagent and (is_task or str(self.subagent).startswith(_HELPER_IDS)))

    @property
    def prompt(self) -> str:
        """As the hook got it: a slash command as it was typed."""
        if not self.text.startswith(("<command-message>", "<command-name>")):
            return self.text
        parts = dict(_COMMAND_PART.findall(self.text))
        return f"{parts.get('name', '')} {parts.get('args', '')}".strip() or self.text

    @property
    def source(self) -> str | None:
        """For `speaker_of`. None for a person, and where an older client does not say."""
        kind = mapping(self.data.get("origin") or self._attachment.get("origin")).get("kind")
        if kind in _OUTSIDERS:
            return "outside"
        is_waking = self.data.get("promptSource") == "system" or self.data.get("wakeupSource")
        return "system" if is_waking or kind not in (None, "human", "unclassified") else None


def blocks_of(content: object) -> list[Json]:
    return [{"text": content}] if isinstance(content, str) else list(map(mapping, items(content)))


def text_of(blocks: list[Json]) -> str:
    return "\n".join(filter(None, (string(block.get("text")) for block in blocks)))
