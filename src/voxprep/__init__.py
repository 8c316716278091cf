"""Turn recordings into exactly the files that voice trainers read."""

from voxprep import data
from voxprep.api import align, prepare
from voxprep.corpus.clip import Skip
from voxprep.engine.progress import Progress
from voxprep.engine.report import Report, TooManySkippedError
from voxprep.errors import VoxprepError

__all__ = ["Progress", "Report", "Skip", "TooManySkippedError", "VoxprepError", "align", "data", "prepare"]
