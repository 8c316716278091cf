"""Tidies what a recogniser writes, compares words, and tells when a text is not what was said."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import NotRequired, TypedDict

from voxprep.errors import ClipError
from voxprep.languages import LANGUAGES, describe, script_of
from voxprep.readers.scripts import is_other_script, likely_language
from voxprep.readers.transcript import tidy
from voxprep.stages.measure import speaking
from voxprep.text.chinese.script import HAN, simplify
from voxprep.writing import SYLLABIC, WORD, characters_of, full_stop

# Vowel signs from Devanagari to Khmer are part of the spelling. Arabic's and Hebrew's are optional.
_UNSPELLED = re.compile(r"[^\w\u0900-\u17d3]|[_\u0640]")
_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}


@dataclass(frozen=True, slots=True)
class WordKey:
    """`key` is the same for spellings that sound the same. `syllables` is a rough count."""

    key: str
    syllables: float


@cache
def word_of(text: str, language: str) -> WordKey:
    if re.fullmatch(f"[{HAN}]", text):
        if script_of(language) == "kana":
            return WordKey(text, 1.8)
        from pypinyin import lazy_pinyin

        return WordKey(lazy_pinyin(text)[0], 1)
    key = _UNSPELLED.sub("", unicodedata.normalize("NFKC", text).casefold()).translate(_HIRAGANA)
    if key.isdecimal():
        return WordKey("".join(str(int(digit)) for digit in key), 1.5 * len(key))
    if language not in LANGUAGES:
        least = 1 if describe(language).is_spaced else 0.3
        return WordKey(key, max(speaking.syllables(text, language), least))
    return WordKey(key, max(len(key) / 3.2, 1))


def longest_seconds(syllables: float) -> float:
    """Give the time beyond which a word must hide speech that the recogniser passed over."""
    return 1.2 + 0.5 * syllables


def words_of(text: str, language: str) -> list[WordKey]:
    return [word_of(word, language) for word in WORD.findall(text)]


_FULL_WIDTH = str.maketrans(",.?!:;", "，。？！：；")
_SMALL_MARKS = str.maketrans("﹐﹑﹒﹔﹕﹖﹗", ",、.;:?!")
_WIDE = "０-９Ａ-Ｚａ-ｚ"
# Full-width forms that can be meant: a word or number of two or more, and a sign beside a number or letter.
_WIDE_TEXT = rf"[{_WIDE}](?:．?[{_WIDE}])+|(?<=[\dA-Za-z])[％＆＋＝]|[＄＋](?=\d)"
# Japanese writes a single digit in full width before a counter.
_COUNTED = "[０-９](?=[つ人個回年月日時分秒円歳本枚番度階位名件万億千百ヶ％])"
_OWN_SCRIPT = {
    "han": rf"{_WIDE_TEXT}|[{HAN}々ㄅ-ㄯ]",
    "kana": rf"{_WIDE_TEXT}|{_COUNTED}|[{HAN}々〆ぁ-ヿ]",
    "hangul": rf"{_WIDE_TEXT}|[{HAN}가-힣ㄱ-ㅣ]",
}
_ANY_LANGUAGE = (
    r"[\t\n\r -~\xa0-\u036f\u1e00-\u1eff]|[Α-ω]"  # Latin with its accents, and Greek as in formulas
    r"|[\u2000-\u22ff\u3380-\u33df♪♫○]"  # marks, currencies, units, numerals and mathematics
    r"|[\u3000-。〈-】〔-〟・﹐-﹗！（），－．／：；？～￥]"
)
MIN_CONFIDENCE, _SURE_CONFIDENCE, _MAX_NO_SPEECH = -1.0, -0.4, 0.6
# Syllables in a second of speech. Japanese counts morae, and comes nearest to the limit.
_MIN_RATE, _MAX_RATE = 1.0, 14.0
_RATE_SLACK = 3
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,24}?)\1{2,}")
_LOOP_WORDS = 12
# Whisper learnt these from the credits of subtitles, and writes them when it hears nothing.
_CREDITS = re.compile(
    r"amara\.org|subtitles? by|thank(s| you) for watching|please subscribe|字幕(由|志愿者|提供|组|組|by)"
    r"|[点點][赞贊讚].{0,3}[订訂][阅閱]|[谢謝]{2}(大家)?[观觀收]看|ご視聴ありがとう|시청해 ?주셔서"
    r"|untertitel(ung)? (de[rs]|im|von)|sous-titr(age|es réalisés)|subtítulos (por|realizados)"
    r"|sottotitoli (creati|a cura)|субтитры|продолжение следует|altyazı|ترجمة نانسي",
    re.IGNORECASE,
)
_TAGS_ONLY = re.compile(r"(\W*(\[[^\]]*\]|\([^)]*\)|（[^）]*）|\*[^*]*\*))+\W*")
_REMEDY = "Listen to it, and give its text in a list if it is worth keeping."


class Transcript(TypedDict):
    text: str
    language: str
    confidence: float
    no_speech: float
    finished: bool
    stray: NotRequired[str]
    """The stray characters that were left after every retry. Absent if none was ever looked for."""


def stray_characters(text: str, language: str) -> str:
    """Find the characters that no speech in this language is written with, which show a failed decode."""
    facts = describe(language)
    stray = re.sub(f"{_OWN_SCRIPT.get(facts.script, _ANY_LANGUAGE)}|{_ANY_LANGUAGE}", "", text)
    if facts.script not in _OWN_SCRIPT and facts.scripts != ("latin",):
        stray = characters_of(*facts.scripts).sub("", stray)
    if is_other_script(text, language):
        # The clip is in another language, and another script's letters are no fault of the decoding.
        return "".join(c for c in stray if c >= "\uff00" or unicodedata.category(c)[0] not in "LMP")
    return stray


def polish(text: str, language: str) -> str:
    """Make one line that has the language's own marks, and ends with one. Mandarin is simplified."""
    facts, stop = describe(language), full_stop(language)
    # A bar would end a field in a list. It is never spoken, but may stand for a danda.
    text = tidy(re.sub(r" ?\|", stop if stop == "।" else " ", text)).translate(_SMALL_MARKS)
    if facts.has_wide_marks:
        # Whisper often writes a space where a comma belongs.
        text = re.sub(rf"(?<=[{SYLLABIC}])\s+(?=[{SYLLABIC}])", ",", text)
        marks = rf"(?<=[{SYLLABIC}])[,.?!:;](?!\.)\s*|(?<!\.)[,.?!:;]\s*(?=[{SYLLABIC}]|$)"
        text = re.sub(marks, lambda mark: mark[0].strip().translate(_FULL_WIDTH), text)
        text = re.sub(r"(?<=[，。？！、])\s+", "", re.sub(r"\.{2,}", "…", text))
    if text and (unicodedata.category(text[-1])[0] in "LMN" or text.endswith("%")):
        text += stop
    if facts.script == "kana":
        return text.replace("，", "、")
    return simplify(text) if facts.simplified else text


