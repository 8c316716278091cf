"""Measure how often faults are flagged, how often untouched clips are, and what measuring costs.

    python benchmarks/flags.py FOLDER...

Each folder is a set: a `list.list` with its recordings, or recordings alone. Each fault is put into every
clip, which is then rounded to 16 bits. It counts as found only if it is flagged for its own cause.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import av
import numpy as np
import soxr
from scipy import signal

from voxprep.audio.decode import Stream, open_stream
from voxprep.stages.measure.flags import judge
from voxprep.stages.measure.measures import measure
from voxprep.stages.measure.norms import Measured
from voxprep.stages.measure.speaking import speaking_rate

Sound = tuple[np.ndarray, int]


@dataclass(frozen=True)
class Example:
    path: Path
    speaker: str = ""
    language: str | None = None
    text: str | None = None

    def judged_as(self, measures: dict) -> Measured:
        rate = speaking_rate(self.text, self.language, measures)
        return Measured(self.path.name, self.speaker, self.language, measures | {"speaking_rate": rate})


def examples_in(folder: Path) -> list[Example]:
    if not (folder / "list.list").is_file():
        return [
            Example(path) for path in sorted(folder.rglob("*")) if path.suffix in (".flac", ".wav", ".mp3")
        ]
    rows = (row.split("|", 3) for row in (folder / "list.list").read_text("utf-8").splitlines())
    return [Example(folder / path, speaker, language.lower(), text) for path, speaker, language, text in rows]


def read(path: Path) -> Sound:
    with open_stream(path) as stream:
        return np.concatenate(list(stream.blocks)), stream.rate


def measured(samples: np.ndarray, rate: int) -> dict:
    """As from a 16-bit file."""
    rounded = np.clip(np.round(samples * 32768), -32768, 32767) / 32768
    return measure(Stream(rate, iter([rounded.astype(np.float32)])))


def clipped(samples: np.ndarray, rate: int, share: float = 0.01, ceiling: float = 1.0) -> Sound:
    return np.clip(samples / np.quantile(np.abs(samples), 1 - share), -1, 1) * ceiling, rate


def noisy(samples: np.ndarray, rate: int, snr: float = 15, slope: float = 0) -> Sound:
    """The noise's power goes as one over frequency to `slope`, down to the lowest that the clip can hold."""
    spectrum = np.fft.rfft(np.random.default_rng(len(samples)).standard_normal(len(samples)))
    spectrum[0] = 0
    spectrum[1:] /= np.arange(1, len(spectrum)) ** (slope / 2)
    noise = np.fft.irfft(spectrum, len(samples))
    return samples + noise * samples.std() / noise.std() * 10 ** (-snr / 20), rate


def interrupted(samples: np.ndarray, rate: int) -> Sound:
    """Put four seconds of room tone, at the level of the clip's quietest moment, into its middle."""
    hop = rate // 20
    level = samples[: len(samples) // hop * hop].reshape(-1, hop).std(axis=1).min()
    return np.insert(samples, len(samples) // 2, np.random.default_rng(0).normal(0, level, 4 * rate)), rate


def low_passed(samples: np.ndarray, rate: int, order: int = 8) -> Sound:
    return signal.sosfilt(signal.butter(order, 4000, fs=rate, output="sos"), samples), rate


def resampled(samples: np.ndarray, rate: int, to: int) -> Sound:
    return soxr.resample(samples, rate, to), to


def encoded(samples: np.ndarray, rate: int, codec: str = "mp3", kbps: int = 64) -> Sound:
    """ADTS does not record the encoder's delay, so the AAC copy is also shifted and padded."""
    encoder, suffix = {"mp3": ("libmp3lame", "mp3"), "opus": ("libopus", "ogg"), "aac": ("aac", "aac")}[codec]
    frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="flt", layout="mono")
    frame.sample_rate = rate
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"copy.{suffix}")
        with av.open(str(path), "w") as container:
            stream = container.add_stream(encoder, rate=48000 if codec == "opus" else 44100, layout="mono")
            stream.bit_rate = kbps * 1000
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return read(path)


