"""Time HuBERT and BERT beside a plain transformers loop, and HuBERT beside ONNX Runtime too.

    python benchmarks/encoders.py [--only hubert|bert] [--audio FOLDER]

Every contender has all the cores, in processes of its own that are loaded and warmed up before the clock
starts. They take turns, and each ratio is the median over the rounds of the loop's time divided by the
contender's. Exporting the model for ONNX Runtime needs the onnx package.
"""

from __future__ import annotations

import argparse
import multiprocessing
import platform
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from voxprep.engine import machine
from voxprep.models.bert import TextEncoder
from voxprep.models.hubert import SpeechEncoder
from voxprep.models.placement import Placement

RATE = 16000
# About what the engine gives a worker at a time.
BATCH_SAMPLES = 30 * RATE
BATCH_TOKENS = 1000
BERT_LARGE = {
    "hidden_size": 1024,
    "num_hidden_layers": 24,
    "num_attention_heads": 16,
    "intermediate_size": 4096,
}
VOCABULARY = 21128

Encode = Callable[[Sequence[Any]], list[torch.Tensor]]
Load = Callable[[], Encode]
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


def export_hubert(folder: Path, file: Path) -> None:
    import transformers

    transformers.logging.set_verbosity_error()
    model = transformers.AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            model,
            (torch.zeros(1, RATE),),
            file,
            input_names=["wave"],
            dynamic_axes={"wave": {1: "samples"}},
            opset_version=17,
            dynamo=False,
        )


def onnx_hubert(file: Path) -> Encode:
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = torch.get_num_threads()
    settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = onnxruntime.InferenceSession(file, settings, providers=["CPUExecutionProvider"])
    return lambda waves: [torch.from_numpy(session.run(None, {"wave": wave[None]})[0][0]) for wave in waves]


def packed_hubert(folder: Path) -> Encode:
    return SpeechEncoder(folder, Placement()).encode


def packed_bert(folder: Path) -> Encode:
    return TextEncoder(folder, Placement()).encode


def start_worker(load: Load, threads: int, sample: Any, ready: Any) -> None:
    global _encode
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    _encode = load()
    _encode([sample])
    ready.wait()


def run_batch(batch: Sequence[Any]) -> tuple[list[np.ndarray], float]:
    """The features, and the CPU seconds that they took."""
    start = time.process_time()
    return [features.numpy() for features in _encode(batch)], time.process_time() - start


def share_out(items: Sequence[Any], limit: int, workers: int) -> list[list[Any]]:
    """Batches of at most about `limit`, as many for each worker and of nearly equal size."""
    total = sum(map(len, items))
    batches: list[list[Any]] = [[] for _ in range(workers * -(-total // (limit * workers)))]
    done = 0
    for item in items:
        batches[(done + len(item) // 2) * len(batches) // total].append(item)
        done += len(item)
    return [batch for batch in batches if batch]


def race(plain: Load, rivals: Mapping[str, Load], items: Sequence[Any], limit: int, options: Any) -> None:
    cores = options.cores
    contenders = {f"transformers, 1 x {cores} threads": (plain, 1, cores)}
    for rival, load in rivals.items():
        for workers, threads in ((cores, 1), (1, cores)):
            contenders[f"{rival}, {workers} x {threads} threads"] = (load, workers, threads)
    context = multiprocessing.get_context("spawn")
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    cpu_seconds: dict[str, list[float]] = {name: [] for name in contenders}
    results, pools = {}, {}
    with ExitStack() as stack:
        for name, (load, workers, threads) in contenders.items():
            arguments = (load, threads, items[0], context.Barrier(workers))
            pools[name] = stack.enter_context(ProcessPoolExecutor(workers, context, start_worker, arguments))
            list(pools[name].map(run_batch, [[]] * workers))
        for _ in range(options.rounds):
            for name, (_, workers, _) in contenders.items():
                start = time.perf_counter()
                done = list(pools[name].map(run_batch, share_out(items, limit, workers)))
                seconds[name].append(time.perf_counter() - start)
                cpu_seconds[name].append(sum(spent for _, spent in done))
                results[name] = [features for batch, _ in done for features in batch]
    baseline = next(iter(contenders))
    for name in contenders:
        ratios = [theirs / ours for theirs, ours in zip(seconds[baseline], seconds[name], strict=True)]
        pairs = zip(results[name], results[baseline], strict=True)
        error = max(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs) for ours, theirs in pairs)
        print(
            f"  {name:32}{statistics.median(seconds[name]):7.1f} s  {statistics.median(ratios):.2f}x "
            f"({min(ratios):.2f} to {max(ratios):.2f})  {statistics.median(cpu_seconds[name]):6.1f} CPU s  "
            f"worst relative error {error:.0e}"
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


def hub_folder(name: str) -> Path:
    from huggingface_hub import snapshot_download

    return Path(snapshot_download(name, allow_patterns=["*.json", "*.safetensors", "vocab.txt"]))


def time_hubert(options: Any) -> None:
    folder = hub_folder("facebook/wav2vec2-base-960h")
    waves = recordings(options.audio)
    print(f"HuBERT-base: {len(waves)} clips, {sum(map(len, waves)) / RATE:.0f} s of audio")
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch, "hubert.onnx")
        export_hubert(folder, exported)
        rivals = {"ONNX Runtime": partial(onnx_hubert, exported), "voxprep": partial(packed_hubert, folder)}
        race(partial(plain_hubert, folder), rivals, waves, BATCH_SAMPLES, options)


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
        rivals = {"voxprep": partial(packed_bert, Path(folder))}
        race(partial(plain_bert, Path(folder)), rivals, sentences, BATCH_TOKENS, options)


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
