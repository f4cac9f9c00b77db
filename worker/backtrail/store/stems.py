"""Stems for languages other than English, which is the only one that FTS5 stems by itself.

A record is indexed with the stems of its own language. A query is too short to tell its language,
so it asks for its words' stems in every language that they could belong to.
"""

import unicodedata

import Stemmer  # type: ignore[import-not-found]

# A private character begins each stem, so that no stem is taken for a word of another language.
_MARK = "\ue001"

# Snowball's stemmer for each script, by the first word of its letters' names in Unicode.
_BY_SCRIPT = {
    "ARABIC": "arabic",
    "ARMENIAN": "armenian",
    "CYRILLIC": "russian",
    "DEVANAGARI": "hindi",
    "GREEK": "greek",
    "TAMIL": "tamil",
}
# Languages in Latin letters are told apart by common words that English and code seldom use.
_COMMON_WORDS = {
    "dutch": "de het een en van niet voor met zijn dat ook naar op wordt",
    "french": "le la les des du un une et est pas pour dans sur que qui avec sont",
    "german": "der die das den dem ein eine und ist nicht mit auf für von zu sind wird",
    "italian": "il la le gli di che è una della delle del sono con sul nel più",
    "polish": "się nie jest na że są dla przez od po jak ale czy oraz",
    "portuguese": "de da dos das um uma não que para em na são está foi pelo",
    "spanish": "de el la los las del un una es que para por con en está están",
    "swedish": "och att det är en ett på inte för med som av till har",
}
_LATIN = {language: frozenset(words.split()) for language, words in _COMMON_WORDS.items()}
_ANY_COMMON_WORD = frozenset().union(*_LATIN.values())
# A text needs two different ones of its language, and at least one in every so many words.
_WORDS_PER_COMMON_WORD = 20


def fold(word: str) -> str:
    """Remove differences of case, such as that of ß and SS, and the dots of ё."""
    return word.casefold().replace("ё", "\N{CYRILLIC SMALL LETTER IE}")


def latin_language(text: str) -> str | None:
    """Return the text's language, if it is one in Latin letters that we stem. English is not."""
    words = text.lower().split()
    if len(common := _ANY_COMMON_WORD.intersection(words)) < 2:
        return None
    language = max(_LATIN, key=lambda name: len(_LATIN[name] & common))
    if len(_LATIN[language] & common) < 2:
        return None
    uses = sum(word in _LATIN[language] for word in words)
    return language if uses * _WORDS_PER_COMMON_WORD >= len(words) else None


def stem(word: str, latin: str | None) -> str | None:
    """Return the word's stem, or None if we have no stemmer for it.

    `latin` is the language to assume for a word in Latin letters.
    """
    script = unicodedata.name(word[0], "").partition(" ")[0]
    language = latin if script == "LATIN" else _BY_SCRIPT.get(script)
    if not language:
        return None
    # A stemmer is not safe to share between threads, and takes microseconds to make.
    return str(Stemmer.Stemmer(language, 0).stemWord(fold(word))) or None


def indexed_stem(word: str, latin: str | None) -> str | None:
    """Return the word's stem as the index holds it."""
    found = stem(word, latin)
    return found and _MARK + found


def asked_stems(word: str) -> list[str]:
    """Return each stem, as the index holds it, that a word of a query may have."""
    return sorted({found for latin in _LATIN if (found := indexed_stem(word, latin))})
