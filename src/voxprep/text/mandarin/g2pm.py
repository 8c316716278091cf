"""Weighs the readings of polyphones with g2pM's network (Park and Lee, 2020), a small bidirectional LSTM."""

from __future__ import annotations

from functools import cache, lru_cache
from typing import Any

import numpy as np
from g2pM.g2pM import BOS_TOKEN, EOS_TOKEN, UNK_TOKEN, G2pM
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@cache
def _network() -> Any:
    return G2pM()


@cache
def _classes(character: str) -> dict[str, int]:
    """Give the readings that the network knows for a character, each with its output."""
    outputs = {name: index for index, name in _network().idx2class.items()}
    return {r.replace("u:", "v"): outputs[r] for r in _network().cedict.get(character, ()) if r in outputs}


@cache
def _weights() -> tuple[Floats, Floats]:
    """Give each character's input to the gates, and the recurrent weights, for both directions at once.

    The gates' last three axes are gate, direction and unit. A sigmoid is a tanh of half its input.
    """
    net = _network()
    size, halved = net.weight_hh.shape[1], np.array([0.5, 0.5, 1, 0.5], np.float32)[:, None, None]
    inputs = np.empty((len(net.embeddings), 4, 2, size), np.float32)
    recurrent = np.zeros((2, size, 4, 2, size), np.float32)
    for way, end in enumerate(("", "_reverse")):
        given, own, *biases = (
            getattr(net, n + end) for n in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        inputs[:, :, way] = (net.embeddings @ given.T + sum(biases)).reshape(-1, 4, size)
        recurrent[way, :, :, way] = own.T.reshape(size, 4, size)
    return inputs * halved, (recurrent * halved).reshape(2 * size, -1)


@lru_cache(maxsize=8)
def _states(sentence: str) -> Floats:
    known, (inputs, recurrent) = _network().char2idx, _weights()
    gates = inputs[[known.get(c, known[UNK_TOKEN]) for c in (BOS_TOKEN, *sentence, EOS_TOKEN)]]
    gates[:, :, 1] = gates[::-1, :, 1]
    states, cell = [np.zeros(len(recurrent), np.float32)], np.float32(0)
    for given in gates.reshape(len(gates), -1):
        opened = np.tanh(given + states[-1] @ recurrent).reshape(4, -1)
        shares = 0.5 + 0.5 * opened
        cell = shares[1] * cell + shares[0] * opened[2]
        states.append(shares[3] * np.tanh(cell))
    forward, backward = np.hsplit(np.array(states[2:-1]), 2)
    return np.hstack([forward, backward[::-1]])


def odds(sentence: str, position: int) -> dict[str, float]:
    """Give the log probability of each reading of a character. The package gives only its best guess."""
    if len(known := _classes(sentence[position])) < 2:
        return dict.fromkeys(known, 0.0)
    logits = _network().fc_layer(_states(sentence)[position])[list(known.values())]
    return dict(zip(known, (logits - np.logaddexp.reduce(logits)).tolist(), strict=True))
