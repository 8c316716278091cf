"""The configs and the commands that train GPT-SoVITS's two stages without its web UI."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from voxprep.engine.state import State
from voxprep.errors import setting
from voxprep.targets.gpt_sovits import layout, pretrained
from voxprep.targets.training import Command, Schedule
from voxprep.targets.tuned_config import Settings, TunedConfig, overlaid, read_config

_SECTIONS = ("train", "data", "model")
_FIXED = {
    layout.SOVITS_CONFIG: ("version", "model.version", "data.exp_dir"),
    layout.GPT_CONFIG: ("train_semantic_path", "train_phoneme_path"),
}
_OWN_WEIGHTS = "weights"
# The GPT trainer updates its weights after every fourth batch.
_BATCHES_PER_UPDATE = 4


def _stock_sovits(version: str) -> Settings:
    train: Settings = {"log_interval": 100, "eval_interval": 500, "seed": 1234, "segment_size": 20480}
    train |= {"learning_rate": 1e-4, "betas": [0.8, 0.99], "eps": 1e-9, "lr_decay": 0.999875}
    train |= {"init_lr_ratio": 1, "warmup_epochs": 0, "text_low_lr_rate": 0.4}
    train |= {"c_mel": 45, "c_kl": 1.0, "grad_ckpt": False}
    data: Settings = {"sampling_rate": layout.RATE, "max_wav_value": 32768.0, "n_speakers": 300}
    data |= {"filter_length": 2048, "win_length": 2048, "hop_length": 640, "n_mel_channels": 128}
    data |= {"mel_fmin": 0.0, "mel_fmax": None, "add_blank": True, "cleaned_text": True}
    model: Settings = {"inter_channels": 192, "hidden_channels": 192, "filter_channels": 768}
    model |= {"n_heads": 2, "n_layers": 6, "n_layers_q": 3, "kernel_size": 3, "p_dropout": 0.1}
    model |= {
        "resblock": "1",
        "resblock_kernel_sizes": [3, 7, 11],
        "resblock_dilation_sizes": [[1, 3, 5]] * 3,
    }
    model |= {"upsample_rates": [10, 8, 2, 2, 2], "upsample_kernel_sizes": [16, 16, 8, 2, 2]}
    model |= {"upsample_initial_channel": 512, "gin_channels": 512, "use_spectral_norm": False}
    model |= {"semantic_frame_rate": "25hz", "freeze_quantizer": True}
    if "Pro" in version:
        model |= {"p_dropout": 0.0, "gin_channels": 1024}
    if version == "v2ProPlus":
        model |= {"upsample_initial_channel": 768, "upsample_kernel_sizes": [20, 16, 8, 2, 2]}
    return {"train": train, "data": data, "model": model, "content_module": "cnhubert"}


def _stock_gpt(version: str) -> Settings:
    model: Settings = {"vocab_size": 1025, "EOS": 1024, "phoneme_vocab_size": 512 if version == "v1" else 732}
    model |= {"embedding_dim": 512, "hidden_dim": 512, "linear_units": 2048, "head": 16, "n_layer": 24}
    return {
        "train": {"seed": 1234, "gradient_clip": 1.0},
        "optimizer": {"lr": 0.01, "lr_init": 1e-5, "lr_end": 1e-4},
        "data": {"max_eval_sample": 8, "max_sec": 54, "num_workers": 4, "pad_val": 1024},
        "model": model | {"dropout": 0, "random_bert": 0},
        "inference": {"top_k": 5 if version == "v1" else 15},
    }


class Training:
    """Reads the install's templates and the set's present configs. `from_scratch` is for a fitted codebook.

    Both stages train in float32: half precision gives NaN on some cards, and only the web UI knows which.
    """

    def __init__(
        self, out: Path, target: str, trainer: Path | None, version: str, *, from_scratch: bool
    ) -> None:
        self._out, self._trainer, self._version, self._from_scratch = out, trainer, version, from_scratch
        self._with_lora = version in ("v3", "v4")
        self._folder = (
            out.relative_to(trainer) if trainer and out.is_relative_to(trainer) else out
        ).as_posix()
        self._tuned = {name: TunedConfig(out, target, name, _SECTIONS, in_ascii=True) for name in _FIXED}
        sovits = f"s2{version if 'Pro' in version else ''}.json"
        self._sovits_template = self._template(sovits) or _stock_sovits(version)
        gpt = "s1longer.yaml" if version == "v1" else "s1longer-v2.yaml"
        self._gpt_template = self._template(gpt) or _stock_gpt(version)

    def _template(self, name: str) -> Settings | None:
        if not self._trainer or not (path := self._trainer / "GPT_SoVITS" / "configs" / name).is_file():
            return None
        return read_config(path, _SECTIONS, f"Restore it, or leave out {setting('trainer')}.")

    def folders(self) -> list[str]:
        """Name the set's folders that the trainer saves into, and does not make."""
        own = any(self._installed_weights(stage) is None for stage in ("SoVITS", "GPT"))
        return [*([] if self._with_lora else [f"logs_s2_{self._version}"]), *([_OWN_WEIGHTS] if own else [])]

    def _installed_weights(self, stage: str) -> str | None:
        """Name the folder in which the web UI looks for voices, if the install has it."""
        name = f"{stage}_weights" + ("" if self._version == "v1" else f"_{self._version}")
        return name if self._trainer and (self._trainer / name).is_dir() else None

    def _weights(self, stage: str) -> str:
        return self._installed_weights(stage) or f"{self._folder}/{_OWN_WEIGHTS}"

    def _pretrained(self) -> tuple[str, str, str]:
        """Give the paths of SoVITS's generator and discriminator, and of GPT. An empty one is not used."""
        if self._from_scratch:
            return "", "", ""
        generator = pretrained.CODEBOOKS[self._version].in_trainer[0]
        discriminator = "" if self._with_lora else generator.replace("s2G", "s2D")
        return generator, discriminator, pretrained.gpt_path(self._version)

    def notes(self) -> Iterator[str]:
        for name, tuned in self._tuned.items():
            yield from tuned.notes(_FIXED[name])
        trainer = self._trainer
        if not trainer or not (trainer / "GPT_SoVITS" / "s2_train.py").is_file():
            return
        if missing := [path for path in self._pretrained() if path and not (trainer / path).is_file()]:
            yield (
                f"{trainer} lacks {' and '.join(missing)}. Download the pretrained checkpoints before you "
                "train: without them the SoVITS stage starts from nothing, and does not say so."
            )

    def encode(self, clips: int, state: State) -> dict[str, bytes]:
        """Give both configs for a set of that many clips, with the user's changes."""
        bases = {layout.SOVITS_CONFIG: self._sovits(clips), layout.GPT_CONFIG: self._gpt(clips)}
        return {name: self._tuned[name].encode(base, _FIXED[name], state) for name, base in bases.items()}

    def _sovits(self, clips: int) -> Settings:
        schedule = Schedule.fit(clips, 1, 2) if self._with_lora else Schedule.fit(clips, 4, 8)
        generator, discriminator, _ = self._pretrained()
        train: Settings = {"batch_size": schedule.batch_size, "epochs": schedule.epochs, "fp16_run": False}
        train |= {"save_every_epoch": schedule.save_epochs, "if_save_latest": True}
        train |= {"if_save_every_weights": True, "gpu_numbers": "0", "lora_rank": 32}
        train |= {"pretrained_s2G": generator, "pretrained_s2D": discriminator}
        ours = {
            "train": train,
            "data": {"exp_dir": self._folder},
            "model": {"version": self._version},
            "version": self._version,
            "name": self._out.name,
            "s2_ckpt_dir": self._folder,
            "save_weight_dir": self._weights("SoVITS"),
        }
        return overlaid(self._sovits_template, ours)

    def _gpt(self, clips: int) -> Settings:
        schedule = Schedule.fit(clips, 8, 15)
        train: Settings = {"batch_size": schedule.batch_size, "epochs": schedule.epochs, "precision": "32"}
        train |= {"save_every_n_epoch": schedule.save_epochs, "if_save_latest": True, "if_dpo": False}
        train |= {"if_save_every_weights": True, "half_weights_save_dir": self._weights("GPT")}
        ours = {
            "train": train | {"exp_name": self._out.name},
            "optimizer": {
                "warmup_steps": max(1, schedule.warmup_steps // _BATCHES_PER_UPDATE),
                "decay_steps": schedule.steps // _BATCHES_PER_UPDATE,
            },
            "pretrained_s1": self._pretrained()[2],
            "train_semantic_path": f"{self._folder}/{layout.TOKEN_LIST}",
            "train_phoneme_path": f"{self._folder}/{layout.TEXT_LIST}",
            "output_dir": f"{self._folder}/logs_s1_{self._version}",
        }
        return overlaid(self._gpt_template, ours)

    def commands(self) -> list[Command]:
        """Give the SoVITS stage and then the GPT stage. Fitted tokens mean nothing to the first."""
        variables = {"PYTHONPATH": ".", "version": self._version, "hz": "25hz"}
        script = "s2_train_v3_lora.py" if self._with_lora else "s2_train.py"
        stages = [
            (f"GPT_SoVITS/{script}", "--config", f"{self._folder}/{layout.SOVITS_CONFIG}"),
            ("GPT_SoVITS/s1_train.py", "--config_file", f"{self._folder}/{layout.GPT_CONFIG}"),
        ]
        wanted = stages[1:] if self._from_scratch else stages
        return [Command(["python", *words], self._trainer, variables) for words in wanted]
