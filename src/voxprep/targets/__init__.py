"""The table of targets. Each has its own settings, steps, limits and file layout."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from voxprep.errors import UsageError

if TYPE_CHECKING:
    from voxprep.settings import Settings
    from voxprep.targets.target import Target

TARGETS = {
    "gpt-sovits": "gpt_sovits.target:GptSovits",
    "rvc": "rvc.target:Rvc",
    "coqui": "coqui.target:Coqui",
    "bert-vits2": "bert_vits2.target:BertVits2",
    "f5-tts": "f5_tts.target:F5Tts",
    "piper": "piper:Piper",
    "xtts": "xtts.target:Xtts",
    "qwen3-tts": "qwen3_tts:Qwen3Tts",
    "voxcpm": "voxcpm:VoxCpm",
    "omnivoice": "omnivoice:OmniVoice",
    "style-bert-vits2": "style_bert_vits2:StyleBertVits2",
    "huggingface": "huggingface.target:HuggingFace",
    "list": "plain.target:PlainList",
}
TRAINERS = tuple(name for name in TARGETS if name != "list")
ALIGNERS = {"alignment": "align.phones:PhoneAlignment", "vits-alignment": "align.vits:VitsAlignment"}


def require_target(name: str) -> str:
    """Raise unless `prepare` has a target of this name."""
    if name not in TARGETS:
        raise UsageError(f"Unknown target {name!r}. The targets are {', '.join(TARGETS)}.")
    return name


def aligner_name(models: Mapping[str, str | None]) -> str:
    """Choose the target behind `voxprep align`, given the user's models."""
    return "vits-alignment" if models.get("vits") else "alignment"


def target_class(name: str) -> type[Target]:
    """Import a target or an aligner."""
    module, _, attribute = (ALIGNERS.get(name) or TARGETS[require_target(name)]).partition(":")
    found: type[Target] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found


def settings_class(target: str) -> type[Settings]:
    """Return the class of a target's settings."""
    return target_class(target).settings_class


def make_target(settings: Settings) -> Target:
    """Build the target that these settings belong to."""
    return target_class(settings.target)(settings)
