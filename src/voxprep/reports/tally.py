"""Summing up the rows of a set in one pass."""

from __future__ import annotations

import heapq
import json
from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from voxprep.engine.report import EXCLUDED
from voxprep.reports.catalog import Row

WORST_SHOWN = 50
SKIPS_SHOWN = 10

Doubt = tuple[str, str, int | None, str, str]
"""The fields of a `Flagged`."""


@dataclass(slots=True)
class Share:
    """What one speaker has in one language."""

    clips: int = 0
    seconds: float = 0.0
    flagged: int = 0
    skipped: int = 0

    @property
    def counts(self) -> tuple[Any, ...]:
        return self.clips, self.seconds, self.flagged, self.skipped


class Tally:
    """Measures, phones and flags are counted for the kept clips alone."""

    def __init__(self) -> None:
        self.shares: defaultdict[tuple[str, str], Share] = defaultdict(Share)
        self.skips: Counter[str] = Counter()
        self.first_skips: defaultdict[str, list[Row]] = defaultdict(list)
        self.flags: Counter[str] = Counter()
        self.measures: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.phones: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self.edited = self.excluded = 0
        self._worst: list[tuple[float, int, Row]] = []
        self._flagged: list[tuple[float, list[Doubt]]] = []

    def add(self, row: Row) -> None:
        self.edited += bool(row["edit"])
        if row["reason"] == EXCLUDED:
            self.excluded += 1
            return
        if reason := row["reason"]:
            self.skips[reason] += 1
            if self.skips[reason] <= SKIPS_SHOWN:
                self.first_skips[reason].append(row)
            self._share(row).skipped += 1
            return
        share = self._share(row)
        share.clips += 1
        share.seconds += row["measures"].get("duration", 0)
        for name, value in row["measures"].items():
            self.measures[name].append(value)
        if row["phones"]:
            self.phones[row["language"] or ""].update(row["phones"].split())
        if row["flags"]:
            share.flagged += 1
            self._add_flags(row)

    def _share(self, row: Row) -> Share:
        return self.shares[row["speaker"] or "", row["language"] or ""]

    def _add_flags(self, row: Row) -> None:
        self.flags.update(dict.fromkeys((flag["cause"] for flag in row["flags"]), 1))
        severity = sum(flag["severity"] for flag in row["flags"])
        doubts = [(row["name"], row["source"], row["line"], f["cause"], f["message"]) for f in row["flags"]]
        self._flagged.append((severity, doubts))
        push = heapq.heappush if len(self._worst) < WORST_SHOWN else heapq.heappushpop
        push(self._worst, (severity, -len(self._flagged), row))

    def packed(self) -> tuple[Any, ...]:
        """Give it in plain values, for `merge`."""
        return (
            {key: share.counts for key, share in self.shares.items()},
            (dict(self.skips), dict(self.flags), self.edited, self.excluded),
            json.dumps([self.first_skips, self._worst]),
            {name: values.tobytes() for name, values in self.measures.items()},
            {language: dict(counts) for language, counts in self.phones.items()},
            self._flagged,
        )

    def merge(self, packed: tuple[Any, ...]) -> None:
        """Add the tally of the rows that come next."""
        shares, (skips, flags, edited, excluded), rows, measures, phones, flagged = packed
        for key, counts in shares.items():
            self.shares[key] = Share(*map(sum, zip(self.shares[key].counts, counts, strict=True)))
        self.skips.update(skips)
        self.flags.update(flags)
        self.edited, self.excluded = self.edited + edited, self.excluded + excluded
        first_skips, worst = json.loads(rows)
        for reason, own in first_skips.items():
            self.first_skips[reason] = [*self.first_skips[reason], *own][:SKIPS_SHOWN]
        later = ((severity, place - len(self._flagged), row) for severity, place, row in worst)
        self._worst = heapq.nlargest(WORST_SHOWN, [*self._worst, *later])[::-1]
        for name, values in measures.items():
            self.measures[name].frombytes(values)
        for language, counts in phones.items():
            self.phones[language].update(counts)
        self._flagged += flagged

    def worst(self) -> list[Row]:
        return [row for _, _, row in sorted(self._worst, reverse=True)]

    def flagged(self) -> list[Doubt]:
        """The worst clip's first."""
        return [doubt for _, doubts in sorted(self._flagged, key=lambda e: -e[0]) for doubt in doubts]
