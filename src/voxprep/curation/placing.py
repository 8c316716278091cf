"""Where the measuring, the edits and `--require` go among a target's stages."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from voxprep.corpus.clip import Clip
from voxprep.curation.corrections import Corrections, NotExcluded, Trimmed
from voxprep.curation.requirements import DUPLICATE, Required, Requirement, Unrepeated
from voxprep.engine.stages import Aside, Split, Stage
from voxprep.models.dnsmos import locate_dnsmos
from voxprep.quality.scales import MEASURES
from voxprep.steps.measure import MeasureStep, MosStep

FIT = "fit"


def needs_audit(requirements: Sequence[Requirement]) -> bool:
    return any(r.measure != DUPLICATE and MEASURES[r.measure].audit for r in requirements)


def with_inspection(
    stages: Sequence[Stage],
    corrections: Corrections,
    requirements: Sequence[Requirement],
    aligning: Callable[[], Sequence[Stage]] | None,
    *,
    audit: bool,
) -> list[Stage]:
    """They come once the clips have their final spans, and before any file is made of them.

    A measure that fails costs the clip only if a requirement rests on it. Excluded clips are still
    measured, so that the review page can say what was wrong with them.
    """

    def spared(clip: Clip) -> bool:
        return corrections.choice(clip) is True

    def chosen(clip: Clip) -> bool:
        return corrections.choice(clip) is not None

    def measuring(measures: Sequence[Stage], required: Sequence[Requirement]) -> list[Stage]:
        return [Aside(measures, chosen), Required(required, spared)] if required else [Aside(measures)]

    on_fit = [r for r in requirements if r.measure == FIT]
    on_mos = [r for r in requirements if r.measure != FIT and needs_audit([r])]
    plain = [r for r in requirements if r.measure != DUPLICATE and not needs_audit([r])]
    unrepeated = any(r.measure == DUPLICATE for r in requirements)

    ours: list[Stage] = [Trimmed(corrections)] if corrections.edits else []
    ours += [Aside([MeasureStep()], chosen if plain or unrepeated else None)]
    ours += [NotExcluded(corrections)] if corrections.edits else []
    ours += [Required(plain, spared)] if plain else []
    if audit:
        ours += measuring([MosStep(locate_dnsmos())], on_mos)
    cut = max((i + 1 for i, stage in enumerate(stages) if isinstance(stage, Split)), default=0)
    later = list(stages[cut:])
    if audit and aligning:
        alignment = aligning()
        # A target that aligns anyway does it once: early if clips are chosen by it, and else in its place.
        if not any(stage in later for stage in alignment):
            ours += measuring(alignment, on_fit)
        elif on_fit:
            ours += [*alignment, Required(on_fit, spared)]
            later = [stage for stage in later if stage not in alignment]
    ours += [Unrepeated(spared)] if unrepeated else []
    return [*stages[:cut], *ours, *later]
