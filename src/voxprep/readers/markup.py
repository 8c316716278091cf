"""Removes what a game or a recogniser writes into a text and nobody says, and finds placeholders."""

from __future__ import annotations

import re
from html import unescape
from html.entities import html5

_STYLES = "[bius]|color|size|font|alpha|sub|sup|center|outline|ruby|rb"
_HTML = (
    f"{_STYLES}|em|strong|span|big|small|p|div|mark|nobr|noparse|unbreak|link|style|sprite|speak|break|wait"
)
_RENPY = f"{_STYLES}|a|k|w|p|nw|fast|done|clear|cps|plain|space|vspace|image|outlinecolor"
_BBCODE = f"{_STYLES}|url|wave|shake|rainbow|bgcolor|fgcolor|font_size"
_ATTRIBUTES = r"(?:(?:\s+[\w:-]+)?\s?=[^<>]{0,200})?"
_TIME = r"\d[\d:.,]{0,15}s?"
TIME_RANGE = rf"\[\s*({_TIME})\s*--?>\s*({_TIME})\s*\]"
"""A segment's times, as Whisper, whisper.cpp and faster-whisper print them."""

_PLACEHOLDER = re.compile(
    "|".join(
        (
            r"\$?\{\{? ?(?:\d{1,2}|[^\W\d][\w.]{1,60})(?:[:(\[][^{}]{0,100})? ?\}\}?",  # {NAME}, {0:d}
            r"\{\w{1,60}#[^{}]{0,200}\}",  # {M#he}{F#she}
            r"(?<![\w%])%(?:(?:\d\$|\(\w{1,40}\))?[sd](?![A-Za-z])|[A-Za-z_]{2,40}%)",  # %s, %NAME%
            r"(?<=[^\x00-\x7f])%[sd](?![A-Za-z])",
            r"\\[NVP]\[\d{1,4}\]",  # RPG Maker's names and variables
            r"(?i:<(?:alias|global)(?:\.\w{1,40})?=[^<>]{1,60}>)",
            r"(?i:[<\[](?:player|\w{0,20}_name|(?:player|nick|user|hero|char|first|last)name)[>\]])",
        )
    )
)
_UNSPOKEN = re.compile(
    "|".join(
        (
            # A reading that is printed above its word.
            r"<(r[tp])>[^<]{0,200}</\1>|\{rt\}[^{]{0,200}\{/rt\}|\{RUBY(?:_[BE])?#[^{}]{0,200}\}",
            rf"<(?:{_HTML}){_ATTRIBUTES}\s?/?>|<#[0-9a-f]{{3,8}}>|</(?:[a-z][\w:.-]{{0,40}})?>",
            rf"<(?!alias|global)[a-z][\w:-]{{0,40}}(?:=[^\s<>=]{{1,200}}|{_ATTRIBUTES}\s?/)>",
            rf"\{{/?(?:{_RENPY})(?:=[^{{}}]{{0,200}})?\}}|\{{\\[^{{}}]{{1,200}}\}}",
            r"\\[CI]\[\d{1,4}\]",
            r"<\|[\w.]{1,30}\|>",  # A recogniser's tokens.
        )
    ),
    re.IGNORECASE,
)
# These are tags only if they are closed: <Enter> and [i] may be text.
_OPENED = re.compile(
    rf"<([a-z][\w:.-]{{0,40}}){_ATTRIBUTES}>|\[/?({_BBCODE})(?:[ =][^\[\]]{{0,200}})?\]", re.IGNORECASE
)
_CLOSED = re.compile(r"[<\[]/([\w:.-]{0,41})[>\]]")
_CLOCK = r"\d{1,2}:\d\d(?::\d\d)?(?:[.,]\d{1,3})?"
_BREAK = re.compile(
    rf"<br\s?/?>|(?<!\\)\\n(?!\[)|{TIME_RANGE}|{_CLOCK} ?--> ?{_CLOCK}|\[(?=\d\d:|[^\]]{{4}}[:.]){_CLOCK}\]",
    re.IGNORECASE,
)
_MARKED = re.compile(r"[<{\[\\>&*]")
_ENTITY = re.compile(r"&(?:#\d{1,7}|#x[0-9a-fA-F]{1,6}|(\w{2,30}));")
_BOLD = re.compile(r"(?<![\w*])\*\*( ?\w[^*]{0,200})\*\*(?![\w*])")
_NUMBERED_SPEAKER = re.compile(r"^\s*(?:[\[(](?i:speaker)[_ ]\d{1,3}[\])]:?|SPEAKER_\d{1,3}:)\s*")
_WINDOWS_PATH = re.compile(r"\b[A-Za-z]:\\")


def without_markup(text: str) -> str:
    """Remove formatting tags, ruby readings and timestamps, and decode HTML entities. Placeholders stay."""
    if not _MARKED.search(text):
        return text
    closed = {name.lower() for name in _CLOSED.findall(text)}

    def unless_open(tag: re.Match[str]) -> str:
        # Unreal closes any tag with </>.
        is_closed = (tag[1] or tag[2]).lower() in closed or (tag[1] and "" in closed)
        return "" if is_closed else tag[0]

    plain = _OPENED.sub(unless_open, _UNSPOKEN.sub("", text))
    has_path = _WINDOWS_PATH.search(plain)
    plain = _BREAK.sub(lambda found: found[0] if has_path and found[0][0] == "\\" else " ", plain)
    plain = _ENTITY.sub(_character, _BOLD.sub(r"\1", plain))
    # Some games flag a text that holds markup with a leading #.
    return plain.removeprefix("#") if plain != text and not plain[1:2].isdigit() else plain


def spoken_part(text: str) -> str:
    """Give a clip's text without its markup, or the label with which a recogniser numbers the speaker."""
    return _NUMBERED_SPEAKER.sub("", without_markup(text))


def _character(entity: re.Match[str]) -> str:
    return html5.get(f"{entity[1]};", entity[0]) if entity[1] else unescape(entity[0])


def placeholder_in(text: str) -> str | None:
    """Return the first mark that a game replaces with a name, a number or a choice of words."""
    found = _PLACEHOLDER.search(text)
    return found[0] if found else None
