"""Architectures that the packed encoder does not cover run in transformers, one clip at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from voxprep.models.weights import Weights

# Parts that the features never pass through, and that checkpoints often lack.
_UNUSED = ("pooler.", "masked_spec_embed")


class OneAtATime:
    """Gives the state after `depth` layers, for clips of samples or of token ids."""

    def __init__(self, weights: Weights, config: Mapping[str, Any], depth: int) -> None:
        self._weights = weights
        self._depth = depth
        self._last = depth == config["num_hidden_layers"]
        # One layer more than is needed keeps a final norm away from the state that is taken.
        self._model = _load(weights, config, depth if self._last else depth + 1)

    def __call__(self, clips: Sequence[Tensor]) -> list[Tensor]:
        return [self._encode(clip) for clip in clips]

    def _encode(self, clip: Tensor) -> Tensor:
        clip = self._weights.place(clip) if clip.is_floating_point() else clip.to(self._weights.device)
        output = self._model(clip[None], output_hidden_states=not self._last)
        state: Tensor = output.last_hidden_state if self._last else output.hidden_states[self._depth]
        return state[0].cpu()


def _load(weights: Weights, config: Mapping[str, Any], depth: int) -> Any:
    """The bare model with its first `depth` layers, every parameter taken from `weights`."""
    import transformers

    try:
        settings = transformers.AutoConfig.for_model(**{**config, "num_hidden_layers": depth})
        model = transformers.AutoModel.from_config(settings)  # type: ignore[no-untyped-call]
    except Exception as error:  # transformers refuses a config with any type of error.
        raise weights.error(f"transformers refuses its config.json ({error})") from error
    state = {
        name: weights.get(name, *blank.shape)
        for name, blank in model.named_parameters()
        if not name.startswith(_UNUSED)
    }
    state |= {
        name: weights.get(name, *blank.shape)
        for name, blank in model.named_buffers()
        if name.endswith(("running_mean", "running_var"))
    }
    # Assigning keeps the tensors in the mapped file instead of copying them.
    model.load_state_dict(state, strict=False, assign=True)
    return model.to(weights.device, weights.dtype).eval()
