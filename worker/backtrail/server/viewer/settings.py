"""The settings form. It saves everything or nothing, and never shows a saved key.

`provider_env` is not in it: that can name a program to run, and the viewer's cookie is not secret
enough for that.
"""

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from starlette.responses import Response

from backtrail.base.errors import BadInput
from backtrail.server.viewer.pages import Visit, back_to, route
from backtrail.settings import SECRET_KEYS, Settings, checked


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    help: str

    @property
    def choices(self) -> tuple[str, ...]:
        kind = Settings.model_fields[self.key].annotation
        return (
            ("true", "false")
            if kind is bool
            else get_args(kind)
            if get_origin(kind) is Literal
            else ()
        )

    @property
    def is_list(self) -> bool:
        return get_origin(Settings.model_fields[self.key].annotation) is list

    @property
    def is_secret(self) -> bool:
        return self.key in SECRET_KEYS


SECTIONS = {
    "Model": [
        Field(
            "provider", "Provider", "auto is claude-cli where installed. With none, rules write."
        ),
        Field("model", "Model", "Empty for the provider's small model."),
        Field("base_url", "Server address", "Such as http://localhost:11434 for Ollama."),
        Field("api_key", "API key", "Leave it empty to keep the saved one."),
        Field(
            "daily_token_budget", "Daily token budget", "Past it, rules stand in until tomorrow."
        ),
        Field("language", "Language", "Of what a model writes. Empty for that of your prompts."),
    ],
    "Recall": [
        Field("context_tokens", "Briefing, in tokens", "0 captures without injecting."),
        Field("hints", "Hints", "On known errors, files with a history and the first prompt."),
        Field(
            "channel", "Channel", "beta turns on Endless Mode: a handover after each compaction."
        ),
        Field("vectors", "Search by meaning", "Takes about 200 MB of memory while you work."),
        Field("embedding_model", "Embedding model", "Its name on Hugging Face, or a folder."),
    ],
    "Capture": [
        Field("excluded_projects", "Excluded folders", "One glob a line."),
        Field("notes_folders", "Folders of notes", "Their Markdown is followed. One path a line."),
        Field("raw_retention_days", "Days to keep tool calls", "Those that nothing cites."),
        Field("skip_tools", "Skipped tools", "One name or glob a line."),
    ],
    "Worker": [Field("port", "Port", "The viewer moves there at once.")],
}
_FIELDS = [field for fields in SECTIONS.values() for field in fields]


def form(visit: Visit) -> Response:
    return _page(visit, {}, {}, _shown(visit.memory.settings.current))


def save(visit: Visit) -> Response:
    current, changes, errors = visit.memory.settings.current, {}, {}
    given = {name: text.strip().replace("\r\n", "\n") for name, text in visit.given.items()}
    # Compare with what the page showed, since the settings may have changed elsewhere.
    shown = {key: given.get(f"was_{key}", text) for key, text in _shown(current).items()}
    typed = {field.key: given.get(field.key, shown[field.key]) for field in _FIELDS}
    for field in _FIELDS:
        # Only what was edited is saved, so a default stays one.
        if (text := typed[field.key]) != shown[field.key]:
            try:
                value = _merged(field, text, shown[field.key], current) if field.is_list else text
                changes[field.key] = checked(field.key, value)
            except BadInput as error:
                errors[field.key] = str(error).replace(field.key, "This", 1)
        elif field.is_secret and visit.given.get(f"remove_{field.key}"):
            changes[field.key] = None
    if "base_url" in changes and current.api_key and "api_key" not in changes:
        errors["api_key"] = (
            "The saved key is not sent to a new server: type it again, or remove it."
        )
    follows_base_url = "ANTHROPIC_BASE_URL" not in current.provider_env
    if changes.get("base_url") and current.route.token and follows_base_url:
        command = visit.memory.home.command("config base_url ADDRESS")
        errors["base_url"] = f"The key in provider_env is not sent to a new server: use {command}."
    if errors:
        again = "It was not saved, and a page never holds it. Type it again."
        retyped = {key: again for key in SECRET_KEYS if typed.get(key)}
        return _page(visit, typed, errors | retyped, shown)
    visit.memory.settings.change(changes)
    if changes.get("port"):
        return visit.page("moved.html", port=changes["port"])
    return back_to("/settings", saved=1)


def _merged(field: Field, typed: str, shown: str, current: Settings) -> list[str]:
    added_elsewhere = (one for one in getattr(current, field.key) if one not in shown.splitlines())
    return list(dict.fromkeys([*typed.splitlines(), *added_elsewhere]))


def _page(
    visit: Visit, typed: dict[str, str], errors: dict[str, str], shown: dict[str, str]
) -> Response:
    current = visit.memory.settings.current
    values = shown | {key: text for key, text in typed.items() if key not in SECRET_KEYS}
    saved_secrets = [key for key in SECRET_KEYS if getattr(current, key)]
    form: dict[str, Any] = {"values": values, "errors": errors, "saved_secrets": saved_secrets}
    form["shown"], form["was_typed"] = shown, [key for key in SECRET_KEYS if typed.get(key)]
    form["withheld"] = visit.memory.settings.load().withheld
    return visit.page("settings.html", 400 if errors else 200, sections=SECTIONS, **form)


def _shown(settings: Settings) -> dict[str, str]:
    def spelled(value: Any) -> str:
        if isinstance(value, list):
            return "\n".join(value)
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {f.key: "" if f.is_secret else spelled(getattr(settings, f.key)) for f in _FIELDS}


def switch_endless_mode(visit: Visit) -> Response:
    visit.memory.settings.change({"channel": visit.given.get("channel")})
    return back_to("/status")


ROUTES = [
    route("/settings/channel", switch_endless_mode, "POST"),
    route("/settings", form),
    route("/settings", save, "POST"),
]
