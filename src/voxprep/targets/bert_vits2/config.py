"""Makes config.json from a template or the version's defaults, and keeps the user's changes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from voxprep.engine.state import State
from voxprep.errors import InputError, setting
from voxprep.targets.bert_vits2 import layout
from voxprep.targets.bert_vits2.variants import VARIANTS
from voxprep.targets.training import Schedule
from voxprep.targets.tuned_config import Settings, TunedConfig, overlaid, read_config

_SHARED: dict[str, dict[str, Any]] = {
    "train": {
        "batch_size": 16,
        "epochs": 1000,
        "segment_size": 16384,
        "seed": 42,
        "log_interval": 200,
        "eval_interval": 1000,
        "learning_rate": 2e-4,
        "lr_decay": 0.99995,
        "init_lr_ratio": 1,
        "warmup_epochs": 0,
        "betas": [0.8, 0.99],
        "eps": 1e-9,
        "skip_optimizer": True,
        "c_kl": 1.0,
        "c_mel": 45,
        **{f"freeze_{code}_bert": False for code in ("ZH", "JP", "EN")},
    },
    "data": {
        "sampling_rate": 44100,
        "max_wav_value": 32768.0,
        "hop_length": 512,
        "win_length": 2048,
        "filter_length": 2048,
        "n_mel_channels": 128,
        "mel_fmin": 0.0,
        "mel_fmax": None,
        "cleaned_text": True,
        "add_blank": True,
    },
    "model": {
        "n_layers": 6,
        "n_layers_q": 3,
        "n_heads": 2,
        "kernel_size": 3,
        "p_dropout": 0.1,
        "hidden_channels": 192,
        "inter_channels": 192,
        "filter_channels": 768,
        "gin_channels": 256,
        "resblock": "1",
        "resblock_kernel_sizes": [3, 7, 11],
        "resblock_dilation_sizes": [[1, 3, 5]] * 3,
        "upsample_initial_channel": 512,
        "upsample_rates": [8, 8, 2, 2, 2],
        "upsample_kernel_sizes": [16, 16, 8, 2, 2],
        "use_duration_discriminator": True,
        "use_mel_posterior_encoder": False,
        "use_noise_scaled_mas": True,
        "use_spectral_norm": False,
        "use_spk_conditioned_encoder": True,
    },
}
_WAVLM = {"model": "./slm/wavlm-base-plus", "sr": 16000, "hidden": 768, "nlayers": 13, "initial_channel": 64}
_TRAIN_2_3 = {"bf16_run": False, "c_commit": 100, "freeze_emo": False}
_TRAIN_2_4 = {**_TRAIN_2_3, "fp16_run": False, "lr_decay": 0.99996}
_MODEL_2_4 = {"slm": _WAVLM, "use_wavlm_discriminator": True}
_OWN: dict[str, dict[str, dict[str, Any]]] = {
    "2.2": {"train": {"batch_size": 12, "fp16_run": False}},
    "2.3": {"train": _TRAIN_2_3, "model": {"gin_channels": 512, "slm": _WAVLM}},
    "extra-fix": {
        "train": {**_TRAIN_2_4, "learning_rate": 1e-4, "c_commit": 1.0},
        "data": {"n_mel_channels": 160},
        "model": _MODEL_2_4,
    },
    "zh-clap": {
        "train": {**_TRAIN_2_4, "batch_size": 32},
        "model": {**_MODEL_2_4, "use_duration_discriminator": False},
    },
    "japanese-extra": {
        "train": {**_TRAIN_2_4, "batch_size": 24, "learning_rate": 1e-4},
        "model": {**_MODEL_2_4, "use_duration_discriminator": False, "gin_channels": 512},
    },
}


def defaults(version: str) -> dict[str, Any]:
    return {section: shared | _OWN[version].get(section, {}) for section, shared in _SHARED.items()}


_SECTIONS = ("train", "data", "model")
_FIXED = ("version", "data.training_files", "data.validation_files", "data.spk2id")
_MOST_EPOCHS_UNSAVED = 50
_POSITIVE = ("sampling_rate", "hop_length")


@dataclass(frozen=True, slots=True)
class DataSettings:
    """The settings under `data` that decide what is prepared, with the loader's defaults."""

    sampling_rate: int = 44100
    hop_length: int = 512
    add_blank: bool = True
    min_text_len: int = 1
    max_text_len: int = 384


class Config:
    """Reads the template and the set's present file. `notes` are for the summary."""

    def __init__(self, out: Path, target: str, trainer: Path | None, version: str) -> None:
        self.notes: list[str] = []
        self._stock = defaults(version)["train"]
        label: Settings = {"version": VARIANTS[version].label}
        self._template = self._read_template(trainer, version) | label
        self._tuned = TunedConfig(out, target, layout.CONFIG, _SECTIONS)
        self.data = _data_settings(self._tuned.merged(self._template, _FIXED), self._tuned.path)
        self.notes += self._tuned.notes(_FIXED)

    def _read_template(self, trainer: Path | None, version: str) -> Settings:
        if trainer and (path := trainer / layout.CONFIG).is_file():
            template = read_config(path, _SECTIONS, f"Restore it, or leave out {setting('trainer')}.")
            _data_settings(template, path)
            return template
        if trainer:
            self.notes.append(f"{trainer} has no {layout.CONFIG}, so the settings are {version}'s defaults.")
        return defaults(version)

    def encode(self, folder: PurePosixPath, speakers: Mapping[str, int], clips: int, state: State) -> bytes:
        """The new file. `folder` is the set's, as the trainer should name it."""
        needed = max(speakers.values()) + 1
        ours = {
            "training_files": str(folder / layout.TRAIN_LIST),
            "validation_files": str(folder / layout.VALIDATION_LIST),
            "n_speakers": needed,
            "spk2id": dict(speakers),
        }
        # A larger table of speakers suits a pretrained checkpoint's, and a smaller one fails.
        count = self._tuned.present.get("data", {}).get("n_speakers")
        fixed = _FIXED if isinstance(count, int) and count > needed else (*_FIXED, "data.n_speakers")
        # A config that was never fitted to its set may be in use, and keeps its schedule.
        fitted = state.table("fitted")
        fitted.update({} if self._tuned.present else {layout.CONFIG: True})
        base = overlaid(self._template, {"data": ours, "train": self._schedule(clips) if fitted else {}})
        return self._tuned.encode(base, fixed, state)

    def _schedule(self, clips: int) -> Settings:
        """Fit the batch size and the save interval to the set, where the template has the stock ones."""
        schedule = Schedule.fit(clips, self._stock["batch_size"], self._stock["epochs"])
        interval = min(self._stock["eval_interval"], _MOST_EPOCHS_UNSAVED * schedule.steps_per_epoch)
        # The WavLM loss squeezes a batch of one out of shape, and training stops.
        fitted = {"batch_size": max(schedule.batch_size, 2), "eval_interval": interval}
        return {n: value for n, value in fitted.items() if self._template["train"].get(n) == self._stock[n]}


def _data_settings(settings: Settings, path: Path) -> DataSettings:
    values = {}
    for name, default in asdict(DataSettings()).items():
        values[name] = value = settings["data"].get(name, default)
        if type(value) is not type(default) or (name in _POSITIVE and value < 1):
            raise InputError(f"{path} gives data.{name} as {json.dumps(value)}. Mend that setting.")
    return DataSettings(**values)
