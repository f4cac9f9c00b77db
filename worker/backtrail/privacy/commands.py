"""The table of commands that take a secret without naming it, and those that print one."""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.matches import Matches
from backtrail.privacy.names import Kind, kind_in
from backtrail.privacy.values import (
    REDACTED,
    Span,
    fits,
    is_code,
    is_placeholder,
    is_sentence,
    value_at,
)

# To the end of the command, over quoted text and continued lines.
_ARGUMENTS = r"""(?=[ "',])(?:"[^"\n]{0,500}"|'[^'\n]{0,500}'|\\\n|[^\n|;&`]){0,1000}"""
_WORD = r"""(?:"[^"\n]{0,200}"|'[^'\n]{0,200}'|[^\s"'-]\S{0,200})"""
_USER = r"""(?P<quote>["'])?[\w.@\\${}/+-]{0,100}"""
_PAIR = r"""(?P<quote>["'])?(?!(?i:user|host|port|url|ttl))[\w.-]{1,100}="""


def _flag(names: str) -> str:
    return rf"""\s["']?(?:{names})(?:["'], |[ =]{{1,4}})"""


def _argument(number: int) -> str:
    """Return the argument at that position. It counts from one, and skips the flags."""
    flags = r"(?: -\S{1,40}){0,6}"
    return rf"^(?:{flags} {_WORD}){{{number - 1}}}{flags} "


# The texts without which a row cannot match, the command, and what stands in front of the secret.
_TAKES_A_SECRET = [
    ("curl", r"curl(?:\.exe)?", r"\s(?:-[a-zA-Z]{0,4}[uU]|--(?:proxy-)?user)[ =]?" + _USER + ":"),
    ("curl", r"curl", _flag("-b|--cookie") + _PAIR),
    ("http ,https ,xh ", r"(?:https?|xh)(?= )", _flag("-a|--auth") + _USER + ":"),
    ("mysql,mariadb", r"(?:mysql|mariadb)[\w-]{0,8}", r"\s-p(?=\S)"),
    ("mysqladmin", r"mysqladmin", _flag("password")),
    ("-cli", r"(?:redis|valkey|keydb)-cli", _flag("-a|AUTH|auth")),
    ("mongo,cqlsh,cypher-shell", r"mongo[a-z]{0,7}|cqlsh|cypher-shell", _flag("-p")),
    ("sqlcmd,bcp,isql", r"sqlcmd|bcp|isql", r"\s-P ?"),
    ("mosquitto_,ipmitool,zip", r"mosquitto_[ps]ub|ipmitool|(?:un)?zip", _flag("-P")),
    ("sqlplus,expdp,impdp", r"sqlplus|expdp|impdp", r"^(?: -\w+)? \w{1,40}/"),
    ("ldap", r"ldap[a-z]{3,7}", _flag("-w")),
    ("ldappasswd,slappasswd", r"s?l[d]?appasswd", _flag("-s|-a")),
    ("smbclient,rpcclient", r"smbclient|rpcclient", _flag("-U|--user") + _USER + "%"),
    ("lftp", r"lftp", _flag("-u") + _USER + ","),
    ("sshpass", r"sshpass", r"^ -p ?"),
    ("7z,rar ", r"7z[az]?|(?:un)?rar", r"\s-p(?=\S)"),
    (" login", r"(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login", _flag("-p")),
    (" login", r"(?:vault|bao|cargo) login", _argument(1) + r"(?!\w+=)"),
    ("unseal", r"operator unseal", _argument(1)),
    ("twine,useradd,usermod", r"twine|useradd|usermod", _flag("-p")),
    ("ssh-keygen", r"ssh-keygen", _flag("-N|-P")),
    ("openssl", r"openssl", _flag("-k|-K") + r"|\bpass:"),
    ("openssl,mkpasswd", r"openssl passwd|mkpasswd", r"^(?: -(?:salt|m) \S+| -\S+){0,6} "),
    ("htpasswd", r"htpasswd(?=(?: -\w+){0,3} -\w*b)", r"\s(?=" + _WORD + r"\s*(?:$|>|\)))"),
    ("rabbitmqctl", r"rabbitmqctl (?:add_user|change_password)", _argument(2)),
    ("net user,wpa_passphrase", r"net user|wpa_passphrase", _argument(2) + "(?!/)"),
    ("alias set", r"mc alias set", _argument(4)),
    ("-password", r"security add-\w{1,10}-password", _flag("-w")),
    ("securestring", r"ConvertTo-SecureString", r"^(?: -\w+){0,3} (?=[\"'])"),
    ("encrypt_string", r"encrypt_string", r"^(?: --\S+ [^\s\"']+){0,4} (?=[\"'])"),
    ("authtoken", r"ngrok(?: config)? (?:add-)?authtoken", _argument(1)),
    # Whatever goes into a store of secrets is one.
    ("secret set", r"secret set", _flag("-b|--body|--value")),
    ("put-parameter", r"put-parameter(?=[^|;&]{0,300}SecureString)", _flag("--value")),
    ("create secret", r"create secret", _flag("--from-literal") + _PAIR),
    ("secrets", r"secrets[ :]set", r"\s" + _PAIR),
    ("secrets set", r"secrets set(?! \S{1,100}=)", _argument(2)),
    ("kv put", r"kv put", r"""\s(?P<quote>["'])?(?:value|key)="""),
    ("pulumi", r"pulumi config set(?=[^\n]{0,300} --secret\b)", _argument(2)),
]

