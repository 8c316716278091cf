"""What the steps need of a speech recogniser, and the table of those that exist. Imports no torch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, Protocol

from voxprep.audio.decode import Samples
from voxprep.errors import MissingExtraError
from voxprep.models.folders import read_config
from voxprep.models.locate import TOKENIZED_MODEL, ModelFiles, ModelLayout, ModelSpec
from voxprep.models.placement import Placement

RATE = 16000
MAX_SECONDS = 30
"""The longest window that a recogniser is given."""
_PIECE_SECONDS = 0.25
SENSEVOICE_LAYOUT = ModelLayout((("model.int8.onnx", "model.onnx"), ("tokens.txt",)), ())
SENSEVOICE = "csukuangfj/sherpa-onnx-sense-voice-zh-en-ja-ko-yue-2024-07-17"
ASR = ModelSpec(
    "asr", "openai/whisper-large-v3-turbo", layout=TOKENIZED_MODEL, other_layout=SENSEVOICE_LAYOUT
)
PROOF = ModelSpec("proof", "openai/whisper-base", layout=TOKENIZED_MODEL)


@dataclass(frozen=True, slots=True)
class Heard:
    """What a recogniser wrote for one window, in the smallest pieces that are whole characters."""

    pieces: Sequence[str]
    scores: Sequence[float]
    """The log probability of each piece."""
    times: Sequence[float]
    """The second at which each piece begins, and the one at which the last ends."""
    no_speech: float = 0.0
    """The probability that nothing is said."""
    finished: bool = True
    """False if it would not stop."""

    @property
    def text(self) -> str:
        return "".join(self.pieces)


def spoken_at(pieces: Sequence[str], scores: Sequence[float], starts: Sequence[float], end: float) -> Heard:
    """Make the result of a recogniser that gives only the moment of each piece.

    A mark, which it may write early or late, is taken to fill the pause after its word.
    """
    if not pieces:
        return Heard([], [], [0.0])
    # The first word of a window follows the last of another.
    pieces, times = [f" {pieces[0].lstrip()}", *pieces[1:]], [*starts, min(starts[-1] + _PIECE_SECONDS, end)]
    for at in range(1, len(pieces)):
        if not any(map(str.isalnum, pieces[at])):
            times[at] = min(times[at], times[at - 1] + _PIECE_SECONDS)
    return Heard(pieces, scores, times)


class Recogniser(Protocol):
    """Turns windows of 16 kHz into text. No window's result may depend on the others of its batch."""

    languages: tuple[str, ...]
    """In its own codes."""
    batch_size: int
    """The most windows that it should be given at once."""
    takes_prompts: bool
    """Whether a prompt or more beams can change what it writes."""

    def encode(self, windows: Sequence[Samples]) -> Sequence[Any]:
        """Do, for each window, the work that `detect` and `transcribe` share."""

    def detect(self, encoded: Any, spans: Sequence[tuple[float, float]]) -> list[dict[str, float]]:
        """Give the probability of each language in each span of one window."""

    def transcribe(
        self, encoded: Sequence[Any], language: str, prompt: str = "", beams: int = 1
    ) -> list[Heard]:
        """Write each window's text, in the style of `prompt` and with its words in mind."""


class Needs(NamedTuple):
    """Estimates what a process takes that runs a recogniser on a CPU."""

    memory_bytes: int
    operations: float
    """For a full window, counted in the float32 operations that would take as long."""


@dataclass(frozen=True, slots=True)
class RecogniserType:
    """One family of models. `place` is its class in `voxprep.models`."""

    place: str
    needs: Callable[[ModelFiles], Needs]
    detects_language: bool = True

    def load(self, model: ModelFiles, placement: Placement) -> Recogniser:
        module, _, name = self.place.partition(":")
        loaded: Recogniser = getattr(import_module(f"voxprep.models.{module}"), name)(model.path, placement)
        return loaded


def _whisper_needs(model: ModelFiles) -> Needs:
    sizes = {"d_model": 384, "encoder_layers": 4, "decoder_layers": 4}
    config = read_config(model.path, "a Whisper model in transformers' format", ("whisper",), sizes)
    width, encoder, decoder = (int(config[name]) for name in sizes)
    # Products of integers take half the time. The decoder waits for memory, so it goes by what it reads.
    operations = 1500 * width * (encoder * (14 * width + 7500) + decoder * (4 * width + 8000))
    weights = width * width * (12 * encoder + 16 * decoder)
    return Needs((1200 << 20) + 3 * weights, operations)


WHISPER = RecogniserType("whisper.recogniser:Whisper", _whisper_needs)
_IN_TRANSFORMERS_FORMAT = {
    "whisper": WHISPER,
    "parakeet_tdt": RecogniserType(
        "parakeet:Parakeet", lambda model: Needs((1200 << 20) + model.size, 200 * model.size), False
    ),
}
"""By the `model_type` in a model's config.json."""
_SENSEVOICE = RecogniserType("sensevoice:SenseVoice", lambda m: Needs((800 << 20) + 2 * m.size, 2e11))


def recogniser_type(model: ModelFiles) -> RecogniserType:
    """Tell a model's family. Raises `ModelError` if it is no recogniser."""
    if model.files[0].suffix == ".onnx" and model.path.is_dir():
        if not find_spec("sherpa_onnx"):
            raise MissingExtraError.needed_for("SenseVoice", "sensevoice")
        return _SENSEVOICE
    types = tuple(_IN_TRANSFORMERS_FORMAT)
    config = read_config(model.path, "a speech recogniser in transformers' format", types, {})
    return _IN_TRANSFORMERS_FORMAT[config["model_type"]]