def refuse_doubtful(transcript: Transcript, speech_seconds: float) -> None:
    """Raise `ClipError`, quoting the text, if it is empty, garbled, looping, invented or partial."""
    text, language = transcript["text"], transcript["language"]

    def error(reason: str, cause: str) -> ClipError:
        return ClipError(reason, f"The recogniser wrote {quoted(text)}, {cause}. {_REMEDY}")

    words = words_of(text, language)
    keys = "".join(f"{word.key} " for word in words)
    if not transcript["finished"] or any(loop[0].count(" ") >= _LOOP_WORDS for loop in _LOOP.finditer(keys)):
        raise error("looping-transcript", "which repeats itself or never ends")
    if stray := transcript.get("stray") or stray_characters(text, language):
        raise error("unsure-transcript", f"where {stray[0]!r} is a stray character")
    if not words or _TAGS_ONLY.fullmatch(text):
        raise error("empty-transcript", "which has no spoken words")
    syllables = sum(word.syllables for word in words)
    if syllables > _MAX_RATE * speech_seconds + _RATE_SLACK:
        raise error("invented-transcript", f"which is too much for {speech_seconds:.1f} s of speech")
    sure = transcript["confidence"] > _SURE_CONFIDENCE
    if transcript["no_speech"] > _MAX_NO_SPEECH and not sure:
        raise error("invented-transcript", "though it judged that nothing is said")
    prompt = "".join(f"{word.key} " for word in words_of(describe(language).prompts[0], language))
    if (len(words) > 6 and keys in prompt) or (_CREDITS.search(text) and not sure):
        raise error("invented-transcript", "which is a phrase that it makes up when it hears no words")
    if syllables < _MIN_RATE * speech_seconds - _RATE_SLACK:
        raise error("partial-transcript", f"which is too little for {speech_seconds:.1f} s of speech")
    if transcript["confidence"] < MIN_CONFIDENCE:
        raise error("unsure-transcript", "and was mostly guessing")
    written = likely_language(text)
    # "en" is any text without Chinese, Japanese or Korean, and "zh" may be Japanese or Cantonese.
    alike = written == language or {
        "en": language not in LANGUAGES,
        "zh": describe(language).has_wide_marks,
    }.get(written)
    if not alike or is_other_script(text, language):
        raise error("other-language", f"which is not in the recording's language, {language}")


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 300 else f'"{text[:200]} … {text[-80:]}"'
