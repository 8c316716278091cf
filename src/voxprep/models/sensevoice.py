"""Alibaba's SenseVoice, through sherpa-onnx. It runs on the CPU."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sherpa_onnx

from voxprep.audio.decode import Samples
from voxprep.models.folders import wrong_model
from voxprep.models.placement import Placement
from voxprep.models.recognisers import RATE, SENSEVOICE_LAYOUT, Heard, spoken_at

_EXPECTED = "a SenseVoice model as sherpa-onnx exports it"
_METADATA = {"vocab_size", "lfr_window_size", "with_itn", "lang_auto", "neg_mean", "inv_stddev"}


class SenseVoice:
    """Its cost follows a window's length, and it has no work to share between languages."""

    languages: tuple[str, ...] = ("zh", "yue", "en", "ja", "ko")
    batch_size = 1
    takes_prompts = False

    def __init__(self, folder: Path, placement: Placement) -> None:
        import onnx

        self._model = next(
            folder / name for name in SENSEVOICE_LAYOUT.required[0] if (folder / name).is_file()
        )
        # sherpa-onnx ends the process on a model of another kind.
        try:
            described = {
                entry.key for entry in onnx.load_from_string(self._model.read_bytes()).metadata_props
            }
        except Exception as error:  # protobuf's errors share no base class.
            raise wrong_model(self._model, _EXPECTED, "it is no ONNX file") from error
        if lacking := _METADATA - described:
            raise wrong_model(self._model, _EXPECTED, f"its metadata has no {min(lacking)}")
        self._threads = placement.threads
        self._loaded: dict[str, Any] = {}

    def _run(self, samples: Samples, language: str) -> Any:
        if language not in self._loaded:
            self._loaded[language] = sherpa_onnx.OfflineRecognizer.from_sense_voice(
                str(self._model),
                str(self._model.with_name("tokens.txt")),
                self._threads,
                language=language,
                use_itn=True,
            )
        stream = self._loaded[language].create_stream()
        stream.accept_waveform(RATE, samples)
        self._loaded[language].decode_stream(stream)
        return stream.result

    def encode(self, windows: Sequence[Samples]) -> Sequence[Samples]:
        return windows

    def detect(self, encoded: Samples, spans: Sequence[tuple[float, float]]) -> list[dict[str, float]]:
        sounds = (encoded[round(start * RATE) : round(end * RATE)] for start, end in spans)
        codes = (self._run(sound, "auto").lang.strip("<|>") for sound in sounds)
        # It may answer that nothing is said.
        return [
            {code: 1.0} if code in self.languages else dict.fromkeys(self.languages, 0.2) for code in codes
        ]

    def transcribe(
        self, encoded: Sequence[Samples], language: str, prompt: str = "", beams: int = 1
    ) -> list[Heard]:
        heard = []
        for samples in encoded:
            result = self._run(samples, language)
            # It gives no probabilities.
            heard.append(
                spoken_at(result.tokens, [0.0] * len(result.tokens), result.timestamps, len(samples) / RATE)
            )
        return heard
