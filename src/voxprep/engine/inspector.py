"""What the engine needs to know of measuring, correcting and reporting, which are alike for all targets."""

from __future__ import annotations

from collections.abc import Sequence

from voxprep.corpus.clip import Clip, Corpus
from voxprep.engine.plan import Item
from voxprep.engine.stages import Stage
from voxprep.engine.state import State
from voxprep.engine.walk import Walk

EXCLUDED = "excluded"
"""The reason of a clip that the user left out on purpose. It does not count against `--max-skipped`."""


class Inspector:
    """Does nothing. Its methods are called in this order."""

    reports: tuple[str, ...] = ()
    """The files that `publish` may write."""

    def may_mend(self, corpus: Corpus) -> bool:
        """Whether `correct` may bring back items that were skipped in reading."""
        return False

    def stages(self, stages: Sequence[Stage], clips: Sequence[Clip]) -> Sequence[Stage]:
        """The recipe's stages, with its own among them. It is called whenever the recipe's is."""
        return stages

    def correct(self, read: Corpus, taken_in: Corpus, walk: Walk, state: State) -> Corpus:
        """The corpus to name and build, from the one that was read and the one that the intake made of it."""
        return taken_in

    def describe(self, kept: Sequence[Item], walk: Walk) -> None:
        """Add to the report, and write nothing. Its notes so far hold for the set, not just for this run."""

    def publish(self, kept: Sequence[Item], walk: Walk, state: State) -> None:
        """Write its reports. It is not called in a dry run."""
