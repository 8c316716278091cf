"""The jobs that `kills.py` disturbs, and how their folders are judged."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.found_audio import mixed
from tests import tiny_models
from tests.sets import record, relative_error, set_files, write_list
from tests.stages.cut.support import write
from tests.stages.voices.support import conversation
from tests.targets.gpt_sovits.folders import model_options, rows, tensor
from tests.targets.rvc.support import save, talk
from voxprep.engine.lists import UNFINISHED
from voxprep.models.listeners import DENOISE, TURNS, VOICE
from voxprep.models.locate import locate
from voxprep.models.recognisers import ASR

TEXTS = ["ZH|今天天气很好。", "EN|The boat left at noon.", "ZH|我们明天去公园散步。"]


class Scene(ABC):
    """Each run has the same input and output paths, since RVC's list holds them."""

    workers = 2
    """How many a run has, unless one of them is to be killed."""

    def __init__(self, folder: Path, models: Sequence[str] = ()) -> None:
        self.input, self.out = folder / "input", folder / "out"
        self.arguments = ["prepare", *self.job(folder), "--device", "cpu", *(f"--model={m}" for m in models)]
        # A default model that is not named is then absent, whatever this machine has cached.
        self.environment = os.environ | {"HF_HUB_CACHE": str(folder / "hub"), "HF_HUB_OFFLINE": "1"}

    def check(self, report: dict[str, Any]) -> None:  # noqa: B027 (most jobs have nothing to show)
        """Raise unless an undisturbed run did all that the job is there to try."""

    @abstractmethod
    def job(self, folder: Path) -> list[str]: ...

    @abstractmethod
    def write_input(self, *, changed: bool) -> None: ...

    @abstractmethod
    def listed(self) -> Iterator[str]:
        """The files that the lists name, if there are any lists."""


def _seeds(clips: int, *, changed: bool) -> dict[int, int]:
    """The change removes a quarter of the clips, gives a quarter new audio, and adds two."""
    numbers = [n for n in range(clips + 2) if n % 4] if changed else range(clips)
    return {n: n + 100 * (changed and n % 4 == 1) for n in numbers}


class GptSovits(Scene):
    def job(self, folder: Path) -> list[str]:
        folder.mkdir(parents=True, exist_ok=True)
        models = {
            "speech": tiny_models.speech_model(folder / "speech"),
            "bert": tiny_models.bert_model(folder / "bert"),
            "codebook": tiny_models.s2g_checkpoint(folder / "s2G.pth", tag="05"),
            "speaker": tiny_models.speaker_checkpoint(folder / "sv.ckpt"),
        }
        return ["gpt-sovits", str(self.input / "a.list"), str(self.out), *model_options(models)]

    def write_input(self, *, changed: bool) -> None:
        """Another quarter gets new text, for some in another language."""
        seeds = _seeds(24, changed=changed)
        for number, seed in seeds.items():
            record(self.input / f"{number}.wav", 1.5 + seed % 7 / 10, seed=seed)
        lines = [f"{n}.wav|s|{TEXTS[(n + (changed and n % 4 == 2)) % 3]}" for n in seeds]
        write_list(self.input / "a.list", lines)

    def listed(self) -> Iterator[str]:
        for name in ("2-name2text.txt", "6-name2semantic.tsv"):
            for clip, row in rows(self.out / name).items() if (self.out / name).exists() else ():
                if clip != "item_name":
                    yield from (f"5-wav32k/{clip}", f"4-cnhubert/{clip}.pt", f"7-sv_cn/{clip}.pt")
                if len(row) == 3 and row[1] != "None":
                    yield f"3-bert/{clip}.pt"


class Rvc(Scene):
    def job(self, folder: Path) -> list[str]:
        folder.mkdir(parents=True, exist_ok=True)
        speech = tiny_models.speech_model(folder / "speech")
        return ["rvc", str(self.input), str(self.out), "--model", f"speech={speech}", "--pitch", "swiftf0"]

    def write_input(self, *, changed: bool) -> None:
        """New audio is shorter, so its recording loses a piece."""
        for number, seed in _seeds(8, changed=changed).items():
            save(self.input / f"{number}.wav", talk(5.5 if seed == number else 2, seed=seed))

    def listed(self) -> Iterator[str]:
        path = self.out / "filelist.txt"
        for row in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
            yield from (Path(file).relative_to(self.out).as_posix() for file in row.split("|")[:-1])


