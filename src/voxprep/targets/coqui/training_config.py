"""The `config.json` that starts training. Coqui has defaults for all that it leaves out."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from voxprep.targets.coqui import layout
from voxprep.targets.coqui.audio_steps import BANDS, Analysis
from voxprep.targets.coqui.token_sets import TokenSet
from voxprep.targets.training import Schedule

_FRAMES = ("audio.fft_size", "audio.win_length", "audio.hop_length")
_TOKENS = (
    *("characters", "text_cleaner", "add_blank", "enable_eos_bos_chars"),
    *("use_phonemes", "phonemizer", "phoneme_language", "phoneme_cache_path"),
)
# A batch size that was tuned for VITS would have Coqui mix up FastSpeech's durations.
_TIED_TO_MODEL = ("model", "model_args", "test_sentences", "batch_size", "eval_batch_size")
# Coqui's defaults, which suit a large set.
_BATCH_SIZE, _EVAL_BATCH_SIZE, _EPOCHS = 32, 16, 1000
_SAVE_STEPS, _PRINT_STEPS, _WARMUP_STEPS = 10000, 25, 4000


def fixed_settings(present: Mapping[str, Any], *, mels: bool, durations: bool, phonemes: bool) -> set[str]:
    """Those that must be as the set's files have them, and those that were tuned for the other model."""
    fixed = {"datasets", "audio.sample_rate"}
    if mels:
        fixed |= {*_FRAMES, "audio.num_mels"}
    if durations:
        fixed |= {*_FRAMES, *_TOKENS, "audio.do_trim_silence"}
    if phonemes:
        fixed |= {"use_phonemes", "phoneme_cache_path"}
    had_durations = layout.ATTENTION_LIST in str(present.get("datasets"))
    return fixed if had_durations == durations else fixed.union(_TIED_TO_MODEL)


def training_config(
    out: Path,
    format: str,
    analysis: Analysis,
    tokens: TokenSet,
    *,
    sentence: str,
    speakers: int,
    durations: bool,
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
        "output_path": str(out / layout.RUNS),
        "datasets": [dataset],
        "audio": audio,
        "model_args": several,
        **several,
        **tokens.config,
        # Coqui's own sentences are English, and may have no token at all.
        "test_sentences": [[sentence]],
    }
    if not durations:
        return config
    return config | {
        "model": "fast_speech",
        "datasets": [dataset | {"meta_file_attn_mask": str(out / layout.ATTENTION_LIST)}],
        "audio": audio | {"do_trim_silence": False},
        "model_args": {**several, "use_aligner": False, "use_pitch": False},
        "test_sentences": [sentence],
        "add_blank": False,
        # In a larger batch, Coqui's loader gives clips each other's durations.
        "batch_size": 1,
        "eval_batch_size": 1,
    }


def schedule(clips: int, *, durations: bool) -> dict[str, Any]:
    """Give the settings that suit the number of clips that are trained on."""
    fit = Schedule.fit(clips, 1 if durations else _BATCH_SIZE, _EPOCHS)
    # By default Coqui counts FastSpeech's warm-up in epochs, and would not end it. VITS has none.
    warm_up = {
        "scheduler_after_epoch": False,
        "lr_scheduler_params": {"warmup_steps": min(fit.warmup_steps, _WARMUP_STEPS)},
    }
    return {
        "batch_size": fit.batch_size,
        "eval_batch_size": min(fit.batch_size, _EVAL_BATCH_SIZE),
        "epochs": fit.epochs,
        "save_step": min(fit.save_steps, _SAVE_STEPS),
        "print_step": min(fit.steps_per_epoch, _PRINT_STEPS),
        **(warm_up if durations else {}),
    }
