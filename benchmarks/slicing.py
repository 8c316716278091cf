"""Measure the memory and speed of finding the phrases, decoding included.

    python benchmarks/slicing.py [--clips FOLDER] [--format flac|wav|mp3] [--minutes 18 180]

Each recording repeats the clips, by default the demo's, with pauses of up to a second, at 44.1 kHz. It is
divided in a process of its own, on one thread. Memory is that whole process's peak,
sampled every 16 s of audio.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.resources import files
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import psutil
import soundfile

from voxprep.audio.load import load
from voxprep.clip import Clip
from voxprep.models.vad import Vad, locate_vad
from voxprep.stages.cut.phrases import phrases_of

RATE = 44100


def record(path: Path, folder: Path, minutes: float) -> None:
    clips = [
        load(file, RATE).samples for file in sorted(folder.iterdir()) if file.suffix in (".flac", ".wav")
    ]
    random = np.random.default_rng(0)
    left = round(minutes * 60 * RATE)
    with soundfile.SoundFile(path, "w", RATE, 1) as sound:
        while left:
            part = np.pad(clips[random.integers(len(clips))], (0, random.integers(RATE)))[:left]
            sound.write(part)
            left -= len(part)


def measure(path: Path) -> tuple[int, float, float, float]:
    """The number of phrases, CPU seconds, wall-clock seconds and peak megabytes."""
    detector, process, sizes = Vad(locate_vad().path), psutil.Process(), []

    def watched(blocks):
        for run in detector(blocks):
            sizes.append(process.memory_info().rss)
            yield run

    cpu, wall = time.process_time(), time.perf_counter()
    found = phrases_of(watched, Clip(path, name=path.name))
    return len(found.phrases), time.process_time() - cpu, time.perf_counter() - wall, max(sizes) / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--clips", type=Path, default=Path(str(files("voxprep.cli") / "sample")))
    parser.add_argument("--format", choices=("flac", "wav", "mp3"), default="flac")
    parser.add_argument("--minutes", type=float, nargs="+", default=[18, 180])
    arguments = parser.parse_args()
    peaks = []
    for minutes in arguments.minutes:
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            path = Path(scratch, f"recording.{arguments.format}")
            record(path, arguments.clips, minutes)
            phrases, cpu, wall, peak = pool.submit(measure, path).result()
        peaks.append(peak)
        print(
            f"{minutes:5g} min {phrases:5} phrases  {minutes * 60 / cpu:4.0f}x real time by CPU, "
            f"{minutes * 60 / wall:4.0f}x by the clock  {peak:4.0f} MB ({peak / peaks[0]:.2f}x)"
        )


if __name__ == "__main__":
    main()
