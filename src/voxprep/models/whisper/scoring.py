"""Scores a given text against a window, token by token, whatever its case and its punctuation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from typing import NamedTuple

import torch
from torch import Tensor

from voxprep.models.precision import cuda_settings
from voxprep.models.whisper.recogniser import Encoded, Whisper

_ROWS_AT_ONCE = 64


class Scored(NamedTuple):
    """A token's characters in the text, and how surprising it is, in nats."""

    start: int
    end: int
    surprise: float


class Scorer:
    """Takes the tokens of pure punctuation out of the choice, and adds up those that differ only in case."""

    def __init__(self, whisper: Whisper) -> None:
        self.whisper = whisper
        texts = whisper.tokens.texts()
        # A part of a character's bytes is a token of its own.
        self._keys = [str(i) if "\ufffd" in text else text.strip().casefold() for i, text in enumerate(texts)]
        self._alike: defaultdict[str, list[int]] = defaultdict(list)
        for token, key in enumerate(self._keys):
            self._alike[key].append(token)
        self._is_spoken = [any(map(str.isalnum, key)) for key in self._keys]
        self._marks = torch.tensor([token for token, spoken in enumerate(self._is_spoken) if not spoken])

    @torch.inference_mode()
    def score(self, encoded: Encoded, language: str, prompt: str, text: str) -> list[Scored]:
        """Give each token of the text's words, and last the closing one. Too long a text is cut off."""
        tokens, network = self.whisper.tokens, self.whisper.network
        prefix, (written, places) = tokens.prefix(language, prompt), tokens.encode(text)
        inputs = [*prefix, *written][: network.tokens]
        # On a CPU, several threads score at once.
        with nullcontext() if encoded.memory.keys[0].is_cpu else cuda_settings():
            states, _ = network.decode([inputs], [encoded.memory], network.past(1, len(inputs)))
        targets = [*zip(written, places, strict=True), (tokens.end, (len(text), len(text)))]
        rows = [at for at, (t, _) in enumerate(targets) if t == tokens.end or self._is_spoken[t]]
        rows = [at for at in rows if len(prefix) + at <= len(inputs)]
        scored = []
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            own = rows[first : first + _ROWS_AT_ONCE]
            logits = network.logits(states[:, [len(prefix) - 1 + at for at in own]])[0].cpu()
            surprises = self._surprises(logits, [targets[at][0] for at in own])
            scored += [Scored(*targets[at][1], value) for at, value in zip(own, surprises, strict=True)]
        return scored

    def _surprises(self, logits: Tensor, chosen: Sequence[int]) -> list[float]:
        end = self.whisper.tokens.end
        scores = logits[:, : end + 1].index_fill_(1, self._marks, -torch.inf).log_softmax(1)
        alike = ([end] if token == end else self._alike[self._keys[token]] for token in chosen)
        return [-float(row[own].logsumexp(0)) for row, own in zip(scores, alike, strict=True)]
