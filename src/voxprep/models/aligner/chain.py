"""A transcript as a chain of HMM states, with an optional pause before, between and after the words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxprep.models.aligner.sounds import FAMILY, SILENCE, SpokenWord, runs_into

Indexes = NDArray[np.int64]
Doubles = NDArray[np.float64]

IMPOSSIBLE = -1e30
# A pause lasts at least a frame for each of its links.
_PAUSE_STATES, _EDGE_STATES = 3, 2
_PAUSE_COST, _MARKED_PAUSE_COST = -2.0, 0.0
# For leaving out the middle of a phone, as fast speech does.
_HURRY_COST = -4.0


class HmmState(NamedTuple):
    """The start (0), middle (1) or end (2) of a sound. `beside` is the family of the sound at that side."""

    sound: str
    part: int
    beside: str = ""


PAUSE = HmmState(SILENCE, 1)


@dataclass(frozen=True, slots=True)
class Chain:
    """A path goes through every link in order, except where it jumps.

    `states` are the distinct states, and the arrays have one entry a link: `state` indexes `states`,
    `enter` is the log weight of coming from the link before, and `jump` that of coming from `source`.
    `segment` numbers the phones and pauses. A source of -1 is the start of the clip; `last_spoken` is
    the link from which a path may end without the final pause.
    """

    states: tuple[HmmState, ...]
    state: Indexes
    enter: Doubles
    source: Indexes
    jump: Doubles
    segment: Indexes
    last_spoken: int

    @property
    def is_pause(self) -> NDArray[np.bool_]:
        return np.asarray(self.state == self.states.index(PAUSE))

    @property
    def phone(self) -> Indexes:
        """The number of the phone at each link, or -1 in a pause."""
        begins = np.diff(self.segment, prepend=-1).astype(bool) & ~self.is_pause
        return np.where(self.is_pause, -1, np.cumsum(begins) - 1)

    def with_pauses_of(self, path: Indexes) -> Chain:
        """The chain in which the pauses that `path` takes are obligatory, and no other is possible."""
        taken = np.isin(np.arange(len(self.state)), path)
        after_pause = np.append(False, self.is_pause[:-1] & taken[:-1]) & ~self.is_pause
        return replace(
            self,
            enter=np.where(self.is_pause & ~taken, IMPOSSIBLE, self.enter),
            jump=np.where(after_pause, IMPOSSIBLE, self.jump),
            last_spoken=len(taken) - 1 if taken[-1] else self.last_spoken,
        )


def fewest_frames(words: Sequence[SpokenWord]) -> int:
    return sum(2 * len(phone.sounds) for word in words for phone in word.phones)


def chain_of(words: Sequence[SpokenWord], pauses: Sequence[bool] | None = None) -> Chain:
    """`pauses` says after which words a pause was heard. Without it, states know no neighbours."""
    # State, segment, enter, how far back the jump starts, jump.
    links = [(PAUSE, 0, 0.0, 0, IMPOSSIBLE)] * _EDGE_STATES
    segment, pause_states = 1, _EDGE_STATES
    neighbours = _neighbours(words, pauses)
    for number, word in enumerate(words, 1):
        first = len(links)
        for phone in word.phones:
            for sound in phone.sounds:
                start, middle, end = _states(sound, *next(neighbours))
                links += (
                    (start, segment, 0.0, 2, IMPOSSIBLE),
                    (middle, segment, 0.0, 2, IMPOSSIBLE),
                    (end, segment, 0.0, 2, _HURRY_COST if len(phone.sounds) == 1 else 0.0),
                )
            segment += 1
        links[first] = (*links[first][:3], pause_states + 1, 0.0)
        last = number == len(words)
        pause_states = _EDGE_STATES if last else _PAUSE_STATES
        cost = _MARKED_PAUSE_COST if last or word.before_mark else _PAUSE_COST
        links += [(PAUSE, segment, 0.0 if i else cost, 0, IMPOSSIBLE) for i in range(pause_states)]
        segment += 1
    states, segments, enter, back, jump = zip(*links, strict=True)
    numbers = {state: number for number, state in enumerate(dict.fromkeys(states))}
    return Chain(
        tuple(numbers),
        np.array([numbers[state] for state in states], np.int64),
        np.array(enter),
        np.arange(len(links), dtype=np.int64) - back,
        np.array(jump),
        np.array(segments, np.int64),
        len(links) - 1 - _EDGE_STATES,
    )


@cache
def _states(sound: str, before: str, after: str) -> tuple[HmmState, HmmState, HmmState]:
    """Give a sound's start, middle and end, between these two families."""
    middle, family = HmmState(sound, 1), FAMILY[sound]
    start = middle if runs_into(before, family) else HmmState(sound, 0, before)
    return start, middle, middle if runs_into(family, after) else HmmState(sound, 2, after)


def _neighbours(words: Sequence[SpokenWord], pauses: Sequence[bool] | None) -> Iterator[tuple[str, str]]:
    """The families before and after each sound."""
    sounds = [SILENCE]
    for number, word in enumerate(words):
        sounds += [sound for phone in word.phones for sound in phone.sounds]
        sounds += [SILENCE] if pauses and pauses[number] else []
    for before, sound, after in zip(sounds, sounds[1:], [*sounds[2:], SILENCE], strict=False):
        if sound != SILENCE:
            yield (FAMILY[before], FAMILY[after]) if pauses else ("", "")


def pauses_on(chain: Chain, path: Indexes) -> list[bool]:
    """Whether the path pauses after each word."""
    starts = np.flatnonzero(chain.is_pause[1:] & ~chain.is_pause[:-1]) + 1
    return [bool(taken) for taken in np.isin(starts, path)]