class Raw(Scene):
    """Recordings of two voices without text, some with noise, and real networks.

    The music model would double the time of a run, and is used only if it is named.
    """

    workers = 1

    def __init__(self, folder: Path, models: Sequence[str] = ()) -> None:
        given = {"asr": "openai/whisper-tiny"} | dict(model.split("=", 1) for model in models)
        found = {spec.role: locate(spec, given.get(spec.role)).path for spec in (ASR, TURNS, VOICE, DENOISE)}
        super().__init__(folder, [f"{role}={where}" for role, where in (given | found).items()])

    def job(self, folder: Path) -> list[str]:
        return ["list", str(self.input), str(self.out), "--voice=all", "--language=en", "--max-seconds=6"]

    def write_input(self, *, changed: bool) -> None:
        """The change removes a recording, gives the noisy one new audio, and adds one."""
        hiss = np.random.default_rng(0).standard_normal(1 << 18).astype(np.float32)
        write(self.input / "talk.wav", conversation("ann0 bob5 ann2")[0] / 2)
        write(self.input / "noisy.wav", mixed(conversation("ann1" if changed else "ann3")[0], hiss, 8, 0) / 2)
        write(self.input / f"{changed:d}.wav", conversation("bob2" if changed else "ann4")[0] / 2)

    def check(self, report: dict[str, Any]) -> None:
        if len(report["voices"]) != 2 or not 0 < report["cleaned"] < report["kept"]:
            raise RuntimeError(f"It should find two voices, and clean some clips: {report}")

    def listed(self) -> Iterator[str]:
        path = self.out / "clips.list"
        for row in path.read_text(encoding="utf-8").splitlines() if path.exists() else ():
            yield row.partition("|")[0]


TARGETS = {"gpt-sovits": GptSovits, "rvc": Rvc, "raw": Raw}


def _numbers(path: Path) -> np.ndarray | None:
    if path.suffix == ".index":
        import faiss

        index = faiss.deserialize_index(np.fromfile(path, np.uint8))
        return index.reconstruct_n(0, index.ntotal)
    if path.suffix == ".pt":
        return tensor(path).numpy()
    return np.load(path) if "feature" in path.parent.name else None


def equal(ours: Path, theirs: Path) -> bool:
    """Features within 2e-4, tokens on 99.9%, and all else exactly."""
    if not (ours.is_file() and theirs.is_file()):
        return False
    if ours.read_bytes() == theirs.read_bytes():
        return True
    if ours.suffix == ".tsv":
        a, b = (path.read_text(encoding="utf-8").split() for path in (ours, theirs))
        return len(a) == len(b) and sum(x == y for x, y in zip(a, b, strict=True)) >= 0.999 * len(a)
    try:
        a, b = _numbers(ours), _numbers(theirs)
    except Exception:  # noqa: BLE001 (a partial file makes a reader raise anything)
        return False
    return a is not None and a.shape == b.shape and relative_error(a, b) < 2e-4


def results_in(out: Path) -> dict[str, Path]:
    """The trainer's files, the table of clips, cleaned audio and the samples of voices."""
    own = [*out.glob("clips.csv"), *out.glob(".voxprep/*/*.wav")]
    return set_files(out) | {path.relative_to(out).as_posix(): path for path in own}


def differences(out: Path, undisturbed: Path) -> Iterator[str]:
    """Files that are no results count by their names alone."""
    ours, theirs = (
        {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}
        for folder in (out, undisturbed)
    )
    yield from (f"{name} is a stray" for name in sorted(ours - theirs))
    yield from (f"{name} is missing" for name in sorted(theirs - ours))
    for name, path in results_in(out).items():
        if Path(name) in theirs and not equal(path, undisturbed / name):
            yield f"{name} differs"


def faults_in_lists(scene: Scene, undisturbed: Sequence[Path]) -> Iterator[str]:
    """A file is whole if one of the undisturbed runs made the same.

    The lists must be whole too, or empty in a set that is marked as unfinished.
    """
    unfinished = (scene.out / UNFINISHED).exists()
    lists = (
        n for n, p in set_files(scene.out).items() if "/" not in n and (p.stat().st_size or not unfinished)
    )
    for name in sorted({*scene.listed(), *lists}):
        if not any(equal(scene.out / name, folder / name) for folder in undisturbed):
            yield f"{name} is listed, and {'partial' if (scene.out / name).exists() else 'missing'}"
