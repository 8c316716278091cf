"""Rules for signs, addresses and Roman numerals, and the sorting of punctuation into marks."""

from __future__ import annotations

import re
import unicodedata

from voxprep.text.choices import or_else
from voxprep.text.english import numbers
from voxprep.text.english.quantities import CURRENCIES, UNIT
from voxprep.text.english.rules import (
    Match,
    ReadingOptions,
    after,
    before,
    fixed,
    rule,
    table,
    word_before,
    word_set,
)

_SIGNS = table(
    "& and, @ at, % percent, + plus, = equals, × times, ÷ divided by, ± plus or minus, − minus, ° degrees, "
    "≈ approximately, ≠ is not equal to, ≤ less than or equal to, ≥ greater than or equal to, "
    "√ the square root of, ∞ infinity, § section, ¶ paragraph, © copyright, ‰ per mille, # hash, "
    "α alpha, β beta, γ gamma, δ delta, Δ delta, ε epsilon, θ theta, λ lambda, μ mu, π pi, σ sigma, "
    "Σ sigma, τ tau, φ phi, ω omega, Ω omega"
) | {sign: re.sub("[()]", "", name) for sign, name in CURRENCIES.items() if len(sign) == 1}
_IN_ADDRESS = table(". dot, @ at, / slash, : colon, - dash, _ underscore, + plus, = equals, & and, % percent")
_DOMAINS = "com|org|net|edu|gov|io|ai|dev|app|info|co|uk|de|fr|jp|cn|ca|au|eu|tv"
_FILES = "txt|pdf|docx?|xlsx?|csv|json|html?|py|js|exe|zip|png|jpe?g|gif|wav|mp[34]"
_SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_COUNTED = word_set(
    "act appendix article book bowl chapter class episode figure grade level part phase scene schedule "
    "section stage table tier title type vol volume war"
)
_RULERS = word_set(
    "alexander alfonso benedict boniface catherine charles christian clement constantine edward elizabeth "
    "ferdinand francis frederick george gregory gustav henry innocent ivan james john leo louis mary "
    "napoleon nicholas paul peter philip pius ramesses ramses richard urban victor wilhelm william"
)

_MARKS = {
    **{mark: mark for mark in ".,?!:;…-–—~'"},
    **dict.fromkeys("、·・،", ","),
    **dict.fromkeys("―‒⸺⸻", "—"),
    **dict.fromkeys('"«»„‟″′「」『』', '"'),
    **{"。": ".", "‽": "?", "؟": "?", "〜": "~", "⋯": "…", "<": "(", ">": ")"},
}
_MARK_OF_CATEGORY = {"Ps": "(", "Pe": ")", "Pi": '"', "Pf": '"', "Pd": "–"}


def mark(character: str) -> str | None:
    """The mark for a character; nothing for one that is only seen, and None for one that may be spoken."""
    if character in _MARKS:
        return _MARKS[character]
    category = unicodedata.category(character)
    if category in _MARK_OF_CATEGORY:
        return _MARK_OF_CATEGORY[category]
    if category == "So":
        # Pictures are not read out. A damaged character, braille and letter-like signs stand for speech.
        spoken = (
            "\u2100" <= character <= "\u214f" or "\u2800" <= character <= "\u28ff" or character == "\ufffd"
        )
        return None if spoken and character not in "™℠" else ""
    if category == "Cn" and "\U0001f000" <= character <= "\U0001faff":
        return ""  # an emoji newer than this Python
    return (
        "" if (category[0] == "P" and character not in "*‱") or category == "Sk" or character == "|" else None
    )


@rule(
    r"(?:(?i:https?://|file://|www\.)[!#-'*-;=?-Z_a-z]{0,200}[A-Za-z\d]|(?a:[\w.+-]{1,64}@[\w-]{1,64}(?:\.[\w-]{1,64})+(?:/[\w-]+)*)"
    rf"|(?a:[\w-]{{1,64}}(?:\.[\w-]{{1,64}}){{0,4}}\.(?:{_DOMAINS}|{_FILES})\b(?:/[\w-]+)*))"
)
def address(match: Match, settings: ReadingOptions) -> str:
    """A web or mail address, or a file name."""
    words = []
    for part in re.findall(r"[A-Za-z]+|\d+|.", match[0]):
        if part.isdigit():
            words.append(numbers.cardinal(part) if len(part) < 3 else numbers.digits(part))
        elif part.isalpha():
            words.append(part.upper() if part in ("a", "ai", "io", "de", "ca", "au", "eu", "edu") else part)
        else:
            words.append(_IN_ADDRESS.get(part) or {"?": "question mark", "#": "hash"}.get(part, ""))
    return " ".join(words)


@rule(r"[A-Z]{1,2}&[A-Z](?![A-Za-z'])")
def joined_initials(match: Match, settings: ReadingOptions) -> str:
    return " ".join(match[0]).replace("&", "and")


@rule(r"(?i)(e\.g|i\.e)(?:\.|(?![A-Za-z]))")
def latin(match: Match, settings: ReadingOptions) -> str | None:
    if not settings.conventions.translate_latin:
        return None
    return "for example" if match[1].lower() == "e.g" else "that is"