_READS_A_SECRET = re.compile(
    r"--(?:password|passphrase|token)-(?:stdin|fd)|--with-token|\bsudo -\w{0,3}S|"
    r"\b(?:ch|smb)?passwd\b|ansible-vault"
    r"|\bsecrets? (?:create|put|set|versions add)|\benv add\b|\b(?:kinit|cryptsetup)\b|\blogin -"
)
_ECHOED = re.compile(r"\b(?:echo(?: -[ne]{1,2})?|printf(?: ['\"]?%s(?:\\n)?['\"]?)?) ")
_HERE_STRING = re.compile(r"(?<!<)<<<(?!<) ?")
_PIPE = re.compile(r" ?\|(?:\s?\\?\n)?([^\n|;&]{1,200})")


def in_commands(text: str, hints: set[str]) -> Iterator[Span]:
    for own_hints, command, lead in _ROWS if hints & COMMAND_HINTS else ():
        if not hints.isdisjoint(own_hints):
            for call in re.finditer(command, text):
                yield from _after(lead, call["arguments"], call.start("arguments"))
    if "|" in text and ("echo " in text or "printf " in text):
        for echo in _ECHOED.finditer(text):
            value = value_at(text, echo.end())
            pipe = value and _PIPE.match(text, value.after)
            if (
                value
                and pipe
                and _READS_A_SECRET.search(pipe[1])
                and fits(Kind.PASSWORD, value.text)
            ):
                yield value.span
    if "<<<" in text:
        readers = Matches(_READS_A_SECRET, text)
        for string in _HERE_STRING.finditer(text):
            near = readers.starting_in(string.start() - 200, string.start())
            if near and "\n" not in text[near[-1].start() : string.start()]:
                value = value_at(text, string.end())
                if value and fits(Kind.PASSWORD, value.text):
                    yield value.span


def _after(lead: str, arguments: str, offset: int) -> Iterator[Span]:
    for found in re.finditer(lead, arguments):
        start = found.end()
        if quote := found.groupdict().get("quote"):  # opened in front of the user's name
            word = arguments[start:].partition(quote)[0]
        elif (value := value_at(arguments, start)) and arguments[start] not in "-<>#":
            word, start = value.text, value.start
            if not value.is_quoted and word.isalpha() and is_sentence(word + " "):
                continue  # a sentence about the command
        else:
            continue
        if not is_placeholder(word):
            yield offset + start, offset + start + len(word)


_ROWS = [
    (
        hints.split(","),
        rf"(?<![\w.])(?:{command})(?P<arguments>{_ARGUMENTS})",
        lead,
    )
    for hints, command, lead in _TAKES_A_SECRET
]
COMMAND_HINTS = {hint for hints, _, _ in _ROWS for hint in hints}

_PRINTS = re.compile(
    r"(?i)(?<![a-z])(?:echo|printf?|printenv|cat|get|read|show|view|reveal|access|output|find|jq|yq"
    r"|cut|awk|sed|log|lookup|select|create|generate|auth[ :]token|getenv)(?![a-z])"
)
# A secret that the command is given, and words that mean something else in a shell.
_NOT_ASKED_FOR = re.compile(
    r"[\w-]{1,80}[= ]['\"]?\[redacted\]|\b(?:pwd|PWD|key|keys|auth(?![ :]token))\b"
)
_PRINTS_UNNAMED = re.compile(
    r"\b(?:op read|(?:go)?pass (?:show )?[\w.-]+/|secrets (?:get|versions access))"
    r"|openssl rand|pwgen|--with-decryption|--reveal|keys list|\bsecrets/|\bcredential fill"
)
_PRINTS_ONLY_A_VARIABLE = re.compile(r"""(?:printenv |echo (?:-n )?"?\$\{?)\w+\}?"?""")
_PRINTS_ONE_FIELD = re.compile(r" --?(?:field|query|raw|plain)\b|\bop read ")
_STATUS = re.compile(
    r"(?i)(?:ok|done|yes|no|(?:un|not.?)?set|empty|missing|present|found|exists|success|\d{1,4})\W?"
)


def without_printed_secrets(command: str, output: str) -> str:
    """Hide the output of a command that prints a secret bare, as `printenv DB_PASSWORD` does."""
    if len(command) > 500 or output.count("\n") > 20:
        return output
    kind = kind_in(_NOT_ASKED_FOR.sub("", command))
    if _PRINTS_UNNAMED.search(command):
        kind = Kind.PASSWORD
    elif not kind or not _PRINTS.search(command):
        return output
    if kind > Kind.KEY and _PRINTS_ONLY_A_VARIABLE.fullmatch(command.strip()):
        return output if "\n" in output or is_placeholder(output) else REDACTED
    if _PRINTS_ONE_FIELD.search(command) and re.fullmatch(r"[\w ]{8,200}", output):
        return REDACTED if fits(kind, output) else output  # a password of several words
    if "\n" in output.strip():  # among other lines, a word has to show more
        kind = min(kind, Kind.TOKEN)

    def hide(line: re.Match[str]) -> str:
        word = line[0].strip('"')
        is_harmless = _STATUS.fullmatch(word) or word in command or is_code(word)
        is_file = re.fullmatch(r"[\w./-]+\.[a-z]{1,4}|[\w.-]+=[^=].*|\w+://.*", word)
        return REDACTED if fits(kind, word) and not is_harmless and not is_file else line[0]

    return re.sub(r"(?m)^\S+$", hide, output)
