"""A clip and its audio, an item that was left out, and what reading an input gives."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from voxprep.audio.selection import USUAL, Selection
from voxprep.blocks.sequence import Blocks
from voxprep.blocks.store import Store
from voxprep.errors import ClipError

if TYPE_CHECKING:
    from voxprep.audio.decode import Samples, Stream
    from voxprep.audio.load import Decoded


class Sound(NamedTuple):
    """Mono float32 samples in memory, where full scale is 1."""

    samples: Samples
    rate: int


@dataclass(frozen=True, slots=True)
class Audio:
    """Where sound is: a file, or its span from `start` to `end` seconds. It is decoded only on request.

    Decoding raises `ClipError` if the file is damaged. The two `load` methods also refuse silence.
    """

    path: Path
    start: float | None = None
    end: float | None = None
    digest: str = ""
    """Stands for the content in fingerprints, if a stage made this audio."""
    selection: Selection = USUAL
    """The file's track and channels."""

    @property
    def span(self) -> tuple[float, float | None] | None:
        return None if self.start is None else (self.start, self.end)

    def between(self, start: float | None, end: float | None) -> Audio:
        """Give another span of the same track and channels, or with None all of them."""
        return replace(self, start=start, end=end)

    def load(self, rate: int | None = None) -> Sound:
        """Decode it at the given sample rate, or at its own."""
        decoded = self.load_within(float("inf"), rate)
        assert decoded.samples is not None
        return Sound(decoded.samples, rate or decoded.source_rate)

    def load_within(self, max_seconds: float, rate: int | None = None) -> Decoded:
        """Decode it, but only count its samples if it lasts longer than `max_seconds`."""
        from voxprep.audio.load import load

        return load(self.path, rate, max_seconds, self.span, self.selection)

    def declared_seconds(self) -> float:
        """Return the length by the file's header, or 0 for a bad file, which decoding will report."""
        if self.start is not None and self.end is not None:
            return self.end - self.start
        from voxprep.audio.decode import declared_duration

        return max(declared_duration(self.path) - (self.start or 0), 0)

    def stream(self) -> AbstractContextManager[Stream]:
        """Decode it block by block, at its own rate."""
        from voxprep.audio.decode import open_stream

        return open_stream(self.path, self.span, self.selection)


@dataclass(frozen=True, slots=True)
class GivenPhones:
    """Phones that the input already holds."""

    phones: tuple[str, ...]
    tones: tuple[int, ...]
    word2ph: tuple[int, ...]


class Guess(NamedTuple):
    """A word that the recogniser was unsure of, its second in the recording, and its log probability."""

    word: str
    earlier: int
    """How often the text has the same word before it."""
    at: float
    score: float


@dataclass(frozen=True, slots=True)
class Clip:
    """A recording, or the span of one from `start` to `end` seconds, and what is known of it.

    Identity, edits and messages use its `origin`. Stages read its `audio`, which a stage may replace.
    """

    source: Path
    _: KW_ONLY
    name: str = ""
    speaker: str | None = None
    language: str | None = None
    text: str | None = None
    start: float | None = None
    end: float | None = None
    given: GivenPhones | None = None
    listed_in: Path | None = None
    line: int | None = None
    script: bool = False
    """Whether the text may be cut at its sentence ends, along with a recording that is too long."""
    cue: bool = False
    """Whether the span is a subtitle's, whose times are meant for reading and not for cutting."""
    new_turn: bool = False
    """Whether another voice may begin with this cue, so that it is never joined to the one before."""
    phonemes: str | None = None
    """What a list of phonemes gives in place of text."""
    channel: int | None = None
    """The clip's channel, from 1, if it is one voice of a raw recording that has a voice on each."""
    selection: Selection = USUAL
    """The recording's track and channels that are decoded."""
    is_cut: bool = False
    """Whether voxprep cuts it from its recording, and so vouches for its voice and its background."""
    guesses: tuple[Guess, ...] | None = None
    """The doubtful words, if a recogniser wrote the text."""
    vocals: Audio | None = None
    """The recording's separated vocals, which are read in its place and at the same times."""
    readings: tuple[tuple[str, str], ...] = ()
    """The places of the text that the user or the audio gave another reading, each with that reading."""
    replacement: Audio | None = None
    """The audio that a stage made in place of the recording's."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it in a quarter of the time that a dataclass takes."""
        return _restored, (str(self.source), *_FIELDS(self))

    @property
    def origin(self) -> Audio:
        return Audio(self.source, self.start, self.end, selection=self.selection)

    @property
    def audio(self) -> Audio:
        return self.replacement or (self.vocals.between(self.start, self.end) if self.vocals else self.origin)

    def skipped(self, error: ClipError) -> Skip:
        message = error.message
        if self.start is not None and self.end is not None:
            message = f"From {self.start:.2f} to {self.end:.2f} s: {message}"
        if self.channel:
            message = f"Channel {self.channel}: {message}"
        listed_in = str(self.listed_in) if self.listed_in else None
        return Skip(str(self.source), self.line, error.reason, message, listed_in)

    def to_dict(self) -> dict[str, Any]:
        span = {} if self.start is None else {"start": self.start, "end": self.end}
        return {
            "name": self.name,
            "source": str(self.source),
            "speaker": self.speaker,
            "language": self.language,
            "text": self.text,
            **span,
            **({"channel": self.channel} if self.channel else {}),
            **({"phonemes": self.phonemes} if self.phonemes else {}),
        }


_FIELDS = attrgetter(*Clip.__slots__[1:])
_SET_SOURCE, *_SETTERS = (vars(Clip)[name].__set__ for name in Clip.__slots__)


def _restored(source: str, *values: Any) -> Clip:
    clip = object.__new__(Clip)
    _SET_SOURCE(clip, Path(source))
    for setter, value in zip(_SETTERS, values, strict=True):
        setter(clip, value)
    return clip


@dataclass(frozen=True, slots=True)
class Skip:
    """An item that was left out. `source` is its recording, or the list if its line names none."""

    source: str
    line: int | None
    reason: str
    message: str
    listed_in: str | None = None


@dataclass(frozen=True, slots=True)
class Rejected:
    """A skip whose recording was found, and whose text or language an edit may mend.

    `place` is the number of clips before it.
    """

    clip: Clip
    error: ClipError
    place: int

    @property
    def skip(self) -> Skip:
        return self.clip.skipped(self.error)


@dataclass(slots=True)
class Corpus:
    """Every item of an input, as a clip or a skip. Clips are known by their path from `root`."""

    form: str
    root: Path
    clips: Sequence[Clip] = ()
    skipped: list[Skip] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    """Some of `skipped` again."""
    notes: list[str] = field(default_factory=list)
    is_folder: bool = False
    """Whether every recording under `root` is input, so that outputs there would be read back."""
    folders: list[Path] = field(default_factory=list)
    """The folders that were given as input."""
    store: Store = field(default_factory=Store, compare=False)
    """What holds the blocks of this input's run."""

    @property
    def blocks(self) -> Blocks[Clip]:
        """The clips, once a build has put them into blocks."""
        assert isinstance(self.clips, Blocks)
        return self.clips


@dataclass(frozen=True, slots=True)
class Hints:
    """What the input does not say. Without `needs_text`, a row's language and text may be anything."""

    language: str | None = None
    speaker: str | None = None
    audio_dir: Path | None = None
    encoding: str | None = None
    needs_text: bool = True
    transcribe: bool = False
    """Whether items that lack a transcript are kept, with no text, where others have one."""
    format: str | None = None
