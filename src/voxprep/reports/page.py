"""Renders `report.html`, which is one file in three languages, with no script, and loads nothing."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import PurePath
from typing import Any

import jinja2
import numpy as np

from voxprep.reports.catalog import Row
from voxprep.reports.tally import Tally
from voxprep.reports.wording import LANGUAGES, Wording, breaks_training
from voxprep.stages.measure.scales import MEASURES, Scale

RARE = 5


@dataclass(frozen=True, slots=True)
class Coverage:
    """`counts` has the commonest sound first. `known` says whether the language's full list is known."""

    counts: dict[str, int]
    known: bool

    @property
    def heard(self) -> int:
        return sum(map(bool, self.counts.values()))


def coverage(phones: Counter[str], sounds: Mapping[str, str]) -> Coverage:
    """`sounds` maps the trainer's phones to the sounds that they are, and leaves out its marks."""
    counts = Counter(dict.fromkeys(sounds.values(), 0))
    for phone, count in phones.items():
        if sound := sounds.get(phone) if sounds else phone:
            counts[sound] += count
    return Coverage(dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))), bool(sounds))


_MOST_BINS = 24


@dataclass(frozen=True, slots=True)
class Histogram:
    scale: Scale
    counts: list[int]
    edges: list[str]
    median: str


def histogram(values: Sequence[float], scale: Scale) -> Histogram:
    numbers = np.asarray(values, np.float64)
    least = max((numbers.max() - numbers.min()) / _MOST_BINS, 10.0**-scale.digits)
    power = 10.0 ** math.floor(math.log10(least))
    width = next(step * power for step in (1, 2, 5, 10) if step * power >= least)
    # The nudge keeps a value that lies on an edge from falling just below it.
    bins = np.floor(numbers / width + 1e-9).astype(np.int64)
    counts = np.bincount(bins - bins.min())
    edges = [f"{(bins.min() + i) * width:,.6g}" for i in range(len(counts) + 1)]
    return Histogram(scale, counts.tolist(), edges, f"{np.median(numbers):,.{scale.digits}f}")


_SHARES_SHOWN = 200


def render_page(tally: Tally, sounds: Callable[[str], Mapping[str, str]], about: Mapping[str, Any]) -> bytes:
    """The same set gives the same bytes: the page holds no time, and nothing of how it was computed."""
    shares = sorted(tally.shares.items(), key=lambda entry: (-entry[1].seconds, entry[0]))
    languages: dict[str, float] = {}
    for (_, language), share in shares:
        if share.clips:
            languages[language] = languages.get(language, 0) + share.seconds
    page = _template().render(
        about,
        wordings=list(map(Wording, LANGUAGES)),
        warnings=list(filter(breaks_training, about["notes"])),
        notes=[note for note in about["notes"] if not breaks_training(note)],
        tally=tally,
        kept=sum(share.clips for _, share in shares),
        flagged=sum(share.flagged for _, share in shares),
        shares=shares[:_SHARES_SHOWN],
        more_shares=len(shares[_SHARES_SHOWN:]),
        languages=languages,
        histograms={n: histogram(tally.measures[n], s) for n, s in MEASURES.items() if n in tally.measures},
        coverages={code: coverage(phones, sounds(code)) for code, phones in sorted(tally.phones.items())},
        rare=RARE,
    )
    return page.encode(errors="backslashreplace")


def _place(row: Row, t: Wording) -> str:
    parts = []
    if row["listed_in"] and row["line"]:
        parts.append(t("line", list=PurePath(row["listed_in"]).name, line=str(row["line"])))
    if None not in (row["start"], row["end"]):
        parts.append(t("span", start=f"{row['start']:.2f}", end=f"{row['end']:.2f}"))
    return "; ".join(parts)


def _shown(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name} = {_shown(inner)}" for name, inner in value.items())
    if isinstance(value, bool):
        return "yes" if value else "no"
    return ", ".join(map(_shown, value)) if isinstance(value, list) else str(value)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"place": _place, "shown": _shown}
    environment.filters["number"] = "{:,}".format
    return environment.from_string(resources.files(__package__).joinpath("page.html").read_text("utf-8"))
