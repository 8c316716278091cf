"""The `config.json` that starts training. Coqui has defaults for all that it leaves out."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from voxprep.targets.coqui import layout
from voxprep.targets.coqui.mel import BANDS, Analysis
from voxprep.targets.coqui.token_sets import TokenSet


def training_config(
    out: Path, format: str, analysis: Analysis, tokens: TokenSet, *, speakers: int, durations: bool
) -> dict[str, Any]:
    """For FastSpeech if there are durations, and otherwise for VITS."""
    dataset = {
        "formatter": format,
        "dataset_name": layout.DATASET,
        "path": str(out),
        "meta_file_train": layout.TRAIN_LIST,
        "meta_file_val": layout.VALIDATION_LIST,
        "language": tokens.language,
    }
    audio = {
        "sample_rate": analysis.rate,
        "fft_size": analysis.fft_size,
        "win_length": analysis.window,
        "hop_length": analysis.hop,
        "num_mels": BANDS,
    }
    several = {"use_speaker_embedding": True, "num_speakers": speakers} if speakers > 1 else {}
    config = {
        "model": "vits",
        "output_path": str(out / "runs"),
        "datasets": [dataset],
        "audio": audio,
        "model_args": several,
        **several,
        **tokens.config,
        # Coqui's own sentences are English, and may have no token at all.
        "test_sentences": [[tokens.texts[0]]],
    }
    if not durations:
        return config
    return config | {
        "model": "fast_speech",
        "datasets": [dataset | {"meta_file_attn_mask": str(out / layout.ATTENTION_LIST)}],
        "audio": audio | {"do_trim_silence": False},
        "model_args": {**several, "use_aligner": False, "use_pitch": False},
        "test_sentences": [tokens.texts[0]],
        "add_blank": False,
        # In a larger batch, Coqui's loader gives clips each other's durations.
        "batch_size": 1,
        "eval_batch_size": 1,
    }
