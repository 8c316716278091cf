"""Finds the likeliest tokens, greedily for many windows at once or with beams for one. Nothing is sampled."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from voxprep.models.whisper.network import Memory, Network, Past
from voxprep.models.whisper.tokens import Tokens

# A loop is ended once this many tokens repeat, three times or more.
_LOOP_TOKENS = 60


class Written(NamedTuple):
    """Holds tokens with their log probabilities, and the queries with which each was found.

    The last token is the closing one, unless the text would not stop.
    """

    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    queries: tuple[Tensor, ...] = ()

    def followed_by(self, token: int, score: float, queries: Tensor) -> Written:
        return Written((*self.tokens, token), (*self.scores, score), (*self.queries, queries))

    def is_looping(self) -> bool:
        last = self.tokens[-_LOOP_TOKENS:]
        periods = range(1, _LOOP_TOKENS // 3 + 1) if len(last) == _LOOP_TOKENS else ()
        return any(last[period:] == last[:-period] for period in periods)


class Search:
    """Decodes windows that all begin with `prefix`. `budgets` are the most tokens that each may have.

    With `places`, every step of `greedy` takes that many sequences, of which some are idle. CUDA picks its
    kernels by shape, so a window's numbers would otherwise depend on how many others are left.
    """

    def __init__(
        self,
        network: Network,
        tokens: Tokens,
        prefix: list[int],
        memories: Sequence[Memory],
        budgets: Sequence[int],
        places: int = 0,
    ) -> None:
        self._network, self._tokens, self._memories = network, tokens, memories
        self._budgets = [min(budget, network.tokens - len(prefix)) for budget in budgets]
        self._banned = torch.tensor(tokens.banned, dtype=torch.long)
        self._places, filled = places, [*memories, *[None] * (places - len(memories))]
        self._past = network.past(len(filled), len(prefix) + max(self._budgets))
        states, queries = network.decode([prefix] * len(filled), filled, self._past)
        logits = network.logits(states[:, [prefix.index(tokens.start), -1]])
        self.no_speech: list[float] = logits[:, 0].softmax(-1)[: len(memories), tokens.no_speech].tolist()
        logits[:, 1, tokens.banned_first] = -torch.inf
        self._first = self._scores(logits[:, 1]), queries[:, :, :, -1]

    def _scores(self, logits: Tensor) -> Tensor:
        logits = logits[:, : self._tokens.end + 1]
        return logits.index_fill_(1, self._banned.to(logits.device), -torch.inf).log_softmax(-1)

    def _next(
        self, going: Sequence[Written], memories: Sequence[Memory | None], past: Past
    ) -> tuple[Tensor, Tensor]:
        states, queries = self._network.decode([one.tokens[-1:] for one in going], memories, past)
        return self._scores(self._network.logits(states)[:, 0]), queries[:, :, :, 0]

    def _is_over(self, written: Written, budget: int) -> bool:
        return written.tokens[-1] == self._tokens.end or len(written.tokens) >= budget or written.is_looping()

    def greedy(self) -> list[Written]:
        written, idle = [Written()] * len(self._memories), Written((self._tokens.end,))
        rows = {row: row for row in range(len(written))}  # By their places.
        (scores, queries), past = self._first, self._past
        while True:
            best, chosen = (part.tolist() for part in scores.max(-1))
            for place, row in rows.items():
                written[row] = written[row].followed_by(chosen[place], best[place], queries[place])
            rows = {
                at: row for at, row in rows.items() if not self._is_over(written[row], self._budgets[row])
            }
            if not rows:
                return written
            if len(rows) < len(best) and not self._places:
                rows, past = dict(enumerate(rows.values())), past.of(list(rows))
            places = range(self._places or len(rows))
            going = [written[rows[at]] if at in rows else idle for at in places]
            memories = [self._memories[rows[at]] if at in rows else None for at in places]
            scores, queries = self._next(going, memories, past)

    def with_beams(self, beams: int) -> Written:
        """Decode the one window, and give the ended text whose tokens are likeliest on average."""
        (scores, queries), past = self._first, self._past
        going, ended = [Written()], list[Written]()
        while going and len(ended) < beams:
            best, chosen = (part.tolist() for part in scores.topk(beams))
            options = [
                (place, one.followed_by(token, score, queries[place]))
                for place, one in enumerate(going)
                for token, score in zip(chosen[place], best[place], strict=True)
            ]
            options = sorted(options, key=lambda option: -sum(option[1].scores))[: beams - len(ended)]
            ended += [one for _, one in options if self._is_over(one, self._budgets[0])]
            options = [option for option in options if not self._is_over(option[1], self._budgets[0])]
            if going := [one for _, one in options]:
                past = past.of([place for place, _ in options])
                scores, queries = self._next(going, [self._memories[0]] * len(going), past)
        end = self._tokens.end
        return max(ended, key=lambda one: (one.tokens[-1] == end, sum(one.scores) / len(one.scores)))
