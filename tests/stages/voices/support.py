"""Conversations of known turns. Each speaker is the demo's voice, played at another speed."""

import numpy as np
import soxr

import voxprep
from tests.real_models import real
from tests.stages.cut.support import RATE, sentence, write
from tests.stages.support import catalog

SPEEDS = {"ann": 1.0, "bob": 0.62, "eve": 0.85}


def said(speaker, index):
    return soxr.resample(sentence(index), RATE * SPEEDS[speaker], RATE)


def conversation(turns, pause=0.5):
    """The sound of turns such as "ann0 bob1", and the speaker, start and end of each."""
    silence = np.zeros(round(pause * RATE), np.float32)
    parts, spans = [silence], []
    for turn in turns.split():
        start = sum(map(len, parts)) / RATE
        parts += [said(turn[:3], int(turn[3])), silence]
        spans.append((turn[:3], start, start + len(parts[-2]) / RATE))
    return np.concatenate(parts), spans


def speakers_in(span, spans):
    return {name for name, start, end in spans if min(end, span[1]) - max(start, span[0]) > 0.1}


class Found:
    """A folder of found recordings, and the set that is made from it with the real weights of some roles."""

    def __init__(self, root, asr):
        self.input, self.out, self.asr, self.spans = root / "播客", root / "out", asr, {}

    def add(self, name, turns):
        samples, self.spans[name] = conversation(turns)
        return write(self.input / name, samples)

    def prepare(self, roles="turns voice", source=None, **options):
        model = {"asr": self.asr, **real(*roles.split()), **options.pop("model", {})}
        options = {"workers": 1, "device": "cpu", "language": "en", "max_seconds": 8, **options}
        return voxprep.prepare("list", source or self.input, self.out, model=model, **options)

    def rows(self, reason=None):
        return [row for row in catalog(self.out)[1].values() if row["reason"] == reason]

    def heard(self, reason=None):
        """Who really speaks in the clips of each speaker's name."""
        result = {}
        for row in self.rows(reason):
            spans = self.spans[row["source"].replace("\\", "/").rpartition("/")[2]]
            result.setdefault(row["speaker"], set()).update(speakers_in(row["span"], spans))
        return result
