"""The built-in aligner as stages, for any target.

A target adds `alignment_stages(clips, lexicon)` to its stages. Its own later stages name
`ALIGNMENT` in `needs` and call `timings_of(task)`, and its `describe` calls `describe_alignment`.
"""

from __future__ import annotations

from collections.abc import Sequence

from voxprep.corpus.clip import Clip
from voxprep.corpus.languages import LANGUAGES
from voxprep.engine.report import Report
from voxprep.engine.stages import Stage, Task
from voxprep.steps.timings import Timings
from voxprep.text.lexicon import Lexicon

ALIGNMENT = tuple(f"align-{language}" for language in LANGUAGES)
"""The steps whose values are timings. One of them applies to each clip."""


def alignment_stages(clips: Sequence[Clip], lexicon: Lexicon) -> list[Stage]:
    """Pronounce and measure the clips, then fit an aligner for each language and align with it."""
    raise NotImplementedError


def timings_of(task: Task) -> Timings:
    return Timings.from_value(task.values[f"align-{task.clip.language}"])


def describe_alignment(kept: Sequence[Task], report: Report) -> None:
    """Add the suspect transcripts, the guessed words, the models and any warning about them."""
    raise NotImplementedError
