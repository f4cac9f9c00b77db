"""Which service each saved credential belongs to, and so whether it may be sent.

Settings change one key at a time, so a key and an address that stand side by side need not be
meant for each other. A service is an address's scheme, host and port.
"""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from backtrail.base.home import Home

ANTHROPIC, OPENAI = "https://api.anthropic.com", "https://api.openai.com"
_KEY_FORMS = {
    ANTHROPIC: r"sk-ant-",
    OPENAI: r"sk-(proj-|svcacct-|admin-|None-|\w+T3BlbkFJ)",  # many others begin with sk- too
    "https://openrouter.ai": r"sk-or-",
    "https://api.groq.com": r"gsk_",
}
_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")

# By setting: the credential's `fingerprint`, and its `service`, which is "" until one is known.
Owners = dict[str, dict[str, str]]


def service_of(url: str) -> str:
    try:
        parts = urlsplit(url.strip().lower())
    except ValueError:
        return "an address that cannot be read"
    host = parts.netloc.rpartition("@")[2]
    host = host.removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{host}" if host else url


@dataclass(frozen=True)
class Route:
    """A route says where model calls go, and with which credential."""

    provider: str
    base_url: str
    api_key: str
    provider_env: Mapping[str, str]

    @property
    def runs_claude(self) -> bool:
        return self.provider in ("auto", "claude-cli")

    @property
    def takes_key(self) -> bool:
        return self.provider not in ("none", "codex-cli")

    @property
    def uses_cloud(self) -> bool:
        """Claude Code then signs in to that cloud, and reads neither key nor address."""
        values = (self.provider_env.get(name, "").lower() for name in _CLOUDS)
        return self.runs_claude and any(value in ("1", "true", "yes", "on") for value in values)

    @property
    def address(self) -> str:
        """Empty for the provider's own."""
        if self.runs_claude:
            return self.provider_env.get("ANTHROPIC_BASE_URL", self.base_url)
        return self.base_url

    @property
    def service(self) -> str:
        if self.address:
            return service_of(self.address)
        if not self.takes_key:
            return ""
        return OPENAI if self.provider == "openai" else ANTHROPIC

    @property
    def token(self) -> str:
        """Return the credential that `provider_env` gives Claude Code in place of its sign-in."""
        env = self.provider_env
        return env.get("ANTHROPIC_API_KEY") or env.get("ANTHROPIC_AUTH_TOKEN", "")

    @property
    def sends_api_key(self) -> bool:
        is_overridden = self.runs_claude and "ANTHROPIC_API_KEY" in self.provider_env
        return bool(self.api_key) and not is_overridden and not self.uses_cloud

    @property
    def replaces_sign_in(self) -> bool:
        return self.runs_claude and not self.uses_cloud and bool(self.token or self.sends_api_key)

    def credentials(self) -> dict[str, tuple[str, "Route"]]:
        """Give each setting's secret, with the route that it would take."""
        headers = self.provider_env.get("ANTHROPIC_CUSTOM_HEADERS", "") if self.address else ""
        through_claude = self if self.runs_claude else replace(self, provider="auto")
        found = {
            "api_key": (self.api_key, self),
            "provider_env": (self.token or headers, through_claude),
        }
        return {name: pair for name, pair in found.items() if pair[0]}


@dataclass(frozen=True)
class Objection:
    problem: str
    stops_calls: bool  # otherwise they go on without the key, as a local server needs none


def assign_owners(known: Owners, route: Route, just_saved: Collection[str] = ()) -> Owners:
    """Who owns each credential, after a change of the settings `just_saved`, or by hand."""
    owners: Owners = {}
    for name, (secret, way) in route.credentials().items():
        fingerprint, before = _fingerprint(secret), known.get(name, {})
        is_new = before.get("fingerprint") != fingerprint
        if name == "provider_env" and "ANTHROPIC_BASE_URL" in way.provider_env:
            service = way.service
        elif name in just_saved and is_new and not {"base_url", "provider"} & {*just_saved}:
            service = way.service if way.address and _suits(secret, way) else ""
        elif name in just_saved or is_new:
            service = _stated_owner(secret, way)
        else:
            service = before.get("service") or _late_owner(secret, way)
        owners[name] = {"fingerprint": fingerprint, "service": service}
    return owners


