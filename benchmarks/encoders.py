"""Time HuBERT and BERT beside a plain transformers loop that has all the cores.

    python benchmarks/encoders.py [--only hubert|bert] [--audio FOLDER]

Every contender runs in processes of its own, loaded and warmed up before the clock starts. They take
turns, and each ratio is the median over the rounds of the loop's time divided by the contender's.
"""

from __future__ import annotations

import argparse
import multiprocessing
import platform
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch

from voxprep.engine import machine
from voxprep.models.bert import TextEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement

RATE = 16000
BATCH_SAMPLES = 20 * RATE
BATCH_TOKENS = 1000
BERT_LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
}
VOCABULARY = 21128

Encode = Callable[[Sequence[Any]], list[torch.Tensor]]
_encode: Encode  # Each worker process has its own.


def plain_hubert(folder: Path) -> Encode:
    import transformers

    transformers.logging.set_verbosity_error()
    model = transformers.AutoModel.from_pretrained(folder).eval()
    return lambda waves: [model(torch.from_numpy(wave)[None]).last_hidden_state[0] for wave in waves]


def plain_bert(folder: Path) -> Encode:
    """The call that GPT-SoVITS and Bert-VITS2 make for each sentence."""
    import transformers

    transformers.logging.set_verbosity_error()
    model = transformers.AutoModelForMaskedLM.from_pretrained(folder).eval()
    return lambda sentences: [
        model(torch.tensor([ids]), output_hidden_states=True).hidden_states[-3][0] for ids in sentences
    ]


def packed_hubert(folder: Path) -> Encode:
    return SpeechEncoder(folder, Placement()).encode


def packed_bert(folder: Path) -> Encode:
    return TextEncoder(folder, Placement()).encode


def start_worker(load: Callable[[Path], Encode], folder: Path, threads: int, sample: Any, ready: Any) -> None:
    global _encode
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    _encode = load(folder)
    _encode([sample])
    ready.wait()


def run_batch(batch: Sequence[Any]) -> list[np.ndarray]:
    return [features.numpy() for features in _encode(batch)]


def share_out(items: Sequence[Any], limit: int, workers: int) -> list[list[Any]]:
    """Batches of at most about `limit`, as many for each worker and of nearly equal size."""
    total = sum(map(len, items))
    batches: list[list[Any]] = [[] for _ in range(workers * -(-total // (limit * workers)))]
    done = 0
    for item in items:
        batches[(done + len(item) // 2) * len(batches) // total].append(item)
        done += len(item)
    return [batch for batch in batches if batch]


def race(plain: Any, packed: Any, folder: Path, items: Sequence[Any], limit: int, options: Any) -> None:
    cores = options.cores
    contenders = {
        f"transformers, 1 process x {cores} threads": (plain, 1, cores),
        f"voxprep, {cores} processes x 1 thread": (packed, cores, 1),
        f"voxprep, 1 process x {cores} threads": (packed, 1, cores),
    }
    context = multiprocessing.get_context("spawn")
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results, pools = {}, {}
    with ExitStack() as stack:
        for name, (load, workers, threads) in contenders.items():
            arguments = (load, folder, threads, items[0], context.Barrier(workers))
            pools[name] = stack.enter_context(ProcessPoolExecutor(workers, context, start_worker, arguments))
            list(pools[name].map(run_batch, [[]] * workers))
        for _ in range(options.rounds):
            for name, (_, workers, _) in contenders.items():
                start = time.perf_counter()
                done = list(pools[name].map(run_batch, share_out(items, limit, workers)))
                seconds[name].append(time.perf_counter() - start)
                results[name] = [features for batch in done for features in batch]
    baseline = next(iter(contenders))
    for name in contenders:
        ratios = [theirs / ours for theirs, ours in zip(seconds[baseline], seconds[name], strict=True)]
        pairs = zip(results[name], results[baseline], strict=True)
        error = max(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs)
        print(
            f"  {name:40}{statistics.median(seconds[name]):7.1f} s  {statistics.median(ratios):.2f}x "
            f"({min(ratios):.2f} to {max(ratios):.2f})  worst relative error {error:.0e}"
        )


def recordings(folder: Path | None) -> list[np.ndarray]:
    """The folder's WAV or FLAC files, or 16 clips of noise that last 2 to 10 s, at GPT-SoVITS's level."""
    if folder is None:
        random = np.random.default_rng(0)
        waves = [
            random.normal(0, 0.1, n).astype(np.float32) for n in random.integers(2 * RATE, 10 * RATE, 16)
        ]
    else:
        from voxprep.audio.load import load

        paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in (".wav", ".flac"))
        waves = [load(path, RATE).samples for path in paths]
    if not waves:
        raise SystemExit(f"{folder} has no WAV or FLAC files.")
    return [wave * 1145.14 for wave in waves]


def time_hubert(options: Any) -> None:
    from huggingface_hub import snapshot_download

    folder = Path(
        snapshot_download("facebook/wav2vec2-base-960h", allow_patterns=["*.json", "*.safetensors"])
    )
    waves = recordings(options.audio)
    print(f"HuBERT-base: {len(waves)} clips, {sum(map(len, waves)) / RATE:.0f} s of audio")
    race(plain_hubert, packed_hubert, folder, waves, BATCH_SAMPLES, options)


def time_bert(options: Any) -> None:
    import transformers

    random = np.random.default_rng(0)
    sentences = [
        random.integers(VOCABULARY, size=n).tolist() for n in random.integers(10, 36, options.sentences)
    ]
    print(f"BERT-large, random weights: {len(sentences)} sentences of 10 to 35 tokens")
    with tempfile.TemporaryDirectory() as folder:
        torch.manual_seed(0)
        config = transformers.BertConfig(vocab_size=VOCABULARY, **BERT_LARGE)
        transformers.BertForMaskedLM(config).save_pretrained(folder)
        race(plain_bert, packed_bert, Path(folder), sentences, BATCH_TOKENS, options)


def main() -> None:
    networks = {"hubert": time_hubert, "bert": time_bert}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--only", choices=networks)
    parser.add_argument(
        "--audio", type=Path, metavar="FOLDER", help="WAV or FLAC files (default: synthetic audio)"
    )
    parser.add_argument("--sentences", type=int, default=80)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--cores", type=int, default=machine.cores())
    options = parser.parse_args()
    print(f"{platform.platform()}, {options.cores} cores, torch {torch.__version__}")
    for name, run in networks.items():
        if options.only in (None, name):
            run(options)


if __name__ == "__main__":
    main()