@rule(r"(?=[MDCLXVI])M{0,3}(?:CM|CD|D?C{0,3})(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})(?<=[A-Z])('s)?(?![\w'])")
def roman(match: Match, settings: ReadingOptions) -> str | None:
    """Roman numerals, where neither a word nor an initialism is as likely."""
    numeral, ending, previous = match[0].removesuffix("'s"), match[1] or "", word_before(match)
    if not before(match).endswith((f"{previous} ", "Vol. ")):
        previous = ""
    value = numbers.from_roman(numeral)
    low = set(numeral) <= set("IVX")
    if numeral == "I" and not _is_numeral_one(match, previous):
        return None
    initial = len(numeral) == 1 and re.match(r"\. [A-Z]", after(match))
    if low and previous.lower() in _RULERS and not initial:
        return f"the {numbers.ordinal(value)}{ending}"
    counted = previous.lower() in _COUNTED and (
        low or len(numeral) > 2 or previous in ("Bowl", "PART", "CHAPTER")
    )
    named = low and len(numeral) > 1 and numeral not in ("XX", "XXX", "XI", "IV", "VI")
    titled = numeral in ("IV", "VI", "XI") and previous.istitle() and previous not in ("An", "The")
    return numbers.cardinal(value) + ending if counted or named or titled else None


def _is_numeral_one(match: Match, previous: str) -> bool:
    """Whether "I" is not the pronoun, as it is in "the book I read" and "I told Mary I would"."""
    if previous.lower() in _RULERS:
        return bool(re.match(r"[.,;)]|$| (?:of|and|was(?= [a-z]+(?:ed|n)\b))\b", after(match)))
    return previous.istitle() or (previous.lower() in _COUNTED and not re.match(" [A-Za-z]", after(match)))


@rule(rf"(?<=[\w)])(⁻?)([{_SUPERSCRIPTS}]+)|(?<=[\w)])\^(-?)(\d+)")
def _power(match: Match, settings: ReadingOptions) -> str:
    sign, exponent = match[1] or match[3], unicodedata.normalize("NFKC", match[2] or match[4])
    if not re.search(r"[\d)]$|\b[A-Za-z]{1,2}$", before(match)):
        return ""  # a footnote
    if not sign and exponent in ("2", "3"):
        return "squared" if exponent == "2" else "cubed"
    return f"to the power of {'negative ' if sign else ''}{numbers.cardinal(exponent)}"


_OPERAND = rf"(?=[{''.join(sign for sign in CURRENCIES if len(sign) == 1)}]?\.?\d)"
_ENDS_IN_QUANTITY = re.compile(
    rf"(?:[\d%]|\d ?(?i:[ap]\.?m\.?)|\d(?i:th|st|nd|rd)|\b(?i:noon)"
    rf"|(?<![A-Za-z\d])\d+(?:[kK¢€]|[ /]?{UNIT}(?<!in))) ?$"
)


@rule(rf"[-–−] ?{_OPERAND}")
def _between_numbers(match: Match, settings: ReadingOptions) -> str | None:
    spaced = before(match).endswith(" ")
    if not _ENDS_IN_QUANTITY.search(before(match)) or (spaced and not match[0].endswith(" ")):
        return None
    if "−" in match[0] or re.search(r"=|\bequals\b", after(match)):
        return "minus"
    # No range falls from thousands to a few, unless they are years.
    if re.search(r"(?<![\d,.])(?!1[5-9]|20)\d{4,}$", before(match)) and re.match(
        r"\d\d?(?![,.:]?\d)", after(match)
    ):
        return "-"
    # Among letters and more hyphens, it only parts the groups of a code.
    token = before(match).rpartition(" ")[2] + match[0] + after(match).partition(" ")[0]
    return "-" if token.count("-") > 2 and re.search("-[A-Za-z]-|-[A-Za-z]+-[A-Za-z]-", token) else "to"


@rule(r"(?s).")
def _sign(match: Match, settings: ReadingOptions) -> str | None:
    return _SIGNS.get(match[0])


times = fixed(r"(?<=\d)x(?=\d)|(?<=\d )x(?= \d)", "by")

RULES = (
    _between_numbers,
    _power,
    rule(rf"(?<![^ (=:?!])[-−–]{_OPERAND}")(lambda m, s: s.lexicon.choose("-", or_else("negative", "minus"))),
    fixed(r"(?<=\d):(?=\d)", "to"),
    fixed(r"(?<=\d)/(?=\d)", "slash"),
    fixed(r"(?<=\d)\*(?=\d)|(?<=\d )\*(?= \d)", "times"),
    fixed(r"(?<=\b[12]\d{3} )/(?= [12]\d{3}\b)", "slash"),
    fixed(r"(?<=\d )/(?= \d)", "divided by"),
    fixed(rf"(?<=\d)~{_OPERAND}", "to"),
    fixed(rf"~{_OPERAND}", "about"),
    fixed(r"#(?= ?\d)", "number"),
    fixed(r"(?<=\b[A-G])[#♯]", "sharp"),
    fixed(r"(?<=\b[A-G])♭", "flat"),
    fixed(r"#(?=[A-Za-z])", "hashtag"),
    fixed(r"°C\b", "degrees celsius"),
    fixed(r"°F\b", "degrees fahrenheit"),
    fixed(r"<=", _SIGNS["≤"]),
    fixed(r">=", _SIGNS["≥"]),
    fixed(r"(?<=\w )<(?= )|<(?= ?[$£€]?\.?\d)", "less than"),
    fixed(r"(?<=\w )>(?= )|>(?= ?[$£€]?\.?\d)", "greater than"),
    fixed(r"[-=]+>|={3,}", "—"),
    fixed(r"(?<=[\w:])\\(?=\w)", "backslash"),
    # Asterisks are emphasis, except inside a word, where they hide letters that were spoken.
    fixed(r"(?<![A-Za-z*])\*+|(?<!\*)\*++(?![A-Za-z])", ""),
    _sign,
)
