"""settings.json: checked on every change, reported when wrong, and never overwritten for it."""

import difflib
import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, StringConstraints, ValidationError

from backtrail import credentials
from backtrail.base.errors import BadInput
from backtrail.base.files import read_object, read_state, write_object
from backtrail.base.home import Home
from backtrail.base.system.locks import locked
from backtrail.credentials import Owners, Route
from backtrail.edge.billing import DEFAULT_DAILY_TOKEN_BUDGET
from backtrail.events.switches import DEFAULT_SKIP_TOOLS, Switches, as_list, read_switches

SECRET_KEYS = ("api_key", "provider_env", "sync_url")
ROUTE_KEYS = ("provider", "base_url", "api_key", "provider_env")
# A mistake in one of these could send text, or a bill, where the user did not mean it to go.
_MODEL_KEYS = (*ROUTE_KEYS, "model", "daily_token_budget")


def _from_json_text(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) and value.startswith(("[", "{")) else value


_Word = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Names = Annotated[list[str], BeforeValidator(lambda v: as_list(_from_json_text(v)))]
Provider = Literal["auto", "claude-cli", "codex-cli", "anthropic", "openai", "none"]


class Settings(BaseModel, extra="forbid", frozen=True):
    port: int = Field(37777, ge=0, le=65535)
    provider: Annotated[Provider, _Word] = "auto"
    model: str = ""
    base_url: str = Field("", pattern=r"^$|^https?://[^\s/\[\]]+(/\S*)?$|^https?://\[[0-9a-f:]+\]")
    api_key: Annotated[str, StringConstraints(strip_whitespace=True)] = ""
    provider_env: Annotated[dict[str, str], BeforeValidator(_from_json_text)] = {}
    daily_token_budget: int = Field(DEFAULT_DAILY_TOKEN_BUDGET, ge=0)
    language: str = ""
    context_tokens: int = Field(1500, ge=0)
    hints: bool = True
    vectors: bool = True
    embedding_model: str = "Xenova/all-MiniLM-L6-v2"
    excluded_projects: Names = []
    skip_tools: Names = DEFAULT_SKIP_TOOLS
    notes_folders: Names = []
    raw_retention_days: int = Field(90, ge=0)
    channel: Annotated[Literal["stable", "beta"], _Word] = "stable"
    key_file: str = ""
    sync_url: str = Field("", pattern=r"^$|^postgres(ql)?://|^\w+ *=")
    sync_projects: Names = []

    @property
    def route(self) -> Route:
        return Route(self.provider, self.base_url, self.api_key, self.provider_env)

    def same_model_as(self, other: "Settings") -> bool:
        return all(getattr(self, key) == getattr(other, key) for key in _MODEL_KEYS)

    def for_display(self) -> dict[str, Any]:
        values = self.model_dump()
        hidden = {key: "(hidden)" for key in SECRET_KEYS if values[key]}
        if self.provider_env:
            return {
                **values,
                **hidden,
                "provider_env": dict.fromkeys(self.provider_env, "(hidden)"),
            }
        return {**values, **hidden}


@dataclass(frozen=True)
class Loaded:
    settings: Settings
    switches: Switches
    problems: list[str]
    for_model: Settings  # without what is withheld; the only ones that a provider may see
    withheld: str | None = None  # which credential, and the command that mends it


