"""Tells of a run's progress, and of what it did."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

from voxprep.clip import Skip
from voxprep.errors import VoxprepError


class Progress:
    """Shows nothing. The command line's bars override it."""

    def start(self, name: str, total: int) -> None:
        """Work on `total` items begins."""

    def advance(self, count: int) -> None:
        """That many more of them are done."""

    def note(self, message: str) -> None:
        """Tell the user something that cannot wait for the summary, such as how long the work will take."""


EXCLUDED = "excluded"
"""The reason of a clip that the user left out on purpose. It does not count against `--max-skipped`."""
OVERLAPS_EDIT = "overlaps-edit"
"""The reason of a clip that is cut across one that the user edited. It does not count either."""
NOT_BEST = "not-best"
"""The reason of a usable clip that `--best` had no room for. Nor does that."""
OTHER_VOICE, SEVERAL_SPEAKERS = "other-voice", "several-speakers"
"""The reasons of speech that is not the chosen voice's alone. `--max-skipped` is a share of the rest."""
CHECKS = {
    "turns": "overlapping speech",
    "voice": "other voices",
    "music": "music",
    "reverberation": "reverberation",
    "denoise": "what a denoiser would remove",
    "proof": "wrong words",
}
"""What each check looks for, by its name in `unchecked`."""


@dataclass(frozen=True, slots=True)
class FoundVoice:
    """A voice of the set, with the seconds of its clips and the path of a sample."""

    number: int
    name: str
    seconds: float
    kept: bool
    sample: str | None


@dataclass(frozen=True, slots=True)
class Suspect:
    """A kept clip whose transcript fits its audio badly. `word` fits worst, from `start` to `end` seconds."""

    name: str
    source: str
    line: int | None
    fit: float
    word: str
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class HeardReading:
    """A word or number of a kept clip that was `heard` otherwise than the text alone `expected`."""

    name: str
    source: str
    line: int | None
    word: str
    expected: str
    heard: str


@dataclass(frozen=True, slots=True)
class Flagged:
    """One doubt about a kept clip."""

    name: str
    source: str
    line: int | None
    reason: str
    message: str


@dataclass(frozen=True, slots=True)
class StaleEdit:
    """An edit that fits no clip, and was not applied. `cause` is "changed" or "gone"."""

    source: str
    start: float | None
    end: float | None
    changes: dict[str, Any]
    cause: str
    message: str


@dataclass(slots=True)
class Report:
    """`computed` and `reused` count clips per step; `why` splits `computed` by cause.

    In a dry run, `computed` is what would be computed, and `kept` the clips not yet known to be skipped.
    """

    target: str
    out: str
    form: str
    dry_run: bool = False
    kept: int = 0
    uncut: int = 0
    """In a dry run, how many of `kept` are recordings whose clips are not yet known."""
    seconds: float = 0.0
    skipped: list[Skip] = field(default_factory=list)
    computed: dict[str, int] = field(default_factory=dict)
    reused: dict[str, int] = field(default_factory=dict)
    why: dict[str, dict[str, int]] = field(default_factory=dict)
    removed: int = 0
    models: dict[str, str] = field(default_factory=dict)
    guessed: dict[str, int] = field(default_factory=dict)
    readings: list[HeardReading] = field(default_factory=list)
    unpronounceable: dict[str, int] = field(default_factory=dict)
    suspects: list[Suspect] = field(default_factory=list)
    flagged: list[Flagged] = field(default_factory=list)
    voices: list[FoundVoice] = field(default_factory=list)
    cleaned: int = 0
    unchecked: list[str] = field(default_factory=list)
    """The checks that did not run on every kept clip."""
    unaudited: bool = False
    """Whether an audit would make some of them."""
    edited: int = 0
    stale_edits: list[StaleEdit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    results: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What the user's own steps returned for the kept clips, by step and then by clip name."""
    downloads: dict[str, int | None] = field(default_factory=dict)
    """The models that a dry run would fetch, with their sizes in bytes where the hub gave them."""
    advised_minutes: float | None = None
    """The least speech that the trainer's makers advise, if they name an amount."""
    enough: bool | None = None
    """Whether the set has that much."""
    missing_sounds: dict[str, list[str]] = field(default_factory=dict)
    """By language, the sounds that no kept clip has. A language whose sounds are not known has no entry."""
    next: list[str] = field(default_factory=list)
    """The commands that start training, each one line for the user's shell."""

    def causes(self) -> dict[str, int]:
        """How many items were skipped for each reason, the commonest first."""
        return dict(Counter(skip.reason for skip in self.skipped).most_common())

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class TooManySkippedError(VoxprepError):
    """Nothing was kept, or more was skipped than allowed. `report` lists every skip."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[type[TooManySkippedError], tuple[str, Report]]:
        return type(self), (self.message, self.report)
