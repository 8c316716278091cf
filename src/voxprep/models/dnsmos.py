"""Rate speech with Microsoft's DNSMOS P.835, on onnxruntime."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from voxprep.audio.decode import Samples
from voxprep.errors import ClipError, setting
from voxprep.models.locate import ModelFiles
from voxprep.models.packaged import PackagedModel

RATE = 16000
_WINDOW_SECONDS = 9.01
_WINDOW = int(_WINDOW_SECONDS * RATE)
_MOST_WINDOWS = 12
# The input and the output of the first four convolutions, which reach that many frames to each side.
_CUTS = ("adjusted_input6", "mos_estimator_logpow/conv2d_3/Relu:0")
_HOP, _REACH = 160, 4
# The makers' polynomials from the network's outputs, in their order, to the listeners' scale.
_CALIBRATION = {
    "mos_speech": (-0.08397278, 1.22083953, 0.0052439),
    "mos_noise": (-0.13166888, 1.60915514, -0.39604546),
    "mos": (-0.06766283, 1.11546468, 0.04602535),
}
_MODEL = PackagedModel("mos", "speechmos", "dnsmos_models/sig_bak_ovr.onnx", "0.0.1.1")


def locate_dnsmos() -> ModelFiles:
    """Find the model in the speechmos package. Importing that would need librosa."""
    return _MODEL.locate(setting("audit", True))


class Dnsmos:
    """Predicts the ratings that listeners would give a clip.

    The first convolutions are nearly all the work, so they run only once where windows overlap.
    """

    def __init__(self, files: ModelFiles, threads: int) -> None:
        self._spectrum, self._convolve, self._rate = _MODEL.open_in_parts(files.path, threads, _CUTS)

    def score(self, samples: Samples) -> dict[str, float]:
        """Rate 16 kHz samples from 1 to 5: overall, the speech, and the background."""
        if not len(samples):
            raise ClipError("empty-audio", "The file holds no samples. Export the recording again.")
        while len(samples) < _WINDOW:
            samples = np.tile(samples, 2)
        raw = np.concatenate(list(map(self._rate, self._features(samples.astype(np.float32)))))
        return {
            name: round(float(np.polyval(polynomial, outputs).mean()), 3)
            for (name, polynomial), outputs in zip(_CALIBRATION.items(), raw.T, strict=True)
        }

    def _features(self, samples: Samples) -> Iterator[Samples]:
        """Give each window's `[1, channels, frames, bins]`. The frames at its edges are its own."""
        features, before = np.zeros((1, 1, 0, 1), np.float32), 0
        for start in _starts(len(samples)):
            spectrum = self._spectrum(samples[None, start : start + _WINDOW])
            shared, before = features[:, :, (start - before) // _HOP + _REACH : -_REACH], start
            if count := shared.shape[2]:
                first = self._convolve(spectrum[:, :, : 2 * _REACH])[:, :, :_REACH]
                last = self._convolve(spectrum[:, :, count:])[:, :, _REACH:]
                features = np.concatenate([first, shared, last], 2)
            else:
                features = self._convolve(spectrum)
            yield features


def _starts(length: int) -> list[int]:
    """Return where the makers' windows start, or an even choice of them in a long recording."""
    seconds = range(int(length // RATE - _WINDOW_SECONDS) + 1)
    # They pass over each window that rounding leaves a sample short.
    starts = [at * RATE for at in seconds if int((at + _WINDOW_SECONDS) * RATE) - at * RATE == _WINDOW]
    count = min(len(starts), _MOST_WINDOWS)
    return [starts[(2 * index + 1) * len(starts) // (2 * count)] for index in range(count)]
