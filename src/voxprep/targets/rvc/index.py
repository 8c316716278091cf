"""The retrieval index, which conversion searches for the training features nearest to its own."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from voxprep.engine.stages import SetStep, Task
from voxprep.errors import VoxprepError, setting
from voxprep.models.faiss_process import run_module
from voxprep.models.kmeans import lloyd
from voxprep.models.placement import Placement
from voxprep.stages.sampling import sample
from voxprep.targets.rvc.features import FeatureStep
from voxprep.targets.rvc.index_builder import CLUSTERING_ROUNDS, SEED, read_rows
from voxprep.targets.rvc.layout import APPLIO, Folders, RvcLayout

# About 18 hours.
_MOST_PIECES = 20_000


def file_pattern(layout: RvcLayout, experiment: str, version: str) -> tuple[str, ...]:
    """The index's name, in the parts that the number of its lists goes between."""
    if layout is APPLIO:
        return (f"{experiment}.index",)
    return "added_IVF", f"_Flat_nprobe_1_{experiment}_{version}.index"


def present_indexes(out: Path, pattern: Sequence[str]) -> list[str]:
    """The indexes of this experiment in `out`, whoever built them, and RVC's empty twins of them."""
    names = (path.name for path in out.glob("*.index"))
    starts = (pattern[0], "trained_IVF")
    return [name for name in names if name.startswith(starts) and name.endswith(pattern[-1])]


@dataclass(frozen=True)
class IndexStep(SetStep):
    """Holds every frame, or above `most_rows` of them `centres` k-means centres."""

    name = "index"
    needs = (FeatureStep,)
    accelerated = True
    folders: Folders
    version: str
    pattern: tuple[str, ...]
    most_rows: int = 200_000
    centres: int = 10_000

    def memory_bytes(self) -> int:
        return 2500 << 20

    def choose(self, tasks: Iterable[Task]) -> Sequence[Task]:
        """Take every piece, or of a large set a sample with many times the frames that will be drawn."""
        rest = iter(tasks)
        first = list(islice(rest, _MOST_PIECES + 1))
        return first if len(first) <= _MOST_PIECES else sample(chain(first, rest), lambda _: 1, _MOST_PIECES)

    def _lists(self, tasks: Sequence[Task]) -> int:
        rows = sum(task[FeatureStep] for task in tasks)
        rows = self.centres if rows > self.most_rows else rows
        return max(1, min(int(16 * math.sqrt(rows)), rows // 39))

    def files(self, tasks: Sequence[Task], tag: str) -> tuple[str, ...]:
        return (str(self._lists(tasks)).join(self.pattern),)

    def run(self, tasks: Sequence[Task], tag: str, placement: Placement, out: Path) -> Mapping[str, bytes]:
        paths = [str(out / self.folders.feature(task.clip.name, self.version)) for task in tasks]
        counts = [task[FeatureStep] for task in tasks]
        with TemporaryDirectory() as folder:
            if placement.device.startswith("cuda") and sum(counts) > self.most_rows:
                file = f"{folder}/centres.npy"
                np.save(file, self._centres(paths, counts, placement.device))
                paths, counts = [file], [self.centres]
            return {self.files(tasks, tag)[0]: self._index(paths, counts, self._lists(tasks), placement)}

    def _centres(self, paths: Sequence[str], counts: Sequence[int], device: str) -> NDArray[np.float32]:
        import torch

        rows = torch.from_numpy(read_rows(paths, counts, self.most_rows)).to(device)
        return lloyd(rows, self.centres, CLUSTERING_ROUNDS, SEED).cpu().numpy()

    def _index(self, paths: Sequence[str], counts: Sequence[int], lists: int, placement: Placement) -> bytes:
        order = {
            "paths": paths,
            "counts": counts,
            "most_rows": self.most_rows,
            "centres": self.centres,
            "lists": lists,
            "threads": placement.threads,
        }
        try:
            return run_module(f"{__package__}.index_builder", json.dumps(order).encode())
        except ChildProcessError as error:
            raise VoxprepError(
                f"The retrieval index cannot be built ({error}). Training does not need it: run again with "
                f"{setting('index', False)}. Finished work is kept."
            ) from None
