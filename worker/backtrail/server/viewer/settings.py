"""The settings form. It saves everything or nothing, and never shows a saved key.

`provider_env` is not in it: that can name a program to run, and the viewer's cookie is not secret
enough for that.
"""

import os
import re
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from starlette.responses import Response

from backtrail.base.errors import BadInput
from backtrail.server import daemon
from backtrail.server.viewer.pages import Visit, go_to, route
from backtrail.settings import SECRET_KEYS, Settings, checked
from backtrail.transfer.notes_folders import top_folder


@dataclass(frozen=True)
class Field:
    """One setting. Its label and its help are in settings.html."""

    key: str

    @property
    def choices(self) -> tuple[str, ...]:
        kind = Settings.model_fields[self.key].annotation
        if kind is bool:
            return "true", "false"
        return get_args(kind) if get_origin(kind) is Literal else ()

    @property
    def is_list(self) -> bool:
        return get_origin(Settings.model_fields[self.key].annotation) is list

    @property
    def is_secret(self) -> bool:
        return self.key in SECRET_KEYS


_KEYS = (
    *("provider", "model", "base_url", "api_key", "daily_token_budget", "language"),
    *("context_tokens", "hints", "channel", "vectors", "embedding_model"),
    *("excluded_projects", "notes_folders", "raw_retention_days", "skip_tools", "port"),
)
_FIELDS = [Field(key) for key in _KEYS]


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
                _check_on_this_machine(visit, field.key, changes[field.key])
            except BadInput as error:
                errors[field.key] = re.sub(f"^{field.key}", "This", str(error))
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
        again = "The key was not saved, and this page does not keep it. Type it again."
        retyped = {key: again for key in SECRET_KEYS if typed.get(key)}
        return _page(visit, typed, errors | retyped, shown)
    visit.memory.settings.change(changes)
    if "port" in changes:  # Until the worker has moved, it would report the new port as taken.
        return visit.page("moved.html", port=changes["port"], problems=[])
    return go_to("/settings", saved=1)


def _check_on_this_machine(visit: Visit, key: str, value: Any) -> None:
    if key == "port" and value not in (0, visit.memory.port):
        with daemon.listen(value) as listener:
            if listener.getsockname()[1] != value:
                raise BadInput(f"Port {value} is taken or not allowed. Choose another.")
    if key == "notes_folders":
        for listed in set(value) - set(visit.memory.settings.current.notes_folders):
            if not os.path.isdir(folder := top_folder(listed)):
                raise BadInput(f"There is no folder {folder}.")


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
    fields = {field.key: field for field in _FIELDS}
    return visit.page("settings.html", 400 if errors else 200, fields=fields, **form)


def _shown(settings: Settings) -> dict[str, str]:
    def spelled(value: Any) -> str:
        if isinstance(value, list):
            return "\n".join(value)
        return str(value).lower() if isinstance(value, bool) else str(value)

    return {f.key: "" if f.is_secret else spelled(getattr(settings, f.key)) for f in _FIELDS}


def switch_endless_mode(visit: Visit) -> Response:
    visit.memory.settings.change({"channel": visit.given.get("channel")})
    return visit.answer("The setting is saved.", "/status")


ROUTES = [
    route("/settings/channel", switch_endless_mode, "POST"),
    route("/settings", form),
    route("/settings", save, "POST"),
]
