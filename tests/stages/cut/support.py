"""Long recordings made of the demo's sample, a tiny Whisper, and a recogniser that says what it is told."""

import json
import re
from functools import cache
from importlib.resources import files

import numpy as np
import pytest
import soundfile

import voxprep
from tests.real_models import from_hub
from voxprep.audio.load import load
from voxprep.models.recognisers import Heard

RATE = 16000
SAMPLE = files("voxprep.cli") / "sample"
SENTENCES = [line.split("|")[3] for line in (SAMPLE / "sample.list").read_text("utf-8").splitlines()]


@cache
def sentence(index):
    return load(SAMPLE / f"synthetic-{index + 1}.flac", RATE).samples


def joined(order, pause=0.9):
    """The sentences with a pause before and after each, and the span of each."""
    silence = np.zeros(round(pause * RATE), np.float32)
    parts, spans = [silence], []
    for index in order:
        start = sum(map(len, parts)) / RATE
        parts += [sentence(index), silence]
        spans.append((start, start + len(parts[-2]) / RATE))
    return np.concatenate(parts), spans


def write(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)
    return path


def prepare(source, out, asr, **options):
    options = {"workers": 1, "device": "cpu", "max_seconds": 15, "model": {"asr": asr}, **options}
    return voxprep.prepare("list", source, out, **options)


def rows(out):
    """The name, language, text and seconds of each clip of a prepared list."""
    (listed,) = out.glob("*.list")
    fields = [line.split("|") for line in listed.read_text("utf-8").splitlines()]
    paths = [out / row[0] for row in fields]
    return [
        (p.name, row[2].lower(), row[3], soundfile.info(p).duration)
        for p, row in zip(paths, fields, strict=True)
    ]


def small_whisper(name="base"):
    return from_hub("asr", f"openai/whisper-{name}") or pytest.skip("the hub is out of reach")


def tiny_whisper(folder, seed=0):
    """Whisper in small, with random weights and a token for each byte."""
    import safetensors.torch
    import torch
    import transformers
    from tokenizers.pre_tokenizers import ByteLevel

    names = (
        "endoftext startoftranscript en zh de ja ko translate transcribe startofprev nospeech notimestamps"
    )
    special = {f"<|{name}|>": 256 + i for i, name in enumerate(names.split())}
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
    config = transformers.WhisperConfig(
        vocab_size=256 + len(special),
        d_model=16,
        max_target_positions=96,
        init_std=0.4,
        **dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"), 256),
        **{f"{part}_{name}": size for part in ("encoder", "decoder") for name, size in sizes.items()},
    )
    torch.manual_seed(seed)
    state = {
        f"model.{name}": tensor for name, tensor in transformers.WhisperModel(config).state_dict().items()
    }
    folder.mkdir(parents=True)
    (folder / "model.safetensors").write_bytes(safetensors.torch.save(state, {"format": "pt"}))
    (folder / "merges.txt").write_text("#version: 0.2\n", "utf-8")
    for name, content in {
        "config.json": config.to_dict(),
        "generation_config.json": {"suppress_tokens": [5, 6], "alignment_heads": [[1, 0], [0, 1]]},
        "vocab.json": {byte: i for i, byte in enumerate(sorted(ByteLevel.alphabet()))}
        | {"<|endoftext|>": 256},
        "added_tokens.json": dict(list(special.items())[1:]),
    }.items():
        (folder / name).write_text(json.dumps(content), "utf-8")
    return folder


class Scripted:
    """Stands in for a recogniser. It finds the sample's sentences by correlation, and says `texts` for them.

    A text that is a dict gives what to say if a key is in the language, the prompt or "beams=N", and else
    under None.
    It is unsure of a word in capitals.
    """

    languages = ("en", "zh", "ja", "de")
    batch_size = 3
    takes_prompts = True

    def __init__(self):
        self.texts, self.language, self.detected, self.windows = list(SENTENCES), "en", 0, []
        self.languages_of = {}
        """The sentences that are in another language than `language`, by index."""

    def encode(self, windows):
        self.windows += [len(window) / RATE for window in windows]
        return list(windows)

    def detect(self, encoded, spans):
        self.detected += len(spans)
        found = [self._find(encoded[round(start * RATE) : round(end * RATE)]) for start, end in spans]
        return [{"ko": 0.1, self.languages_of.get(f[0][1] if f else None, self.language): 0.9} for f in found]

    def transcribe(self, encoded, language, prompt="", beams=1):
        return [self._hear(window, language, f"{prompt} beams={beams}") for window in encoded]

    def _find(self, window):
        """Give the second at which each sentence begins, with its index."""
        from scipy.signal import correlate, find_peaks

        found, energy = [], np.cumsum(np.pad(window.astype(float) ** 2, (1, 0)))
        for index in range(len(self.texts)) if len(window) >= RATE else ():
            middle = sentence(index)[RATE : 2 * RATE]
            scale = np.sqrt((energy[RATE:] - energy[:-RATE] + 1e-3) * (middle @ middle))
            peaks, _ = find_peaks(correlate(window, middle, "valid") / scale, 0.9, distance=RATE)
            found += [(peak / RATE - 1, index) for peak in peaks]
        return sorted(found)

    def _hear(self, window, language, prompt):
        pieces, times, end = [], [], 0
        for start, index in self._find(window):
            given, end = self.texts[index], start + len(sentence(index)) / RATE - 0.1
            if isinstance(given, dict):
                given = next(
                    (text for key, text in given.items() if key and key in f"{language} {prompt}"),
                    given[None],
                )
            words = _pieces(given)
            pieces += words
            times += np.linspace(max(start, 0), end, len(words), endpoint=False).tolist()
            # A closing mark fills the pause.
            if words and not words[-1].strip().isalnum():
                times[-1] = end
        return Heard(
            pieces, [-3.0 if piece.isupper() and len(piece) > 3 else -0.1 for piece in pieces], [*times, end]
        )


def _pieces(text):
    return re.findall(r" ?[A-Za-z']+| ?.", f" {text}") if text else []


class Counting(Scripted):
    """Stands in for a recogniser, and says a word for each 0.4 s of sound."""

    WORDS = "one two three four five six seven eight nine ten red green blue black white brown pink gold"

    def _hear(self, window, language, prompt):
        loud = np.flatnonzero(np.abs(window[: len(window) // 320 * 320]).reshape(-1, 320).max(1) > 0.02)
        times, words = (loud[::20] / 50).tolist(), self.WORDS.split()
        pieces = [f" {words[(at * at + at // 7) % len(words)]}" for at in range(len(times))]
        return Heard(pieces, [-0.1] * len(pieces), [*times, loud[-1] / 50])
