"""An input that holds every trainer's traps, and small vocabularies."""

import json
import string
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from tests.sets import voice, write_list


class Seed(NamedTuple):
    seconds: float
    text: str
    rate: int = 16000
    speaker: str = "Ann"
    language: str = "en"


SEEDS = {
    "plain": Seed(3.0, "Hello there, and welcome."),
    "quote": Seed(1.5, '"Well, he said, and went on.', 44100),
    "take.2.wav": Seed(1.25, "NA", 8000),
    "句 1": Seed(2.5, "It’s five miles; a well-known road to the old café."),
    "clean": Seed(6.0, "This one is long enough to stand for the voice, and has the least noise."),
    "second": Seed(2.0, "Somebody else says this.", speaker="Bob"),
    "blink": Seed(0.2, "Oh."),
    "eleven": Seed(11.0, "A sentence of eleven seconds.", 8000),
    "twelve": Seed(12.0, "A sentence of twelve seconds.", 8000),
    "endless": Seed(31.0, "A sentence of half a minute.", 8000),
    "ring": Seed(1.75, "The town of Dvůr ☃ is near."),
    "wordy": Seed(1.1, "These words are far too many for so short a clip. " * 20 + "Stop."),
    "cantonese": Seed(2.25, "我哋食飯。", language="yue"),
}
_TOO_LONG = {"endless": "too-long"}
_TOO_SHORT = {"blink": "too-short"}
_WORDY = {"wordy": "text-too-long"}
_CANTONESE = {"cantonese": "unsupported-language"}
SKIPPED = {
    "f5-tts": {**_TOO_LONG, **_TOO_SHORT, **_WORDY, "ring": "unknown-symbol"},
    "piper": {**_TOO_LONG, **_TOO_SHORT, **_WORDY, "cantonese": "other-language"},
    "xtts": {
        **_TOO_LONG,
        **_TOO_SHORT,
        **_WORDY,
        **_CANTONESE,
        "twelve": "too-long",
        "ring": "unknown-symbol",
    },
    "qwen3-tts": {**_TOO_LONG, "second": "other-voice"},
    "voxcpm": {**_TOO_LONG, **_TOO_SHORT},
    "omnivoice": _TOO_LONG,
    "style-bert-vits2": {**_TOO_LONG, **_TOO_SHORT, **_CANTONESE, "twelve": "too-long"},
    "huggingface": _TOO_LONG,
}
"""By target, the seeds that its trainer would lose or spoil."""


def seed(folder, seeds=SEEDS):
    """Write the recordings, and return their list. The one called clean has no noise in its pauses."""
    folder, lines = Path(folder), []
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, one) in enumerate(seeds.items()):
        samples = voice(one.seconds, one.rate, number)
        if name == "clean":
            samples[2 * one.rate : round(2.8 * one.rate)] *= 0.01
        soundfile.write(
            folder / f"{name}.wav", np.c_[samples, samples] if name == "quote" else samples, one.rate
        )
        lines.append(f"{name}.wav|{one.speaker}|{one.language}|{one.text}")
    return write_list(folder / "my.list", lines)


def skipped(report):
    return {Path(skip.source).name.removesuffix(".wav"): skip.reason for skip in report.skipped}


def f5_vocabulary(path):
    syllables = ["wo3", "die4", "shi2", "fan4", "ni2", "hao3", "。"]
    return write_list(
        path, [" ", *string.ascii_letters, *string.digits, *string.punctuation, "é", *syllables]
    )


def xtts_vocabulary(path, letters=""):
    """A tokeniser that has a token for each letter."""
    from tokenizers import Tokenizer, models, pre_tokenizers

    marks = ["[STOP]", "[UNK]", "[SPACE]", "[en]", "[de]", "[cs]", "[hi]", "[zh-cn]", "[ja]", "[ko]"]
    tokens = [*marks, *string.ascii_lowercase, *"12345.,;!?-'’é", *letters]
    tokenizer = Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, [], unk_token="[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.add_special_tokens(marks)
    tokenizer.save(str(path))
    return path


def json_lines(path):
    return [json.loads(line) for line in Path(path).read_text("ascii").splitlines()]
