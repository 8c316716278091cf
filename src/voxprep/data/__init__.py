"""PyTorch datasets and samplers for prepared folders. torch is imported when one is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from voxprep.data.sampler import TokenBudgetSampler
    from voxprep.data.text2semantic import DatasetError, Text2SemanticDataset

__all__ = ["DatasetError", "Text2SemanticDataset", "TokenBudgetSampler"]

_MODULES = {
    "DatasetError": "text2semantic",
    "Text2SemanticDataset": "text2semantic",
    "TokenBudgetSampler": "sampler",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
