"""Tidying what Whisper writes, and telling when it is not what was said."""

from __future__ import annotations

import re
from typing import TypedDict

from voxprep.corpus.scripts import likely_language
from voxprep.corpus.transcript import tidy
from voxprep.errors import ClipError
from voxprep.steps.intake.words import SYLLABIC, words_of
from voxprep.text.chinese.script import simplify

PROMPTS = {
    "zh": "好的，我们接着说。这一段是普通话，对吗？",
    "yue": "好喇，我哋繼續講。呢段係廣東話，係咪呀？",
    "ja": "はい、続けましょう。ここは、日本語ですね。",
}
"""Whisper goes on in the style of the text before, so these bring it to punctuate, in the right script."""

_FULL_WIDTH = str.maketrans(",.?!:;", "，。？！：；")
_MIN_CONFIDENCE, _SURE_CONFIDENCE, _MAX_NO_SPEECH = -1.0, -0.4, 0.6
# Syllables in a second of speech. Japanese counts morae, and comes nearest to the limit.
_MIN_RATE, _MAX_RATE = 1.0, 14.0
_RATE_SLACK = 3
_LOOP = re.compile(r"(?<!\S)((?:\S+ ){1,24}?)\1{2,}")
_LOOP_WORDS = 12
# Whisper learnt these from the credits of subtitles, and writes them when it hears nothing.
_CREDITS = re.compile(
    r"amara\.org|subtitles? by|thank(s| you) for watching|please subscribe|字幕(由|志愿者|提供|组|組|by)"
    r"|[点點][赞贊讚].{0,3}[订訂][阅閱]|[谢謝]{2}(大家)?[观觀收]看|ご視聴ありがとう|시청해 ?주셔서",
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


def polish(text: str, language: str) -> str:
    """One line with the language's own marks, and one of them at its end. Mandarin is simplified."""
    # A bar is never spoken, and would end a field in a list.
    text = tidy(text.replace("|", " "))
    full_width = language in ("zh", "yue", "ja")
    if full_width:
        # Whisper often writes a space where a comma belongs.
        text = re.sub(rf"(?<=[{SYLLABIC}])\s+(?=[{SYLLABIC}])", ",", text)
        marks = rf"(?<=[{SYLLABIC}])[,.?!:;](?!\.)\s*|(?<!\.)[,.?!:;]\s*(?=[{SYLLABIC}]|$)"
        text = re.sub(marks, lambda mark: mark[0].strip().translate(_FULL_WIDTH), text)
        text = re.sub(r"(?<=[，。？！、])\s+", "", text)
    if text[-1:].isalnum():
        text += "。" if full_width else "."
    if language == "ja":
        return text.replace("，", "、")
    return simplify(text) if language == "zh" else text


def refuse_doubtful(transcript: Transcript, speech_seconds: float) -> None:
    """Raise `ClipError`, quoting the text, if it is empty, loops, is invented or leaves most speech out."""
    text, language = transcript["text"], transcript["language"]

    def error(reason: str, cause: str) -> ClipError:
        return ClipError(reason, f"Whisper wrote {quoted(text)}, {cause}. {_REMEDY}")

    words = words_of(text, language)
    keys = "".join(f"{word.key} " for word in words)
    if not transcript["finished"] or any(loop[0].count(" ") >= _LOOP_WORDS for loop in _LOOP.finditer(keys)):
        raise error("looping-transcript", "which repeats itself or never ends")
    if not words or _TAGS_ONLY.fullmatch(text):
        raise error("empty-transcript", "which has no spoken words")
    syllables = sum(word.syllables for word in words)
    if syllables > _MAX_RATE * speech_seconds + _RATE_SLACK:
        raise error("invented-transcript", f"which is too much for {speech_seconds:.1f} s of speech")
    sure = transcript["confidence"] > _SURE_CONFIDENCE
    if transcript["no_speech"] > _MAX_NO_SPEECH and not sure:
        raise error("invented-transcript", "though it judged that nothing is said")
    prompt = "".join(f"{word.key} " for word in words_of(PROMPTS.get(language, ""), language))
    if (len(words) > 6 and keys in prompt) or (_CREDITS.search(text) and not sure):
        raise error("invented-transcript", "which is a phrase that it makes up when it hears no words")
    if syllables < _MIN_RATE * speech_seconds - _RATE_SLACK:
        raise error("partial-transcript", f"which is too little for {speech_seconds:.1f} s of speech")
    if transcript["confidence"] < _MIN_CONFIDENCE or "\ufffd" in text:
        raise error("unsure-transcript", "and was mostly guessing")
    if (written := likely_language(text)) != language and not (written == "zh" and language in ("yue", "ja")):
        raise error("other-language", f"which is not in the recording's language, {language}")


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 300 else f'"{text[:200]} … {text[-80:]}"'
