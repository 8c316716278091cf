"""Measure how well voices are told apart and backgrounds are found and removed, and what that costs.

    python -m benchmarks.voices DATA [--parts podcasts ...] [--model voice=FILE ...]

DATA holds `speech/` with the sets en_librispeech, ljspeech, zh_aishell1 and en_long, and `found/` with the
folders conversation_*, music, noise and rooms. docs/measurements.md says what they are.
"""

from __future__ import annotations

import argparse
import re
import tempfile
import time
from collections import Counter, defaultdict
from itertools import cycle
from pathlib import Path

import numpy as np
import soundfile
import torch
from rapidfuzz.distance import Levenshtein
from scipy.signal import fftconvolve

import voxprep
from benchmarks.found_audio import RATE, load, mixed, podcast, read_turns, score, si_sdr
from voxprep.clip import Audio, Sound
from voxprep.models import listeners
from voxprep.models.campplus import VoiceEncoder
from voxprep.models.locate import locate
from voxprep.models.placement import Placement
from voxprep.models.recognisers import ASR, recogniser_type
from voxprep.models.segmentation import Segmenter
from voxprep.reports.catalog import open_catalog
from voxprep.settings import model_roles
from voxprep.stages.clean.background import Ears
from voxprep.stages.voices.listen import find_turns

# LibriSpeech's 367, 533 and 1998 are women, and the others men.
CASTS = (
    *("367 533", "1688 2033", "1998 3005", "533 1998", "2033 3005"),
    *("367 1998 1688", "1688 2033 3005", "367 533 1998"),
    *("533 1998 1688 3005", "367 533 2033 3005"),
)
LOST = ("other-voice", "several-speakers", "music")


