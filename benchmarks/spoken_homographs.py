"""Makes speech whose readings are known: a Piper voice says sentences with a homograph or a number.

Run: python benchmarks/spoken_homographs.py HOMOGRAPH_DATA OUT [--voice NAME] [--half 0|1] [--count N]

HOMOGRAPH_DATA is a checkout of google-research-datasets/WikipediaHomographData. Half of its short training
sentences are drawn from. eSpeak pronounces all but the homograph, which gets its labelled reading, and a
number, which is said in another way than the text's first choice in a third of the clips. Sentences whose
homograph the text misreads make up a fifth. OUT gets the clips, `list.list` and `truth.json`.
"""

from __future__ import annotations

import argparse
import json
import random
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download
from readings import homograph_rows, is_labelled_reading

from voxprep.errors import ClipError
from voxprep.text import english
from voxprep.text.choices import Choice, Chooser
from voxprep.text.english.rules import table
from voxprep.text.espeak import phonemize
from voxprep.text.lexicon import Lexicon

_ESPEAK = table(
    "AA ɑː, AE æ, AH ʌ, AH0 ə, AO ɔː, AW aʊ, AY aɪ, EH ɛ, ER ɜː, ER0 ɚ, EY eɪ, IH ɪ, IY iː, IY0 i, OW oʊ, "
    "OY ɔɪ, UH ʊ, UW uː, CH tʃ, DH ð, G ɡ, HH h, JH dʒ, NG ŋ, R ɹ, SH ʃ, TH θ, Y j, ZH ʒ"
)


class Voice:
    def __init__(self, name: str) -> None:
        locale, speaker, quality = name.split("-")
        path = f"{locale[:2]}/{locale}/{speaker}/{quality}/{name}.onnx"
        config = Path(hf_hub_download("rhasspy/piper-voices", f"{path}.json")).read_text(encoding="utf-8")
        self._config = json.loads(config)
        self.rate = self._config["audio"]["sample_rate"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(hf_hub_download("rhasspy/piper-voices", path), options)

    def say(self, phonemes: str) -> np.ndarray:
        known = self._config["phoneme_id_map"]
        ids = [known[c][0] for sign in f"^{phonemes}" if sign in known for c in (sign, "_")] + known["$"]
        inputs = {"input": [ids], "input_lengths": [len(ids)], "scales": np.float32([0.667, 1.0, 0.8])}
        return self._session.run(None, inputs)[0].ravel()


def in_espeak(reading: str) -> str:
    """Give ARPAbet, or words, in eSpeak's IPA."""
    if not re.search(r"\d", reading):
        return phonemize(reading, "en-us")
    return "".join(
        {"1": "ˈ", "2": "ˌ"}.get(phone[-1], "") + _ESPEAK.get(phone, _ESPEAK.get(bare, bare.lower()))
        for phone in reading.split()
        for bare in [phone.rstrip("012")]
    )


def readings_of(row: dict[str, str], data: Path, rng: random.Random) -> list[tuple[Choice, str]]:
    """Give the homograph, and any number, each with the reading to say. Each must stand once, as a word."""
    chooser, sentence = Chooser(), row["sentence"]
    if len(sentence) > 100 or not sentence.isascii() or "|" in sentence:
        return []
    with suppress(ClipError):
        english.read(sentence, Lexicon().for_line(chooser))
    choices = [c for c in chooser.choices if len(re.findall(_as_word(c.written), sentence)) == 1]
    found = [
        (choice, reading)
        for choice in choices
        for reading in choice.readings
        if choice.written.lower() == row["homograph"] and is_labelled_reading(reading.split(), row, data)
    ][:1]
    for choice in (choice for choice in choices if found and choice.written.isdigit()):
        found.append(
            (choice, rng.choice(choice.readings[1:]) if rng.random() < 1 / 3 else choice.readings[0])
        )
    return found


def _as_word(written: str) -> str:
    return rf"(?<!\S){re.escape(written)}(?![\w'%-]|[.,]\d)"


def phonemes_of(sentence: str, readings: dict[str, str]) -> str:
    parts = re.split(f"({'|'.join(map(_as_word, readings))})", sentence)
    said = [
        in_espeak(readings[part]) if at % 2 else phonemize(part, "en-us") for at, part in enumerate(parts)
    ]
    return re.sub(r" (?=[.,;:?!)])", "", " ".join(filter(None, said)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--voice", default="en_US-ljspeech-medium")
    parser.add_argument("--half", type=int, choices=(0, 1), default=0)
    parser.add_argument("--count", type=int, default=400)
    options = parser.parse_args()
    rng, voice = random.Random(0), Voice(options.voice)
    rows = homograph_rows(options.data, "train")[options.half :: 2]
    rng.shuffle(rows)
    planned = [(row["sentence"], found) for row in rows if (found := readings_of(row, options.data, rng))]
    misread = [plan for plan in planned if plan[1][0][0].chosen != plan[1][0][1]][: options.count // 5]
    planned = [*misread, *(plan for plan in planned if plan[1][0][0].chosen == plan[1][0][1])][
        : options.count
    ]
    rng.shuffle(planned)
    options.out.mkdir(parents=True, exist_ok=True)
    lines, truth = [], {}
    for sentence, found in planned:
        name = f"{len(lines):04}.wav"
        sound = voice.say(phonemes_of(sentence, {choice.written: reading for choice, reading in found}))
        # Piper trims its speech more closely than anyone cuts a clip, and has no room tone.
        sound = np.pad(sound, voice.rate // 6)
        sound += np.random.default_rng(len(lines)).normal(0, 3e-4, len(sound))
        soundfile.write(options.out / name, sound, voice.rate)
        lines.append(f"{name}|{options.voice}|en|{sentence}\n")
        truth[name] = {choice.place: reading for choice, reading in found}
    (options.out / "list.list").write_text("".join(lines), encoding="utf-8")
    (options.out / "truth.json").write_text(json.dumps(truth), encoding="utf-8")


if __name__ == "__main__":
    main()