class SettingsFile:
    def __init__(self, home: Home, overrides: dict[str, Any] | None = None) -> None:
        self._home, self._overrides = home, overrides or {}
        self._cached: tuple[object, Loaded] | None = None
        self._lock, self._owners_file = home.state / "settings.lock", home.state / "key-owners.json"
        self._owners_in_this_run: Owners = {}

    @property
    def current(self) -> Settings:
        return self.load().settings

    def load(self) -> Loaded:
        """Return the settings as they are now. It costs one `stat` unless the file has changed."""
        try:
            facts = self._home.settings.stat()
            stamp: object = (facts.st_ino, facts.st_ctime_ns, facts.st_mtime_ns, facts.st_size)
        except OSError:
            stamp = None
        if not self._cached or self._cached[0] != stamp:
            self._cached = stamp, self._read()
        return self._cached[1]

    def change(self, changes: dict[str, Any]) -> None:
        """Save these keys; None restores a default. The rest of the file stays as it is."""
        self._home.create()
        with locked(self._lock):
            saved = self.saved()
            self._assign_owners(saved)  # a key that was written by hand, before its address moves
            for key, value in changes.items():
                if value is None and key in saved:
                    del saved[key]
                elif value is None:
                    check_key(key)
                else:
                    saved[key] = checked(key, value)
            write_object(self._home.settings.resolve(), saved)
            self._assign_owners(saved, just_saved=changes)

    def note_use(self, settings: Settings) -> None:
        """Call before the credentials in `settings` are sent."""
        with locked(self._lock):
            known = read_state(self._owners_file)
            if (owners := credentials.after_use(known, settings.route)) != known:
                write_object(self._owners_file, owners)

    def saved(self) -> dict[str, Any]:
        try:
            return read_object(self._home.settings)
        except (OSError, ValueError) as error:
            raise BadInput(
                f"{self._home.settings} cannot be read ({error}); fix that file."
            ) from None

    def _read(self) -> Loaded:
        loaded = self._read_values()
        if not loaded.settings.route.credentials():
            return self._withhold(loaded, {})
        try:
            with locked(self._lock):  # so that the file and its owners are of one moment
                loaded, owners = self._read_values(), self._assign_owners(self.saved())
        except (OSError, BadInput) as error:
            problem = f"No model is called, as the key's service could not be noted ({error})."
            return replace(loaded, for_model=Settings(provider="none"), withheld=problem)
        # What an override brings is not saved, and so neither is its owner.
        owners |= {k: v for k, v in self._owners_in_this_run.items() if k in self._overrides}
        self._owners_in_this_run = credentials.assign_owners(owners, loaded.settings.route)
        return self._withhold(loaded, self._owners_in_this_run)

    def _withhold(self, loaded: Loaded, owners: Owners) -> Loaded:
        if not (withheld := credentials.withheld(owners, loaded.settings.route, self._home)):
            return loaded
        change = {"provider": "none"} if withheld.stops_calls else {"api_key": ""}
        for_model = loaded.settings.model_copy(update=change)
        return replace(loaded, for_model=for_model, withheld=withheld.problem)

    def _assign_owners(self, saved: dict[str, Any], just_saved: Collection[str] = ()) -> Owners:
        owners = known = read_state(self._owners_file)
        with suppress(BadInput):  # a wrong value says nothing of where a key belongs
            given = {key: checked(key, saved[key]) for key in ROUTE_KEYS if saved.get(key)}
            owners = credentials.assign_owners(known, Settings(**given).route, just_saved)
        if owners != known:
            write_object(self._owners_file, owners)
        return owners

    def _read_values(self) -> Loaded:
        values: dict[str, Any] = {}
        problems, model_is_safe = [], True
        try:
            saved = self.saved()
        except BadInput as error:
            saved, problems, model_is_safe = {}, [str(error)], False
        for key, value in {**saved, **self._overrides}.items():
            try:
                if value is not None:
                    values[key] = checked(key, value)
            except BadInput as error:
                problems.append(f"In {self._home.settings}: {error}")
                model_is_safe = model_is_safe and _nearest_key(key) not in _MODEL_KEYS
        if not model_is_safe:
            values["provider"] = "none"
            problems[-1] += " No model is called until then."
        switches = vars(read_switches(self._home))
        switches = {k: values.get(k, v) if k in self._overrides else v for k, v in switches.items()}
        settings = Settings(**{**values, **switches})
        return Loaded(settings, Switches(**switches), problems, for_model=settings)


def environment_overrides() -> dict[str, Any]:
    """`BACKTRAIL_<KEY>`. Only `backtrail serve` has any: a started worker inherits none."""
    given = {name.lower(): value for name, value in os.environ.items()}
    names = {key: f"backtrail_{key}" for key in Settings.model_fields}
    return {key: checked(key, given[name]) for key, name in names.items() if name in given}


def check_key(key: str) -> None:
    if key not in Settings.model_fields:
        guess = _nearest_key(key)
        advice = f"did you mean {guess}?" if guess else "`backtrail config` lists them."
        raise BadInput(f"There is no setting named {key!r}; {advice}")


def checked(key: str, value: Any) -> Any:
    check_key(key)
    try:
        return getattr(Settings.model_validate({key: value}), key)
    except ValidationError as error:
        reason = error.errors()[0]["msg"].removeprefix("Value error, ").removeprefix("Input ")
        reason = re.sub(r"a valid integer.*", "a whole number", reason)
        starts = {"base_url": "http:// or https://", "sync_url": "postgresql://"}
        reason = f"should start with {starts[key]}" if key in starts else reason
        shown = "" if key in SECRET_KEYS else f", not {value!r}"
        raise BadInput(f"{key} {reason}{shown}.") from None


def _nearest_key(key: str) -> str | None:
    return next(iter(difflib.get_close_matches(key.lower(), Settings.model_fields, 1)), None)
