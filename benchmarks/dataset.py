"""Open a large text-to-semantic set beside a plain list-based loader, and measure the sampler's padding.

    python benchmarks/dataset.py [--items 100000] [--large 1000000] [--rounds 3] [--clock cpu]

Every opening runs in a fresh process with torch already imported, and ends when the first item is read.
The lists are in the page cache. Each figure is the median over the rounds.
"""

from __future__ import annotations

import argparse
import logging
import multiprocessing
import platform
import shutil
import statistics
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from voxprep.data.sampler import TokenBudgetSampler
from voxprep.data.text2semantic import INDEX_FOLDER, Text2SemanticDataset
from voxprep.targets.gpt_sovits.layout import TEXT_LIST, TOKEN_HEADER, TOKEN_LIST, text_row, token_row
from voxprep.targets.gpt_sovits.spelling import symbols

HZ = 25
MAX_SECONDS = 100
CLOCKS = {"wall": time.perf_counter, "cpu": time.process_time}


class ListLoader:
    """The trainer's way: every row becomes Python lists. It is spared the trainer's pandas and printing."""

    def __init__(self, text_path: Path, token_path: Path) -> None:
        ids = {symbol: index for index, symbol in enumerate(symbols("v2"))}
        rows = (line.split("\t") for line in text_path.read_text(encoding="utf-8").split("\n"))
        texts = {row[0]: row[1:] for row in rows if len(row) == 4}
        self.names, self.items = [], []
        for line in token_path.read_text(encoding="utf-8").splitlines()[1:]:
            name, numbers = line.split("\t")
            if name not in texts:
                continue
            tokens = [int(number) for number in numbers.split(" ")]
            try:
                phones = [ids[symbol] for symbol in texts[name][0].split(" ")]
            except KeyError:
                continue
            fits = len(tokens) <= MAX_SECONDS * HZ and len(phones) <= MAX_SECONDS * HZ / 2.5
            if fits and 3 <= len(phones) / (len(tokens) / HZ) <= 25:
                self.names.append(name)
                self.items.append((tokens, phones))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return dict(zip(("semantic_ids", "phoneme_ids"), self.items[index], strict=True))


class Opening(NamedTuple):
    seconds: float
    megabytes: float
    peak_megabytes: float
    content: tuple[Any, ...]


def write_set(folder: Path, items: int) -> Path:
    """Clips of 1 to 30 s with a median of 6 s, at 12 phones a second give or take 3."""
    random = np.random.default_rng(0)
    seconds = random.lognormal(np.log(6), 0.5, items).clip(1, 30)
    token_counts = (seconds * HZ).astype(int).tolist()
    phone_counts = (seconds * random.normal(12, 3, items).clip(1)).astype(int).tolist()
    # Rows are windows on two long random sequences, which is far quicker than drawing each anew.
    token_pool = list(map(str, random.integers(1024, size=1 << 17)))
    phone_pool = random.choice(symbols("v1"), 1 << 17).tolist()
    starts = random.integers(1 << 16, size=items).tolist()
    folder.mkdir()
    with (
        (folder / TEXT_LIST).open("w", encoding="utf-8") as texts,
        (folder / TOKEN_LIST).open("w", encoding="utf-8") as tokens,
    ):
        print(TOKEN_HEADER, file=tokens)
        for index, (start, phones, count) in enumerate(zip(starts, phone_counts, token_counts, strict=True)):
            name = f"speaker{index % 500:03}_{index:08}.wav"
            print(
                text_row(name, " ".join(phone_pool[start : start + phones]), None, "x" * phones), file=texts
            )
            print(token_row(name, " ".join(token_pool[start : start + count])), file=tokens)
    return folder


def open_here(loader: type, folder: Path, clock: str) -> Opening:
    logging.disable(logging.WARNING)
    process = psutil.Process()
    sizes = [process.memory_info().rss]
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = CLOCKS[clock]()
    dataset = loader(folder / TEXT_LIST, folder / TOKEN_LIST)
    dataset[0]
    seconds = CLOCKS[clock]() - start
    done.set()
    end = process.memory_info().rss
    last = dataset[len(dataset) - 1]
    content = (len(dataset), last["phoneme_ids"], last["semantic_ids"])
    return Opening(seconds, (end - sizes[0]) / 1e6, (max(*sizes, end) - sizes[0]) / 1e6, content)


def open_afresh(loader: type, folder: Path, clock: str) -> Opening:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(open_here, loader, folder, clock).result()


def compare(small: Path, large: Path | None, rounds: int, clock: str) -> None:
    runs: dict[str, list[Opening]] = {}
    for _ in range(rounds):
        runs.setdefault("list loader", []).append(open_afresh(ListLoader, small, clock))
        for folder, suffix in [(small, "")] + ([(large, ", large")] if large else []):
            shutil.rmtree(folder / INDEX_FOLDER, ignore_errors=True)
            for name in ("first opening", "reopening"):
                runs.setdefault(name + suffix, []).append(open_afresh(Text2SemanticDataset, folder, clock))
    if runs["list loader"][0].content != runs["reopening"][0].content:
        raise SystemExit("The two loaders disagree.")
    for name, openings in runs.items():
        seconds, added, peak = map(statistics.median, zip(*(run[:3] for run in openings), strict=True))
        base = name.removesuffix(", large") if name.endswith("large") else "list loader"
        ratio = statistics.median(a.seconds / b.seconds for a, b in zip(openings, runs[base], strict=True))
        versus = f"{1 / ratio:.1f}x as fast" if base == "list loader" else f"{ratio:.1f}x the time"
        print(f"{name:22}{seconds:8.3f} s  {versus:16} adds {added:4.0f} MB, peak {peak:4.0f} MB")


def padding(folder: Path, max_tokens: int) -> None:
    dataset = Text2SemanticDataset(folder / TEXT_LIST, folder / TOKEN_LIST)
    lengths = dataset.lengths
    batches = list(TokenBudgetSampler(dataset, max_tokens))
    padded = sum(len(batch) * lengths[batch].max(axis=0) for batch in batches)
    phones, tokens = 1 - lengths.sum(axis=0) / padded
    print(
        f"max_tokens {max_tokens}: padding is {1 - lengths.sum() / padded.sum():.1%} (phones {phones:.1%}, "
        f"tokens {tokens:.1%}); batches fill {padded.sum() / len(batches) / max_tokens:.1%} of the budget"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--large", type=int, default=1_000_000, help="0 leaves the large set out")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print(f"{platform.platform()}, numpy {np.__version__}, {options.items:,} items, {options.clock} time")
    with tempfile.TemporaryDirectory() as scratch:
        small = write_set(Path(scratch, "small"), options.items)
        large = write_set(Path(scratch, "large"), options.large) if options.large else None
        compare(small, large, options.rounds, options.clock)
        for max_tokens in (4000, 16000):
            padding(small, max_tokens)


if __name__ == "__main__":
    main()