def after_use(known: Owners, route: Route) -> Owners:
    """A credential that had no owner yet belongs to the first service that gets it."""
    owners = dict(known)
    for name, (secret, way) in route.credentials().items():
        unowned = {"fingerprint": _fingerprint(secret), "service": ""}
        if known.get(name) == unowned and _issuer(secret) == way.service:
            owners[name] = {**unowned, "service": way.service}
    return owners


def withheld(owners: Owners, route: Route, home: Home) -> Objection | None:
    if not route.takes_key or route.uses_cloud:
        return None
    if route.runs_claude and route.service != ANTHROPIC and not route.replaces_sign_in:
        return Objection(_sign_in_problem(route, home), stops_calls=True)
    is_sent = {"api_key": route.sends_api_key, "provider_env": route.replaces_sign_in}
    for name, (secret, _) in route.credentials().items():
        owner = owners[name]["service"]
        may_go = route.service == (owner or _issuer(secret))
        if is_sent[name] and not may_go:
            stops_calls = route.runs_claude or not route.address or route.service in _KEY_FORMS
            problem = _key_problem(name, owner or _issuer(secret), route, home)
            meanwhile = "no model is called" if stops_calls else "calls go without it"
            return Objection(f"{problem} Until then {meanwhile}.", stops_calls)
    return None


def _stated_owner(secret: str, route: Route) -> str:
    """It was written beside its address, or saved a second time: the user's word counts."""
    issuer = _issuer(secret)
    if issuer and (not route.address or route.service in _KEY_FORMS):
        return issuer
    return route.service if route.address or not route.runs_claude else ""


def _late_owner(secret: str, route: Route) -> str:
    """It was saved before its address. An issuer's key also waits for the provider's name."""
    is_chosen = (route.takes_key and route.provider != "auto") or not _issuer(secret)
    return route.service if route.address and is_chosen and _suits(secret, route) else ""


def _suits(secret: str, route: Route) -> bool:
    issuer = _issuer(secret)
    if route.service in _KEY_FORMS:
        return issuer == route.service
    # Any other server may be a gateway to the issuer, if it is spoken to as the issuer would be.
    return not issuer or (issuer == ANTHROPIC) == (route.provider != "openai")


def _issuer(secret: str) -> str:
    return next((service for service, form in _KEY_FORMS.items() if re.match(form, secret)), "")


def _fingerprint(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:16]


def _sign_in_problem(route: Route, home: Home) -> str:
    setting = "provider_env" if "ANTHROPIC_BASE_URL" in route.provider_env else "base_url"
    if route.provider == "auto" and setting == "base_url":  # A setup is halfway through.
        return (
            f"To use the model at {route.service}, name its API, as in "
            f"{home.command('config provider openai')}. No model is called until then, or until "
            f"you run {home.command('config base_url --unset')}."
        )
    return (
        f"Your Claude sign-in is not sent to {route.service}, the address in {setting}, so no "
        f"model is called; name that server's API, as in {home.command('config provider openai')}, "
        f"give its key with {home.command('config api_key -')}, "
        f"or run {home.command(f'config {setting} --unset')}."
    )


def _key_problem(name: str, owner: str, route: Route, home: Home) -> str:
    reason = f"it belongs to {owner}" if owner else "it does not look like a key of theirs"
    remedies = [f"save a key for that server with {home.command(f'config {name} -')}"]
    if not route.address:
        remedies.append(f"name the key's own with {home.command('config base_url ADDRESS')}")
    if route.provider == "auto":
        remedies.append(f"choose its API with {home.command('config provider NAME')}")
    return (
        f"The key in {name} is not sent to {route.service}, as {reason}; {', '.join(remedies)}, "
        f"or remove it with {home.command(f'config {name} --unset')}."
    )
