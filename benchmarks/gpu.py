"""Time HuBERT-base and BERT-large on a CUDA GPU, beside a half-precision loop over one clip at a time.

    python benchmarks/gpu.py [--device cuda:0] [--clips 256] [--sentences 1024]

The weights are random and the input is synthetic. Both contenders
start from arrays on the host and end with float32 features there. They take turns after a warm-up round.
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from voxprep.models.bert import TextEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement

RATE = 16000
Run = Callable[[], list[torch.Tensor]]


def race(plain: Run, packed: Run, rounds: int) -> None:
    pairs = zip(packed(), plain(), strict=True)
    error = max(float((ours - theirs).norm() / theirs.norm()) for ours, theirs in pairs)
    seconds: dict[Run, list[float]] = {plain: [], packed: []}
    for _ in range(rounds):
        for run, times in seconds.items():
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
    ratios = [theirs / ours for theirs, ours in zip(*seconds.values(), strict=True)]
    theirs, ours = map(statistics.median, seconds.values())
    print(
        f"  loop {theirs:.2f} s, voxprep {ours:.2f} s: "
        f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}), "
        f"worst relative error {error:.0e}"
    )


def time_hubert(folder: Path, placement: Placement, options: Any) -> None:
    random = np.random.default_rng(0)
    waves = [
        random.normal(0, 0.1, n).astype(np.float32)
        for n in random.integers(2 * RATE, 10 * RATE, options.clips)
    ]
    print(f"HuBERT-base: {len(waves)} clips, {sum(map(len, waves)) / RATE:.0f} s of audio")
    model = transformers.HubertModel(transformers.HubertConfig()).eval()
    model.save_pretrained(folder)
    model.to(placement.device, torch.float16)
    encoder = SpeechEncoder(folder, placement)

    def one(wave: np.ndarray) -> torch.Tensor:
        samples = torch.from_numpy(wave)[None].to(placement.device, torch.float16)
        return model(samples).last_hidden_state[0].cpu().float()

    race(lambda: [one(wave) for wave in waves], lambda: encoder.encode(waves), options.rounds)


def time_bert(folder: Path, placement: Placement, options: Any) -> None:
    config = transformers.BertConfig(
        vocab_size=21128,
        hidden_size=1024,
        num_hidden_layers=24,
        num_attention_heads=16,
        intermediate_size=4096,
    )
    random = np.random.default_rng(0)
    sentences = [
        random.integers(config.vocab_size, size=n).tolist()
        for n in random.integers(10, 36, options.sentences)
    ]
    print(f"BERT-large: {len(sentences)} sentences of 10 to 35 tokens")
    model = transformers.BertForMaskedLM(config).eval()
    model.save_pretrained(folder)
    model.to(placement.device, torch.float16)
    encoder = TextEncoder(folder, placement)

    def one(ids: list[int]) -> torch.Tensor:
        output = model(torch.tensor([ids], device=placement.device), output_hidden_states=True)
        return output.hidden_states[-3][0].cpu().float()

    race(lambda: [one(ids) for ids in sentences], lambda: encoder.encode(sentences), options.rounds)


def main() -> None:
    networks = {"hubert": time_hubert, "bert": time_bert}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=networks)
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--clips", type=int, default=256)
    parser.add_argument("--sentences", type=int, default=1024)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if options.device.startswith("cuda"):
        if not torch.cuda.is_available():
            print("Skipped: torch sees no CUDA device.")
            return
        print(f"{torch.cuda.get_device_name(options.device)}, torch {torch.__version__}")
    torch.set_grad_enabled(False)
    for name, run in networks.items():
        if options.only in (None, name):
            torch.manual_seed(0)
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                run(Path(folder), Placement(options.device, half=True), options)


if __name__ == "__main__":
    main()
