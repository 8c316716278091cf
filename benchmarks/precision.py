"""Speed and cosine of --precision bf16 beside float32, with real weights, on one thread.

    python benchmarks/precision.py --audio FOLDER --text FILE

FILE has one Chinese sentence a line, alone or as the last field of a list with bars. The precisions
take turns, and the ratio is the median over the rounds of float32's CPU time divided by bf16's.
"""

from __future__ import annotations

import argparse
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from encoders import RATE, hub_folder, recordings

from voxprep.errors import VoxprepError
from voxprep.models.bert import TextEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement
from voxprep.models.precision import CHECKED_ROWS
from voxprep.models.tokenizer import Tokenizer


def compare(encoder_class: Any, folder: Path, items: Sequence[Any], rounds: int) -> None:
    encoders = [encoder_class(folder, Placement(lossy=lossy)) for lossy in (None, "bfloat16")]
    exact, coarse = (encoder.encode(items) for encoder in encoders)
    cosines = [torch.cosine_similarity(*pair, dim=-1) for pair in zip(exact, coarse, strict=True)]
    # A small input must be repeated before bf16 has ended its own check against float32.
    for _ in range(CHECKED_ROWS // sum(map(len, exact))):
        encoders[1].encode(items)
    ratios = []
    for _ in range(rounds):
        seconds = []
        for encoder in encoders:
            start = time.process_time()
            encoder.encode(items)
            seconds.append(time.process_time() - start)
        ratios.append(seconds[0] / seconds[1])
    print(
        f"  bf16 {statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}), mean cosine "
        f"{torch.cat(cosines).mean():.5f}, on the worst clip {min(clip.mean() for clip in cosines):.5f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--audio", type=Path, metavar="FOLDER", help="WAV or FLAC files, for HuBERT")
    parser.add_argument("--text", type=Path, metavar="FILE", help="sentences, for BERT")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if not (options.audio or options.text):
        parser.error("give --audio, --text or both")
    torch.set_num_threads(1)
    if options.audio:
        waves = recordings(options.audio)
        print(f"wav2vec2-base-960h: {len(waves)} clips, {sum(map(len, waves)) / RATE:.0f} s of audio")
        compare(SpeechEncoder, hub_folder("facebook/wav2vec2-base-960h"), waves, options.rounds)
    if options.text:
        folder = hub_folder("google-bert/bert-base-chinese")
        tokenizer = Tokenizer(folder)
        lines = options.text.read_text(encoding="utf-8-sig").splitlines()
        sentences = [tokenizer.encode(line.rpartition("|")[2]).ids for line in lines if line.strip()]
        print(f"bert-base-chinese: {len(sentences)} sentences")
        compare(TextEncoder, folder, sentences, options.rounds)


if __name__ == "__main__":
    try:
        main()
    except VoxprepError as error:
        raise SystemExit(str(error)) from None
