"""Links that let in whoever has them: one-time secrets, resets, invitations and webhooks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.names import word_set
from backtrail.privacy.values import Span, pieces

# Services whose links say nothing of their purpose.
_SERVICES = (
    *("pwpush.com/", "privnote.com/", "yopass.se/", "password.link/", "1ty.me/", "scrt.link/"),
    *("send.bitwarden.com/", "share.1password.com/", "share.doppler.com/", "wormhole.app/"),
    *("mega.nz/", "we.tl/", "discord.gg/", "chat.whatsapp.com/", "signal.group/", "t.me/+"),
    *("hc-ping.com/", "nosnch.in/", "smee.io/", "api.vercel.com/v1/integrations/deploy/"),
)
_HOST_LABELS = r"(?:^|\.)(?:(?:web)?hooks?|secrets?|one-?time[\w-]*|ots|pwpush|yopass|invite)\."
# After one of these words in a link, a random part is its credential.
_PURPOSES = word_set(
    "secret secrets onetime once otp burn reset recover recovery password invite invites invitation"
    " invitations join joinchat magic magiclink passwordless login signin verify verification"
    " confirm confirmation activate activation unlock unsubscribe claim redeem token ticket"
    " callback hook hooks webhook webhooks webhookb incomingwebhook trigger heartbeat key private"
)
# After one of these, the link names a page or a version, whatever the project is called.
_PAGES = word_set(
    "commit commits blob tree raw blame compare pull pulls merge_requests issues releases archive"
    " runs jobs builds pipelines workflows docs wiki blog questions packages gist snippets assets"
)
_PAGE_HOSTS = ("gist.", "raw.", "docs.")
# A parameter of these names is a credential in any link.
_PARAMETERS = word_set("code oobcode authcode otp ticket invite invitation reset rlkey room")
# And one of these is not.
_PUBLIC_PARAMETERS = (
    r"utm_|.*date$|(?:client|app|tenant)_?id|state|ref|sha|commit|code_challenge|redirect"
)

_LINK = r"https?://(?:[^\s/@]{0,200}@)?([\w.-]+)(?::\d+)?([/?#][\w/?#&=%.,~+@:!$*;-]*)"
_PART = r"(?:(?<=[?&#;])(?P<name>[\w.-]{1,40})=)?(?P<value>[^/?#&]*[^/?#&.,:;!*])"
_MAY_BE_A_CODE = r"[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z]|[A-Za-z]{24}"
_FILE_NAME = r"\.[a-z]{2,4}$"
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
LONG_CODE = 16


def in_links(text: str) -> Iterator[Span]:
    for link in re.finditer(_LINK, text, re.ASCII):
        host = link[1].lower()
        if not host.startswith(_PAGE_HOSTS) and re.search(_MAY_BE_A_CODE, link[2]):
            yield from _credentials(link, host)


def _credentials(link: re.Match[str], host: str) -> Iterator[Span]:
    address = host + link[2][:40]
    is_service = address.startswith(_SERVICES) or address.partition(".")[2].startswith(_SERVICES)
    has_purpose = bool(re.search(_HOST_LABELS, host))
    for part in re.compile(_PART).finditer(link.string, *link.span(2)):
        name, value = (part["name"] or "").lower(), part["value"]
        if not name and value in _PAGES and "hook" not in host:
            return
        if is_service:
            is_secret = len(value) > 5 and not re.fullmatch(r"[a-z_.-]+", value)
        elif name:
            may_be = name in _PARAMETERS or has_purpose or _tells_purpose(part["name"])
            is_public = re.match(_PUBLIC_PARAMETERS, name)
            is_secret = may_be and not is_public and _is_random(value, LONG_CODE)
        elif has_purpose:
            is_secret = _is_random(value, 6)
        else:  # a key after `#`, which a browser keeps from the server
            is_fragment = link.string[part.start() - 1] == "#" and not re.search(r"[.:]", value)
            has_both_cases = not value.islower() and not value.isupper()
            is_secret = is_fragment and has_both_cases and _is_random(value, 20)
        if is_secret:
            yield part.span("value")
        has_purpose = has_purpose or _tells_purpose(value)


def _tells_purpose(part: str) -> bool:
    """Whether it is like `reset-password`, and not the title of an article about that."""
    words = pieces(part[:40])
    is_name = len(words) <= 3 and "public" not in words
    is_telling = is_name and not _PURPOSES.isdisjoint([*words, "".join(words)])
    return is_telling and (part.endswith((".php", ".aspx")) or not re.search(_FILE_NAME, part))


def _is_random(part: str, shortest: int) -> bool:
    """Whether it is a code, and not a number, a date, a file's name or words."""
    if len(part) < shortest or re.search(rf"(?i:^https?[:%]|^%2f)|{_FILE_NAME}", part):
        return False
    chunks = re.split(r"[^A-Za-z0-9]+", re.sub(r"%\w\w", "-", part))
    is_title = sum(bool(re.fullmatch(r"(?![a-f]+$)[A-Za-z][a-z]{2,}", one)) for one in chunks) > 2
    return not is_title and (bool(re.search(_UUID, part.lower())) or any(map(_is_jumble, chunks)))


def _is_jumble(chunk: str) -> bool:
    if len(chunk) < 6 or chunk.isdigit():
        return False
    parts = pieces(chunk)
    if len(parts) < 3:  # a word, perhaps with a number
        return len(chunk) >= 24
    in_words = sum(len(one) for one in parts if len(one) > 1 and re.search("[aeiouy]", one))
    is_words = in_words >= len(chunk) * 0.75 and max(map(len, parts)) < LONG_CODE
    is_choppy = len(chunk) >= LONG_CODE and len(parts) > len(chunk) / 3
    return sum(map(str.isdigit, parts)) > 1 or is_choppy or not is_words
