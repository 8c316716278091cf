"""Turn recordings into exactly the files that voice trainers read."""

from voxprep import data
from voxprep.api import align, check, prepare
from voxprep.corpus.clip import Skip
from voxprep.engine.progress import Progress
from voxprep.engine.report import Flagged, Report, StaleEdit, Suspect, TooManySkippedError
from voxprep.errors import VoxprepError
from voxprep.targets.audit.report import CheckReport, Problem

__all__ = [
    "CheckReport",
    "Flagged",
    "Problem",
    "Progress",
    "Report",
    "Skip",
    "StaleEdit",
    "Suspect",
    "TooManySkippedError",
    "VoxprepError",
    "align",
    "check",
    "data",
    "prepare",
]
