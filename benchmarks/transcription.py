"""Time `prepare list` on raw speech beside faster-whisper's batched int8 transcription, and count errors.

    python benchmarks/transcription.py LIST... --language en [--minutes 20] [--whisper base large-v3-turbo]

The lists' clips are joined with pauses of 0.3 to 1 s, and repeated in other orders up to the length. Each
side runs as a process of its own, on all cores, and is timed from its start to its end. faster-whisper
decodes greedily, which is its quickest way, and must be installed. The conversion of its model is not timed.
Speech that voxprep leaves out counts as errors. With `--textgrids`, the cuts are held against word times.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import soundfile
from praatio import textgrid
from rapidfuzz.distance import Levenshtein
from transformers.models.whisper.english_normalizer import BasicTextNormalizer, EnglishTextNormalizer

from voxprep.audio.load import load
from voxprep.languages import describe
from voxprep.reports.catalog import open_catalog
from voxprep.text.chinese.script import simplify

RATE = 16000
THEIRS = """
import os, sys, soundfile
from faster_whisper import BatchedInferencePipeline, WhisperModel
model = WhisperModel(sys.argv[1], "cpu", compute_type="int8", cpu_threads=int(sys.argv[4]))
sound = soundfile.read(sys.argv[2], dtype="float32")[0]
segments, _ = BatchedInferencePipeline(model).transcribe(sound, sys.argv[3], beam_size=1, batch_size=8)
sys.stdout.buffer.write(" ".join(segment.text for segment in segments).encode())
"""


def record(path, lists, minutes, textgrids=None):
    """Write the recording, and give its text and its words' times."""
    rows = [(file.parent, row.split("|")) for file in lists for row in file.read_text("utf-8").splitlines()]
    random, parts, texts, words, order = np.random.default_rng(0), [], [], [], range(len(rows))
    while True:
        for folder, (name, _, _, text) in (rows[at] for at in order):
            if minutes and (offset := sum(map(len, parts)) / RATE) >= minutes * 60:
                break
            if textgrids:
                offset = sum(map(len, parts)) / RATE
                grid = textgrid.openTextgrid(str(textgrids / f"{Path(name).stem}.TextGrid"), False)
                words += [(offset + a, offset + b, word) for a, b, word in grid.getTier("words").entries]
            parts += [load(folder / name, RATE).samples, np.zeros(int(random.uniform(0.3, 1) * RATE))]
            texts.append(text)
        else:
            if minutes:
                order = random.permutation(len(rows))
                continue
        soundfile.write(path, np.concatenate(parts), RATE)
        return " ".join(texts), words


def units(text, language):
    """Give the words, or the characters of a language without spaces, with numbers written one way."""
    text = simplify(text) if language == "zh" else text
    normal = (EnglishTextNormalizer({}) if language == "en" else BasicTextNormalizer())(text)
    return normal.split() if describe(language).is_spaced else list(normal.replace(" ", ""))


def timed(*command):
    start = time.perf_counter()
    output = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8")
    if output.returncode:
        sys.exit(output.stderr + output.stdout)
    return time.perf_counter() - start, output.stdout


def describe_cuts(kept, words):
    inside = sum(a + 0.02 < edge < b - 0.02 for row in kept for edge in row["span"] for a, b, _ in words)
    errors = 0
    for row in kept:
        said = " ".join(word for a, b, word in words if row["span"][0] <= (a + b) / 2 < row["span"][1])
        errors += Levenshtein.distance(units(said, "en"), units(row["text"], "en"))
    return f"{inside} edges lie inside a word; {errors} errors when each slice is held against its own words"


def ends_at_marks(kept, words, text):
    """Count the slices whose last word has a mark after it in the true text."""
    written = re.findall(r"([\w']+)([^\w']*)", text.lower())
    same = Levenshtein.opcodes([word for *_, word in words], [word for word, _ in written])
    marks = {
        at: written[at - op.src_start + op.dest_start][1]
        for op in same
        if op.tag == "equal" or op.src_end - op.src_start == op.dest_end - op.dest_start
        for at in range(op.src_start, op.src_end)
    }
    lasts = (max(at for at, (a, b, _) in enumerate(words) if (a + b) / 2 < row["span"][1]) for row in kept)
    return sum(bool(re.search("[.,;:!?]", marks.get(last, ""))) for last in lasts)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lists", type=Path, nargs="+")
    parser.add_argument("--language", required=True)
    parser.add_argument("--minutes", type=float, default=20, help="0 takes each clip once")
    parser.add_argument("--whisper", nargs="*", default=["base"])
    parser.add_argument("--asr", nargs="*", default=[], help="other recognisers, for voxprep alone")
    parser.add_argument("--textgrids", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the recording, the sets and the conversions")
    arguments = parser.parse_args()
    language = arguments.language
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        text, words = record(folder / "talk.wav", arguments.lists, arguments.minutes, arguments.textgrids)
        truth = units(text, language)
        print(f"{soundfile.info(folder / 'talk.wav').duration:.0f} s, {len(truth)} words or characters")
        for model in [*(f"openai/whisper-{name}" for name in arguments.whisper), *arguments.asr]:
            out = Path(tempfile.mkdtemp(dir=folder))
            options = [
                "--voice=any",
                "--clean=off",
                f"--language={language}",
                f"--model=asr={model}",
                "--json",
            ]
            ours, report = timed(
                sys.executable, "-m", "voxprep", "prepare", "list", folder / "talk.wav", out, *options
            )
            with open_catalog(out) as (_, rows):
                kept = [row for row in rows if not row["reason"]]
            errors = Levenshtein.distance(truth, units(" ".join(row["text"] for row in kept), language))
            skipped = [skip["reason"] for skip in json.loads(report)["skipped"]]
            print(f"{model}: voxprep {ours:.1f} s, {errors} errors, {len(kept)} slices, skipped {skipped}")
            if words:
                print(f"  {ends_at_marks(kept, words, text)} end at a mark; {describe_cuts(kept, words)}")
            if model not in arguments.asr:
                theirs, heard = run_theirs(model, folder, language)
                errors = Levenshtein.distance(truth, units(heard, language))
                print(f"  faster-whisper {theirs:.1f} s, {errors} errors; {theirs / ours:.2f}x our time")


def run_theirs(model, folder, language):
    from ctranslate2.converters import TransformersConverter

    if not (converted := folder / f"ct-{model.partition('whisper-')[2]}").exists():
        files = ["tokenizer.json", "preprocessor_config.json"]
        TransformersConverter(model, copy_files=files).convert(str(converted), quantization="int8")
    return timed(
        sys.executable,
        "-c",
        THEIRS,
        converted,
        folder / "talk.wav",
        language,
        len(psutil.Process().cpu_affinity()),
    )


if __name__ == "__main__":
    main()
