"""The best path through a chain, and the probability of each link at each frame.

Both work in a band of links that moves with time, so memory grows with the frames alone.
`scores` is `[frames, states]` and holds log likelihoods.
"""

from __future__ import annotations

import math

import numpy as np

from voxprep.models.aligner.chain import IMPOSSIBLE, Chain, Doubles, Indexes
from voxprep.models.aligner.compiled import compiled
from voxprep.models.aligner.features import Floats

# About half a minute of speech. A shorter chain is searched in full.
_SEARCH_LINKS = 2048
_STAYED, _ENTERED, _JUMPED = 0, 1, 2


def best_path(chain: Chain, scores: Floats, band: int = _SEARCH_LINKS) -> Indexes:
    """The link at each frame. There must be frames enough for the chain."""
    arrays = (chain.state, chain.enter, chain.source, chain.jump, chain.last_spoken)
    return _viterbi(scores, *arrays, min(band, len(chain.state)))


def occupancy(chain: Chain, scores: Floats, path: Indexes, band: int) -> Doubles:
    """The probability of each state at each frame, over the paths within `band` links around `path`."""
    links, shares = _posteriors(chain, scores, path, band)
    cells = chain.state[links] + len(chain.states) * np.arange(len(path))[:, None]
    return np.asarray(np.bincount(cells.ravel(), shares.ravel(), scores.size), float).reshape(scores.shape)


def mean_lengths(chain: Chain, scores: Floats, path: Indexes, band: int) -> Doubles:
    """The frames that each segment takes, on average over the paths within `band` links around `path`."""
    links, shares = _posteriors(chain, scores, path, band)
    return np.asarray(np.bincount(chain.segment[links].ravel(), shares.ravel(), chain.segment[-1] + 1), float)


def _posteriors(chain: Chain, scores: Floats, path: Indexes, band: int) -> tuple[Indexes, Doubles]:
    """The links of the band at each frame, and their probabilities. Both are `[frames, band]`."""
    band = min(band, len(chain.state))
    firsts = np.clip(path - band // 2, 0, len(chain.state) - band)
    arrays = (chain.state, chain.enter, chain.source, chain.jump, chain.last_spoken)
    return firsts[:, None] + np.arange(band), _forward_backward(scores, *arrays, firsts, band)


@compiled
def _frames_to_end(source: Indexes, jump: Doubles, last_spoken: int) -> Indexes:
    links = len(source)
    needed = np.full(links, links, np.int64)
    needed[last_spoken] = needed[links - 1] = 0
    for link in range(links - 1, 0, -1):
        needed[link - 1] = min(needed[link - 1], needed[link] + 1)
        if jump[link] > IMPOSSIBLE and source[link] >= 0:
            needed[source[link]] = min(needed[source[link]], needed[link] + 1)
    return needed


@compiled
def _viterbi(
    scores: Floats,
    state: Indexes,
    enter: Doubles,
    source: Indexes,
    jump: Doubles,
    last_spoken: int,
    band: int,
) -> Indexes:
    frames, links = len(scores), len(state)
    needed = _frames_to_end(source, jump, last_spoken)
    moves = np.zeros((frames, band), np.int8)
    firsts = np.zeros(frames, np.int64)
    # Shifted by one, so that entry 0 is the start of the clip.
    before, now = np.full(links + 1, IMPOSSIBLE), np.full(links + 1, IMPOSSIBLE)
    before[0] = 0.0
    first = leader = 0
    for frame in range(frames):
        first = firsts[frame] = max(first, min(leader - band // 2, links - band))
        now[max(firsts[max(frame - 2, 0)] - 1, 0) : first + 1] = IMPOSSIBLE
        lead = IMPOSSIBLE
        for link in range(first, first + band):
            best, move = before[link + 1], _STAYED
            if before[link] + enter[link] > best:
                best, move = before[link] + enter[link], _ENTERED
            if before[source[link] + 1] + jump[link] > best:
                best, move = before[source[link] + 1] + jump[link], _JUMPED
            # A link from which the end is out of reach must not draw the band after it.
            best = best + scores[frame, state[link]] if needed[link] < frames - frame else IMPOSSIBLE
            now[link + 1], moves[frame, link - first] = best, move
            if best > lead:
                lead, leader = best, link
        before, now = now, before
    link = links - 1 if before[links] >= before[last_spoken + 1] else last_spoken
    path = np.empty(frames, np.int64)
    for frame in range(frames - 1, -1, -1):
        path[frame] = link
        move = moves[frame, link - firsts[frame]]
        link = link if move == _STAYED else link - 1 if move == _ENTERED else source[link]
    return path


@compiled
def _add(a: float, b: float) -> float:
    """The sum of two probabilities, as logarithms."""
    high, low = max(a, b), min(a, b)
    return high if low - high < -15.0 or low <= IMPOSSIBLE else high + math.log(1.0 + math.exp(low - high))


@compiled
def _forward_backward(
    scores: Floats,
    state: Indexes,
    enter: Doubles,
    source: Indexes,
    jump: Doubles,
    last_spoken: int,
    firsts: Indexes,
    band: int,
) -> Doubles:
    frames, links = len(scores), len(state)
    forward = np.empty((frames, band))
    before = np.full(links + 1, IMPOSSIBLE)
    before[0] = 0.0
    for frame in range(frames):
        first = firsts[frame]
        for link in range(first, first + band):
            total = _add(before[link + 1], before[link] + enter[link])
            total = _add(total, before[source[link] + 1] + jump[link])
            forward[frame, link - first] = total + scores[frame, state[link]]
        for link in range(firsts[frame - 1] if frame else -1, first):
            before[link + 1] = IMPOSSIBLE
        for link in range(first, first + band):
            before[link + 1] = forward[frame, link - first]
    whole = before[links] if last_spoken == links - 1 else _add(before[links], before[last_spoken + 1])

    after, earlier = np.full(links + 1, IMPOSSIBLE), np.full(links + 1, IMPOSSIBLE)
    after[links] = after[last_spoken + 1] = 0.0
    for frame in range(frames - 1, -1, -1):
        first = firsts[frame]
        for link in range(first, first + band):
            share = forward[frame, link - first] + after[link + 1] - whole
            forward[frame, link - first] = math.exp(share) if share > -20.0 else 0.0
            rest, after[link + 1] = after[link + 1] + scores[frame, state[link]], IMPOSSIBLE
            # The paths through a link this unlikely add nothing to any earlier one.
            if share < -40.0:
                continue
            earlier[link + 1] = _add(earlier[link + 1], rest)
            earlier[link] = _add(earlier[link], rest + enter[link])
            earlier[source[link] + 1] = _add(earlier[source[link] + 1], rest + jump[link])
        # What lies outside this frame's band must not be taken for an earlier frame's.
        after[max(first - band, 0) : first + 1] = IMPOSSIBLE
        after[first + band : first + 2 * band] = IMPOSSIBLE
        after, earlier = earlier, after
    return forward
