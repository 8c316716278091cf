"""Removes noise from 48 kHz speech with DeepFilterNet3, on onnxruntime."""

from __future__ import annotations

import tarfile
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxprep.audio.decode import Samples
from voxprep.models.folders import wrong_model
from voxprep.models.onnx import open_session

RATE = 48000
_EXPECTED = "the archive DeepFilterNet3_onnx.tar.gz"
_GRAPHS = ("enc.onnx", "erb_dec.onnx", "df_dec.onnx")
_MOST_GRAPH_BYTES = 100_000_000
_HOP, _BANDS, _LOW_BINS, _TAPS, _LOOKAHEAD = 480, 32, 96, 5, 2
_DECAY = 0.99
# The network's state and the running means need about this long to settle.
_WARM_UP = 3 * RATE
_USUAL_LEVEL = 0.04
_PIECE = 20 * RATE


class Denoiser:
    def __init__(self, path: Path, threads: int) -> None:
        try:
            with tarfile.open(path) as archive:
                files = {PurePosixPath(m.name).name: m for m in archive if m.size < _MOST_GRAPH_BYTES}
                graphs = [file.read() for name in _GRAPHS if (file := archive.extractfile(files[name]))]
            encoder, gains, filters = graphs
        except (tarfile.TarError, EOFError, OSError, KeyError, ValueError):
            raise wrong_model(path, _EXPECTED, f"it does not hold {', '.join(_GRAPHS)}") from None
        self._encoder, self._gains, self._filters = (
            open_session(graph, path, threads, f"Give {_EXPECTED}.") for graph in (encoder, gains, filters)
        )

    def __call__(self, samples: Samples) -> Samples:
        """Give as many samples, with no delay. A long clip is taken in pieces, so memory is bounded."""
        # The network was trained on ordinary levels, and takes very quiet speech for noise.
        gain = np.float32(_USUAL_LEVEL / max(float(samples.std()), 1e-6))
        padded = np.pad(np.pad(samples, (_WARM_UP, 0), "wrap") * gain, (0, 6 * _HOP))
        pieces = (
            self._enhance(padded[start : start + _WARM_UP + _PIECE + 6 * _HOP])[_WARM_UP:][:_PIECE]
            for start in range(0, len(samples), _PIECE)
        )
        return np.asarray(np.concatenate(list(pieces))[: len(samples)] / gain)

    def _enhance(self, samples: Samples) -> Samples:
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples, _HOP), 2 * _HOP)[::_HOP]
        spectrum = np.fft.rfft(frames * _window()) / (2 * _HOP)
        widths, low = _band_widths(), spectrum[:, :_LOW_BINS]
        power = np.add.reduceat(np.abs(spectrum) ** 2, np.cumsum(widths) - widths, axis=1) / widths
        level = 10 * np.log10(power + 1e-10)
        bands = (level - _running_mean(level, np.linspace(-60, -90, _BANDS))) / 40
        unit = low / np.sqrt(_running_mean(np.abs(low), np.linspace(0.001, 0.0001, _LOW_BINS)) + 1e-20)
        values = {"feat_erb": _ahead(bands[None]), "feat_spec": _ahead(np.stack([unit.real, unit.imag]))}
        names = [output.name for output in self._encoder.get_outputs()]
        values = dict(zip(names, self._encoder.run(None, values), strict=True))
        gains, filters = (
            decoder.run(None, {one.name: values[one.name] for one in decoder.get_inputs()})[0]
            for decoder in (self._gains, self._filters)
        )
        taps = np.ascontiguousarray(filters).view(np.complex64).reshape(-1, _LOW_BINS, _TAPS)
        around = np.pad(low, ((_TAPS - 1 - _LOOKAHEAD, _LOOKAHEAD), (0, 0)))
        spectrum = spectrum * np.repeat(gains.reshape(-1, _BANDS), widths, axis=1)
        spectrum[:, :_LOW_BINS] = (np.lib.stride_tricks.sliding_window_view(around, _TAPS, 0) * taps).sum(-1)
        halves = np.fft.irfft(spectrum) * (2 * _HOP * _window())
        result: Samples = (halves[:-1, _HOP:] + halves[1:, :_HOP]).ravel().astype(np.float32)
        return result


def _ahead(features: NDArray[Any]) -> Samples:
    return np.pad(features[:, _LOOKAHEAD:], ((0, 0), (0, _LOOKAHEAD), (0, 0)))[None].astype(np.float32)


def _running_mean(values: NDArray[Any], start: NDArray[Any]) -> NDArray[Any]:
    """A loop, since scipy.signal takes as long to import as this does for ten minutes of audio."""
    means, before = (1 - _DECAY) * values.astype(np.float64), start
    for mean in means:
        mean += _DECAY * before
        before = mean
    return means


@cache
def _window() -> Samples:
    """Vorbis's, whose square overlaps to 1."""
    phase = np.pi * (np.arange(2 * _HOP) + 0.5) / (2 * _HOP)
    return np.asarray(np.sin(np.pi / 2 * np.sin(phase) ** 2), np.float32)


@cache
def _band_widths() -> NDArray[np.int64]:
    """Count the bins in each band. Bands are equally wide on the ERB scale, and hold two bins at least."""
    corner, bin_hz = 24.7 * 9.265, RATE / (2 * _HOP)
    edges = [0]
    for hz in corner * np.expm1(np.linspace(0, np.log1p(RATE / 2 / corner), _BANDS + 1)[1:]):
        edges.append(max(round(hz / bin_hz), edges[-1] + 2))
    return np.diff([*edges[:-1], _HOP + 1])
