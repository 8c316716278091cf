"""Weighs the readings of polyphones with g2pM's network (Park and Lee, 2020), a small bidirectional LSTM."""

from __future__ import annotations

from functools import cache, cached_property
from typing import Any

import numpy as np
from g2pM.g2pM import BOS_TOKEN, EOS_TOKEN, UNK_TOKEN, G2pM
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@cache
def _network() -> Any:
    return G2pM()


@cache
def _classes() -> dict[str, int]:
    return {name.replace("u:", "v"): index for index, name in _network().idx2class.items()}


class Sentence:
    """The network's view of one sentence. The package itself gives only its best guess, and no odds."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def _states(self) -> Floats:
        net = _network()
        ids = [net.char2idx.get(c, net.char2idx[UNK_TOKEN]) for c in (BOS_TOKEN, *self._text, EOS_TOKEN)]
        inputs = net.embeddings[ids]
        forward = _lstm(inputs @ net.weight_ih.T + net.bias_ih + net.bias_hh, net.weight_hh)
        backward = _lstm(
            inputs[::-1] @ net.weight_ih_reverse.T + net.bias_ih_reverse + net.bias_hh_reverse,
            net.weight_hh_reverse,
        )
        return np.hstack([forward, backward[::-1]])[1:-1]

    def odds(self, position: int) -> dict[str, float]:
        """Give the log probability of each reading that the network knows for a character."""
        among = (reading.replace("u:", "v") for reading in _network().cedict.get(self._text[position], ()))
        known = [reading for reading in among if reading in _classes()]
        if len(known) < 2:
            return dict.fromkeys(known, 0.0)
        logits = _network().fc_layer(self._states[position])[[_classes()[reading] for reading in known]]
        return dict(zip(known, (logits - np.logaddexp.reduce(logits)).tolist(), strict=True))


def _lstm(gates: Floats, recurrent: Floats) -> Floats:
    size = recurrent.shape[1]
    states = np.zeros((len(gates) + 1, size), np.float32)
    cell = np.zeros(size, np.float32)
    for step, given in enumerate(gates):
        summed = (given + recurrent @ states[step]).reshape(4, size)
        enter, forget, _, leave = 0.5 + 0.5 * np.tanh(summed / 2)
        cell = forget * cell + enter * np.tanh(summed[2])
        states[step + 1] = leave * np.tanh(cell)
    return states[1:]
