"""Telling names in languages other than English, and the values that their sentences give.

Word order differs too much for a grammar of each language. So the less clearly a word is linked
to the name, the more it must look like a secret.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from backtrail.privacy.assignments import CODE_WORDS, assigned
from backtrail.privacy.names import Kind, Mention, kind_of
from backtrail.privacy.values import (
    WIDE_PUNCTUATION,
    Span,
    fits,
    is_code,
    is_placeholder,
    looks_random,
    pieces,
)

# By English name, the stems to which an ending may be added. A space may also be `_`, `-` or none.
_STEMS = {
    "password": (
        "passwort,kennwort,zugangscode,wachtwoord,lösenord,losenord,passord,adgangskode,kodeord,"
        "salasan,contraseña,contrasena,senha,palavra passe,mot de passe,parola,parolă,hasło,hasła,"
        "haslo,heslo,jelszó,jelszo,lozink,şifre,sifre,kata sandi,kata laluan,mật khẩu,mat khau,"
        "nenosiri,парол,лозинк,κωδικ,סיסמ,كلمة المرور,كلمة مرور,كلمة السر,كلمة سر,رمز,گذرواژه,"
        "پسورد,پاس ورڈ,पासवर्ड,পাসওয়ার্ড,கடவுச்சொல்,పాస్‌వర్డ్,รหัสผ่าน,密码,密碼,口令,"
        "パスワード,パスフレーズ,暗証番号,비밀번호,비밀 번호,패스워드,비번,암호"
    ),
    "token": (
        "geheimnis,secreto,segredo,segreto,sekret,rahasia,jeton,clave,bí mật,секрет,токен,توکن,"
        "टोकन,টোকেন,โทเค็น,โทเคน,令牌,權杖,密钥,密鑰,秘钥,金鑰,私钥,凭证,憑證,授权码,"
        "トークン,シークレット,秘密鍵,토큰,시크릿"
    ),
    "key": (
        "schlüssel,schluessel,sleutel,nyckel,llave,chave,chiave,clé,klucz,klíč,anahtar,kunci,khóa,"
        "khoá,ключ,κλειδ,מפתח,مفتاح,کلید,कुंजी,คีย์,キー,鍵,키"
    ),
}
# Each row has the longest word of a stem, without which the stem cannot be in a text.
_NAMES = [
    (max(stem.split(), key=len), stem.replace(" ", r"[ _-]?"), english)
    for english, stems in _STEMS.items()
    for stem in stems.split(",")
]
FOREIGN_HINTS = {hint for hint, _, _ in _NAMES if hint.isascii()}
_FOREIGN_LETTER = "[^\x00-\xbf\u2000-\u2bff]"  # and not a dash, an arrow or a box
SHORTEST_IN_A_COMPOUND = 7  # a shorter stem must begin its word: `senha`, but not `desenhar`
REACH = 60  # how far from its name a value is looked for
LONGEST_VALUE = 500

# Thai, Korean, Japanese and Chinese, in which a value may touch the words around it.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_QUOTES = "\"'`«»„“”\u2018\u2019「」『』【】"
# These are compiled on first use, since few texts need them and every hook imports them.
_WORD = rf"[^\s{_UNSPACED}{WIDE_PUNCTUATION}{_QUOTES}:=,;\u060c\u2013\u2014]{{4,}}"
_ENDING = r"[a-z\u00df-\u024f\u0370-\u0dff]{0,6}"
_CLAUSE_END = r"[。\uff01\uff1f\uff1b\u0964\n]|[.!?;](?:\s|$)"
_ASCII_VERBS = r" (?:ist|lautet|war|es|era|est|sera|er|jest|je|este|adalah|ialah)\b"
_VERBS = (
    rf"{_ASCII_VERBS}|\b(?:será|é|è|är|là|это|теперь"
    r"|είναι|היא|הוא|هي|هو|है)\b"
    r"|[是为為成はをが는은를을\uff1a\uff1d]|คือ|เป็น"
)
_FILLER = rf"[\s*{_QUOTES}]{{0,6}}"
_FORMAT = r"%[\d.$]{0,4}l?[sdu]\b"  # as in printf
_SIGNS = r"[:=\u2013\u2014→]|\s-\s"
# A commit, a ticket and a path, which a sentence about passwords may well end with.
_REFERENCE = r"[0-9a-f]{7,12}|[0-9a-f]{40}|[A-Z]+-\d+|#\d+|/.*|[\w.-]+/[a-z_]+[/.].*|.+@.+\.[a-z]+"


def foreign_mentions(text: str, lowered: str, hints: set[str]) -> Iterator[Mention]:
    """Give the telling names that are not English, in their order."""
    if not text.isascii() and re.search(_FOREIGN_LETTER, text):
        lowered = text.replace("İ", "i").lower()  # the one letter that would grow
        hints = {hint for hint, _, _ in _NAMES if hint in lowered}
    elif hints.isdisjoint(FOREIGN_HINTS):
        return
    stems = [
        (stem, english)
        for hint, pattern, english in _NAMES
        if hint in hints
        for stem in re.finditer(pattern, lowered)
    ]
    end = 0
    for stem, english in sorted(stems, key=lambda found: found[0].start()):
        if stem.start() >= end and (name := _mention(text, stem, english)):
            end = name.end
            yield name


def _mention(text: str, stem: re.Match[str], english: str) -> Mention | None:
    """Judge the identifier around a stem as its English twin: `SENHA_DB` as `PASSWORD_DB`."""
    start, end = stem.span()
    previous = text[max(0, start - 1) : start]
    is_inside_a_word = previous.islower() and text[start].islower()
    if is_inside_a_word and len(stem[0]) < SHORTEST_IN_A_COMPOUND:
        return None
    end += len(_prefix(_ENDING, text[end : end + 6]))
    left = _prefix(r"(?a)[\w.-]*", text[max(0, start - 40) : start][::-1])[::-1]
    is_identifier = text[start:end].isascii() or text.startswith("_", end)
    right = _prefix(r"(?a)[\w-]*", text[end : end + 40]) if is_identifier else ""
    start, end = start - len(left), end + len(right)
    twin = f"{left}_{english}_{right}".strip("_")
    twin = twin.upper() if text[start:end].isupper() else twin
    return Mention(twin, kind, start, end) if (kind := kind_of(twin)) else None


def _prefix(pattern: str, text: str) -> str:
    match = re.match(pattern, text)
    return match[0] if match else ""


def assigned_to_foreign(text: str, name: Mention) -> Iterator[Span]:
    """Find what `assigned` does, without the words of a message such as "Password unchanged"."""
    for start, end in assigned(text, name):
        value, link = text[start:end], text[name.end : start]
        is_message = link == " " and not looks_random(value)
        if value.isascii() and not is_message and not re.search(_FORMAT, value):
            yield start, end


def in_a_foreign_sentence(text: str, name: Mention, is_english: bool) -> Iterator[Span]:
    """Find the values in a name's clause. An English name counts only before a foreign verb."""
    after = text[name.end : name.end + REACH]
    if is_english and not re.search(_ASCII_VERBS if after.isascii() else _VERBS, after):
        return
    link = rf"(?:{_VERBS}){_FILLER}:?" if is_english else rf"(?:{_VERBS}|{_SIGNS})"
    for word in _words(text, name.end, name.end + REACH):
        gap = text[name.end : word.start()]
        is_linked = bool(re.search(rf"{link}{_FILLER}\Z", gap))
        if not is_linked and re.search(_CLAUSE_END, gap):
            break
        is_next = not is_english and bool(re.fullmatch(_FILLER, gap))
        is_stated = is_linked and bool(re.fullmatch(rf"{_FILLER}{link}{_FILLER}", gap))
        start, value = _trimmed(word)
        if is_next or is_stated:
            is_secret = _is_random(name.kind, value) or (is_stated and _is_chosen(name, word))
        elif is_linked:
            is_secret = _is_random(name.kind, value) and not re.fullmatch(_REFERENCE, value)
        else:
            is_secret = not is_english and _is_unmistakable(name.kind, value)
        if is_secret:
            yield start, start + len(value)
            return
        if "\n" in gap:
            break
    if not is_english:  # "Xy12345 is the password"
        for word in _words(text, max(0, name.start - REACH // 2), name.start):
            start, value = _trimmed(word)
            between = text[start + len(value) : name.start]
            is_near = word.end() <= name.start and not re.search(
                rf"[,\uff0c]|{_CLAUSE_END}", between
            )
            if is_near and _is_unmistakable(name.kind, value):
                yield start, start + len(value)


def _words(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Give the words that begin in a stretch of the text, and could be a value."""
    for word in re.compile(_WORD).finditer(text, start, end + LONGEST_VALUE):
        if word.start() >= end:
            return
        if word[0].isascii() or not word[0].isalpha():  # or it is a word of the sentence
            yield word


def _trimmed(word: re.Match[str]) -> tuple[int, str]:
    value = word[0].lstrip("*(")
    return word.end() - len(value), value.rstrip(".?*" if "(" in value else ".?*)")


def _is_random(kind: Kind, value: str) -> bool:
    # `looks_random` knows only English letters.
    spelled = "".join("x" if not char.isascii() and char.isalpha() else char for char in value)
    could_be = value.isascii() or sum(map(str.isdigit, value)) > 1
    is_written_out = not is_code(value) and not re.search(_FORMAT, value)
    return could_be and is_written_out and fits(min(kind, Kind.TOKEN), spelled)


def _is_chosen(name: Mention, word: re.Match[str]) -> bool:
    """Whether a stated password is a number, is quoted, or stands out from another script."""
    text, value = word.string, _trimmed(word)[1]
    if name.kind != Kind.PASSWORD or len(value) < 4 or not value.isascii() or is_placeholder(value):
        return False
    if value.isdigit():
        return True
    is_quoted = text[word.start() - 1] in _QUOTES.replace("`", "")
    is_latin = text[name.end - 1] < "\u0250"
    ends_clause = re.match(
        rf" ?(?:$|[,\uff0c]|です|입니다|{_CLAUSE_END})", text[word.end() : word.end() + 5]
    )
    stands_out = is_quoted or (not is_latin and bool(ends_clause))
    return stands_out and not is_code(value) and CODE_WORDS.isdisjoint(pieces(value))


def _is_unmistakable(kind: Kind, value: str) -> bool:
    """Whether it mixes both letter cases with several digits, as names in code seldom do."""
    is_mixed = not value.islower() and not value.isupper() and sum(map(str.isdigit, value)) > 2
    is_plain = is_code(value) or is_placeholder(value) or re.fullmatch(_REFERENCE, value)
    return kind > Kind.KEY and is_mixed and looks_random(value) and not is_plain