FAULTS: dict[str, tuple[str, Callable[[np.ndarray, int], Sound]]] = {
    "1% clipped": ("clipping", clipped),
    "1% clipped, turned down": ("clipping", partial(clipped, ceiling=0.2)),
    "1% clipped, resampled": ("clipping", lambda *sound: resampled(*clipped(*sound, ceiling=0.5), 32000)),
    "white noise, 15 dB": ("noise", noisy),
    "pink noise, 15 dB": ("noise", partial(noisy, slope=1)),
    "4 s of dead air": ("silence", interrupted),
    "4 kHz low-pass, by resampling": (
        "bandwidth",
        lambda *sound: resampled(*resampled(*sound, 8000), sound[1]),
    ),
    "4 kHz Butterworth, order 8": ("bandwidth", low_passed),
    "4 kHz Butterworth, order 4": ("bandwidth", partial(low_passed, order=4)),
    "MP3 copy, 64 kbit/s": ("duplicate", encoded),
    "AAC copy, 48 kbit/s": ("duplicate", partial(encoded, codec="aac", kbps=48)),
    "Opus copy, 24 kbit/s": ("duplicate", partial(encoded, codec="opus", kbps=24)),
    "padded, quieter copy": ("duplicate", lambda samples, rate: (np.pad(samples / 3, (7001, 12000)), rate)),
}


def causes(clips: list[Measured]) -> list[set[str]]:
    return [{flag.cause for flag in flags} for flags in judge(clips)]


def detection(examples: list[Example]) -> dict[str, str]:
    sounds = [read(example.path) for example in examples]
    clean = [example.judged_as(measured(*sound)) for example, sound in zip(examples, sounds, strict=True)]
    untouched = causes(clean)
    reasons = Counter(cause for found in untouched for cause in found)
    counts = {"untouched, flagged": f"{sum(map(bool, untouched))}/{len(clean)} {dict(reasons) or ''}"}
    for name, (cause, spoil) in FAULTS.items():
        spoilt = [
            one.judged_as(measured(*spoil(*sound))) for one, sound in zip(examples, sounds, strict=True)
        ]
        counts[name] = f"{sum(cause in found for found in causes(clean + spoilt)[len(clean) :])}/{len(clean)}"
    if len(examples) > 1 and examples[0].text:
        caught = 0
        for index, example in enumerate(examples):
            wrong = replace(example, text=examples[index - 1].text).judged_as(dict(clean[index].measures))
            caught += "speaking-rate" in causes([*clean[:index], wrong, *clean[index + 1 :]])[index]
        counts["the previous clip's text"] = f"{caught}/{len(clean)}"
    return counts


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def cost(examples: list[Example]) -> str:
    def run(use: Callable[[Stream], object]) -> None:
        for example in examples:
            with open_stream(example.path) as stream:
                use(stream)

    seconds = sum(len(samples) / rate for samples, rate in (read(example.path) for example in examples))
    whole, decoding = (
        1000 * min(cpu_seconds(partial(run, use)) for _ in range(3)) / seconds
        for use in (measure, lambda stream: list(stream.blocks))
    )
    return f"{whole:.2f} ms of CPU per second of audio, {decoding:.2f} of it decoding"


def judging(clips: list[Measured], count: int) -> float:
    """Seconds for `count` clips. Their signatures are each spliced from four, and claim one length."""
    picks = np.random.default_rng(0).integers(len(clips), size=(count, 4))
    signatures = [clip.measures["signature"] for clip in clips]
    many = []
    for pick in picks:
        spliced = "".join(signatures[at][2 + 23 * part : 25 + 23 * part] for part, at in enumerate(pick))
        many.append(
            replace(clips[pick[0]], measures={**clips[pick[0]].measures, "signature": "j0" + spliced})
        )
    return cpu_seconds(partial(judge, many))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folders", type=Path, nargs="+")
    everything = []
    for folder in parser.parse_args().folders:
        if examples := examples_in(folder):
            print(f"{folder.name}: {cost(examples)}")
            for name, count in detection(examples).items():
                print(f"  {name:32}{count}")
            everything += [example.judged_as(measured(*read(example.path))) for example in examples]
    signed = [clip for clip in everything if clip.measures["signature"]]
    for count in (10_000, 100_000):
        print(f"judging {count:,} clips of one length: {judging(signed, count):.2f} s of CPU")


if __name__ == "__main__":
    main()
