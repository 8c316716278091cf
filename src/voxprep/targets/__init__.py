"""One package per trainer: its steps, limits and file layout."""

from __future__ import annotations

from collections.abc import Container
from importlib import import_module
from typing import TYPE_CHECKING

from voxprep.errors import UsageError

if TYPE_CHECKING:
    from voxprep.targets.target import Target

TARGETS = {
    "gpt-sovits": "gpt_sovits.target:GptSovits",
    "rvc": "rvc.target:Rvc",
    "coqui": "coqui.target:Coqui",
    "bert-vits2": "bert_vits2.target:BertVits2",
    "list": "plain.target:PlainList",
}


def target_class(name: str) -> type[Target]:
    if name not in TARGETS:
        raise UsageError(f"Unknown target {name!r}. The targets are {', '.join(TARGETS)}.")
    return _imported(TARGETS[name])


def aligner_class(roles: Container[str]) -> type[Target]:
    """The target behind `voxprep align`, given the roles of the user's models."""
    return _imported("align.vits:VitsAlignment" if "vits" in roles else "align.phones:PhoneAlignment")


def _imported(place: str) -> type[Target]:
    module, _, attribute = place.partition(":")
    found: type[Target] = getattr(import_module(f"{__name__}.{module}"), attribute)
    return found