class Benchmark:
    def __init__(self, data: Path, work: Path, models: dict[str, str], seed: int) -> None:
        self.data, self.work, self.models, self.seed = data, work, models, seed
        self.speakers = defaultdict(list)
        for path, speaker, text in self.listed("en_librispeech"):
            self.speakers[speaker].append((load(path), text))

    def listed(self, name: str) -> list[tuple[Path, str, str]]:
        folder = self.data / "speech" / name
        rows = (line.split("|") for line in (folder / "list.list").read_text("utf-8").splitlines())
        return [(folder / row[0], row[1], row[3]) for row in rows]

    def locate(self, spec):
        return locate(spec, self.models.get(spec.role))

    def prepare(self, source: Path, **options):
        out = self.work / f"{source.stem}-set"
        try:
            report = voxprep.prepare("list", source, out, model=self.models, max_skipped=1, **options)
        except voxprep.TooManySkippedError as error:
            report = error.report
        with open_catalog(out) as (_, rows):
            return report, list(rows), out

    def written(self, name: str, samples: np.ndarray, rate: int = RATE) -> Path:
        soundfile.write(path := self.work / f"{name}.wav", samples, rate, "FLOAT")
        return path

    def podcast(self, number: int):
        cast = {name: [sound for sound, _ in self.speakers[name]] for name in CASTS[number].split()}
        return podcast(cast, self.seed + number)

    def main_voice(self, recordings) -> None:
        totals, right = np.zeros((2, 4)), []
        for path, truth in recordings:
            report, rows, _ = self.prepare(path, voice="main", language="en")
            kept = [row["span"] for row in rows if not row["reason"]]
            cut = kept + [row["span"] for row in rows if (row["reason"] or "").endswith("-transcript")]
            counts = np.array([score(spans, truth)[1] for spans in (kept, cut)])
            totals += counts
            right.append(len(report.voices) == len(truth))
            reasons = dict(Counter(row["reason"] for row in rows if row["reason"] not in (None, *LOST[:2])))
            print(
                f"  {path.stem}: {len(report.voices)} of {len(truth)} voices, {_shares(counts[0])} {reasons}"
            )
        print(f"  all: {_shares(totals[0])}; the count is right in {sum(right)} of {len(right)}")
        print(f"  before transcripts are judged: {_shares(totals[1])}")

    def podcasts(self) -> None:
        made = map(self.podcast, range(len(CASTS)))
        self.main_voice((self.written(f"podcast{n}", sound), truth) for n, (sound, truth) in enumerate(made))

    def conversations(self) -> None:
        paths = sorted(self.data.glob("found/conversation_*/*.flac"))
        self.main_voice((path, read_turns(path.with_suffix(".rttm"))) for path in paths)

    def single(self) -> None:
        sets = {name: [path for path, *_ in self.listed(name)] for name in ("ljspeech", "zh_aishell1")}
        sets["sonnets"] = sorted(self.data.glob("speech/en_long/*.mp3"))
        for name, paths in sets.items():
            rate = Audio(paths[0]).load().rate
            joined = np.concatenate([np.pad(load(path, rate), (0, rate // 2)) for path in paths])
            report, rows, _ = self.prepare(self.written(name, joined, rate))
            lost, flags = (
                sum(row["reason"] in LOST for row in rows),
                Counter(f.reason for f in report.flagged),
            )
            print(
                f"  {name}: {len(report.voices)} voices; of {len(rows)} clips, {report.cleaned} cleaned and"
            )
            print(f"    {lost} lost; flags: {dict(flags)}")

    def clips(self) -> list[tuple[np.ndarray, str]]:
        return [clip for own in self.speakers.values() for clip in own if _is_usual(clip[0])]

    def backgrounds(self, kind: str):
        return cycle([load(path) for path in sorted(self.data.glob(f"found/{kind}/*.ogg"))])

    def detection(self) -> None:
        ears = Ears(self.locate(listeners.MUSIC), self.locate(listeners.DENOISE), Placement(threads=2))
        sounds = [sound for sound, _ in self.clips()] + [
            load(path) for path, *_ in self.listed("ljspeech")[::2]
        ]
        cases = {"untouched": sounds}
        for kind, decibels in (("music", 20), ("music", 10), ("noise", 10)):
            pairs = enumerate(zip(sounds, self.backgrounds(kind), strict=False))
            cases[f"{kind} at {decibels} dB"] = [mixed(*pair, decibels, self.seed + n) for n, pair in pairs]
        for path in sorted(self.data.glob("found/rooms/*.flac")):
            cases[path.stem] = [fftconvolve(sound, load(path))[: len(sound)] for sound in sounds]
        for name, own in cases.items():
            found = [ears.background(Sound(sound.astype(np.float32), RATE)) for sound in own]
            counts = ", ".join(f"{kind} {sum(one[kind] for one in found)}" for kind in found[0])
            print(f"  {name}, of {len(own)}: {counts}")

    def cleaning(self) -> None:
        asr = self.locate(ASR)
        recogniser = recogniser_type(asr).load(asr, Placement(threads=2))

        def errors(sound: np.ndarray, text: str) -> int:
            heard = recogniser.transcribe(recogniser.encode([sound]), "en")[0].text
            return Levenshtein.distance(re.findall(r"[a-z']+", heard.lower()), text.split())

        clips = self.clips()
        speakers = [name for name, own in self.speakers.items() for clip in own if _is_usual(clip[0])]
        for kind in ("noise", "music"):
            pairs = enumerate(zip(clips, self.backgrounds(kind), strict=False))
            mixes = [mixed(clip[0], behind, 5, self.seed + n) for n, (clip, behind) in pairs]
            lines = [
                f"{self.written(f'{kind}{n}', mix)}|{n}|en|{clips[n][1]}\n" for n, mix in enumerate(mixes)
            ]
            (listed := self.work / f"{kind}.list").write_text("".join(lines), "utf-8")
            report, rows, out = self.prepare(listed, clean="auto")
            results, gains = [], defaultdict(list)
            # A clip that still has music would be skipped, had voxprep cut it.
            for row in (row for row in rows if all(flag["cause"] != "music" for flag in row["flags"])):
                (clean, text), mix = clips[int(row["speaker"])], mixes[int(row["speaker"])]
                after = load(out / "wavs" / row["name"])
                gain = si_sdr(after, clean) - si_sdr(mix, clean)
                results.append((gain, errors(mix, text), errors(after, text), len(text.split())))
                gains[speakers[int(row["speaker"])]].append(gain)
            gain, before, after, words = np.sum(results, axis=0)
            print(
                f"  {kind} at 5 dB: {len(results)} of {len(rows)} kept, {report.cleaned} cleaned, SI-SDR "
                f"{gain / len(results):+.1f} dB, word errors {before / words:.1%} to {after / words:.1%}"
            )
            print("    by speaker:", ", ".join(f"{name} {np.mean(own):+.1f}" for name, own in gains.items()))

    def cost(self) -> None:
        torch.set_num_threads(1)
        segmenter = Segmenter(self.locate(listeners.TURNS).path, 1)
        encoder = VoiceEncoder(self.locate(listeners.VOICE).path, Placement())
        ears = Ears(self.locate(listeners.MUSIC), self.locate(listeners.DENOISE), Placement())
        sound = self.podcast(len(CASTS) - 1)[0]
        ears.background(Sound(sound[: 5 * RATE], RATE))
        for name, samples in (
            ("clean", sound),
            ("with music", mixed(sound, next(self.backgrounds("music")), 10, 0)),
        ):
            path, times = self.written("cost", samples), [time.process_time()]
            find_turns(Audio(path), segmenter, encoder)
            times.append(time.process_time())
            for clip in np.array_split(samples, len(samples) // (6 * RATE)):
                ears.background(Sound(clip, RATE))
            voices, detection = np.diff([*times, time.process_time()]) * 60 * RATE / len(samples)
            print(
                f"  {name}: voices {voices:.1f} and detection {detection:.1f} CPU s a minute, in clips of 6 s"
            )


def _is_usual(sound: np.ndarray) -> bool:
    return 2 * RATE < len(sound) < 15 * RATE


def _shares(counts: np.ndarray) -> str:
    pure, kept, own, solo = counts
    return f"{pure / max(kept, 1):.1%} pure, {own / solo:.1%} of the solo speech kept"


def main() -> None:
    parts = ("podcasts", "conversations", "single", "detection", "cleaning", "cost")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--model", action="append", default=["asr=openai/whisper-base"])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        benchmark = Benchmark(
            arguments.data.resolve(), Path(work), model_roles(arguments.model), arguments.seed
        )
        for part in arguments.parts:
            print(part, flush=True)
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
