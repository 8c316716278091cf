"""Silero's voice activity detector, on onnxruntime."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.errors import ModelError, ModelNotFoundError
from voxprep.models.locate import ModelFiles

RATE = 16000
FRAME = 512
_CONTEXT = 64
_FRAMES_PER_CALL = 512
_REMEDY = 'Install it with: pip install --force-reinstall --no-deps "silero-vad>=6.2.3"'


def locate_vad() -> ModelFiles:
    """The model in the silero-vad package, which is not imported: that sets torch to one thread."""
    spec = find_spec("silero_vad")
    path = (
        Path(spec.origin).parent / "data" / "silero_vad_16k_sequence.onnx" if spec and spec.origin else None
    )
    if path is None or not path.is_file():
        raise ModelNotFoundError(f"Slicing needs Silero's silero_vad_16k_sequence.onnx. {_REMEDY}")
    return ModelFiles("vad", path, (path,), "silero-vad")


class Vad:
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # The work is spread over processes already.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no base class.
            raise ModelError(f"{path} cannot be loaded ({error}). {_REMEDY}") from error

    def __call__(self, blocks: Iterable[Samples]) -> Iterator[tuple[Samples, Samples]]:
        """Runs of 16 kHz samples, and the probability of speech in each whole or partial frame."""
        hidden = cell = np.zeros((1, 1, 128), np.float32)
        context = np.zeros(_CONTEXT, np.float32)
        for samples in _regrouped(blocks, FRAME * _FRAMES_PER_CALL):
            padded = np.concatenate([context, samples, np.zeros(-len(samples) % FRAME, np.float32)])
            frames = np.lib.stride_tricks.sliding_window_view(padded, _CONTEXT + FRAME)[::FRAME]
            speech, hidden, cell = self._session.run(
                ["speech_probs", "hn", "cn"], {"input": frames.copy(), "h": hidden, "c": cell}
            )
            context = padded[-_CONTEXT:]
            yield samples, speech.reshape(-1)


def _regrouped(blocks: Iterable[Samples], size: int) -> Iterator[Samples]:
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= size:
            yield held[:size]
            held = held[size:]
    if len(held):
        yield held
