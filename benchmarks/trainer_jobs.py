"""Each trainer's preparation: how its web UI calls its scripts on a CPU, and how to compare the results."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from process_tree import Command

Scripts = dict[str, list[Command]]
"""By name, in the order they run. One script's commands run side by side."""


def _same(what: str, theirs: int, ours: int) -> str:
    if theirs != ours or not ours:
        raise SystemExit(
            f"The sides did different work: {theirs} {what} from the trainer, {ours} from voxprep."
        )
    return f"{ours} {what}"


def _files(folder: Path) -> int:
    return len(list(folder.glob("*")))


@dataclass(frozen=True)
class GptSovits:
    checkout: Path
    python: Path
    listing: Path
    recordings: Path
    with_text: bool
    processes: Sequence[int]

    title = "GPT-SoVITS v2"
    unlistening = ()

    def arguments(self) -> Sequence[object]:
        return "gpt-sovits", self.listing, "--version", "v2"

    def frames(self, ours: Path) -> list[int]:
        import torch

        return [torch.load(path).shape[-1] for path in (ours / "4-cnhubert").iterdir()]

    def ways(self, out: Path) -> dict[str, Scripts]:
        """The web UI starts two processes for each script unless told otherwise. One is the faster."""
        return {"one process" if n == 1 else f"{n} processes": self._scripts(out, n) for n in self.processes}

    def _scripts(self, out: Path, parts: int) -> Scripts:
        code = self.checkout / "GPT_SoVITS"
        models = code / "pretrained_models"
        settings = {
            "PYTHONPATH": f"{self.checkout}{os.pathsep}{code}",
            "version": "v2",
            "is_half": False,
            "inp_text": self.listing,
            "inp_wav_dir": self.recordings,
            "exp_name": out.name,
            "opt_dir": out,
            "all_parts": parts,
            "bert_pretrained_dir": models / "chinese-roberta-wwm-ext-large",
            "cnhubert_base_dir": models / "chinese-hubert-base",
            "pretrained_s2G": models / "gsv-v2final-pretrained/s2G2333k.pth",
            "s2config_path": code / "configs/s2.json",
        }
        names = ["1-get-text.py"] * self.with_text + ["2-get-hubert-wav32k.py", "3-get-semantic.py"]
        return {
            name: [
                Command(
                    [self.python, "-s", code / "prepare_datasets" / name],
                    self.checkout,
                    settings | {"i_part": part},
                )
                for part in range(parts)
            ]
            for name in names
        }

    def compare(self, theirs: Path, ours: Path, skipped: int) -> str:
        if skipped:
            raise SystemExit(f"voxprep skipped {skipped} clips. Give a list that both sides take whole.")
        sides = theirs, ours
        tokens = [_rows(out, "6-name2semantic*.tsv") for out in sides]
        del tokens[1]["item_name"]
        counts = [
            _same("WAVs", *(_files(out / "5-wav32k") for out in sides)),
            _same("feature files", *(_files(out / "4-cnhubert") for out in sides)),
            _same("token rows", *map(len, tokens)),
        ]
        if self.with_text:
            counts.append(_same("text rows", *(len(_rows(out, "2-name2text*.txt")) for out in sides)))
        equal = [a == b for name in tokens[0] for a, b in zip(*(t[name] for t in tokens), strict=False)]
        note = (
            "" if self.with_text else " The trainer's text script was left out; voxprep's text step was not."
        )
        return f"Both made {', '.join(counts)}. {np.mean(equal):.1%} of the tokens are the same.{note}"


def _rows(out: Path, pattern: str) -> dict[str, list[str]]:
    """Each clip's second field, as words."""
    lines = (line for path in out.glob(pattern) for line in path.read_text(encoding="utf-8").splitlines())
    return {fields[0]: fields[1].split() for fields in (line.split("\t") for line in lines if line)}


@dataclass(frozen=True)
class Rvc:
    checkout: Path
    python: Path
    recordings: Path

    title = "RVC v2, 40 kHz, Praat"
    unlistening = ("--voice", "any", "--clean", "off")
    """Neither the trainer's scripts nor version 0.1.0 listen for voices and backgrounds."""

    def arguments(self) -> Sequence[object]:
        return "rvc", self.recordings, "--pitch", "pm"

    def frames(self, ours: Path) -> list[int]:
        return [len(np.load(path)) for path in (ours / "3_feature768").iterdir()]

    def ways(self, out: Path) -> dict[str, Scripts]:
        """Pieces are 3.7 s, as on a GPU and in voxprep. The web UI's 3 s for a CPU would overlap more."""
        cores = os.cpu_count()
        calls = {
            "preprocess": [self.recordings, 40000, cores, out, False, 3.7],
            "dataset.extract_f0": ["cpu", out, cores, "pm"],
            "dataset.extract_hubert_feature": ["cpu", 1, 0, out, "v2", False],
            "train_index": [out.name, "v2", out / "indices", cores],
        }
        settings = {"OPENBLAS_NUM_THREADS": 1, "RVC_CUDA_GRAPH": 0}
        scripts = {
            f"{module.rpartition('.')[2]}.py": [
                Command([self.python, "-m", f"train.{module}", *arguments], self.checkout, settings)
            ]
            for module, arguments in calls.items()
        }
        return {"all cores": scripts}

    def compare(self, theirs: Path, ours: Path, skipped: int) -> str:
        """The trainer overwrites some pieces, but a recording's highest number tells how many it cut."""
        cut: dict[str, int] = {}
        for path in (theirs / "0_gt_wavs").iterdir():
            source, number = path.stem.split("_")
            cut[source] = max(cut.get(source, 0), int(number))
        left, made = (_files(out / "0_gt_wavs") for out in (theirs, ours))
        pieces = _same("pieces", sum(cut.values()), made + skipped)
        for folder in ("1_16k_wavs", "2a_f0", "2b-f0nsf", "3_feature768"):
            # The trainer makes no pitch for an unvoiced piece, which voxprep skips.
            if _files(theirs / folder) < left - skipped or _files(ours / folder) != made:
                raise SystemExit(f"{folder} lacks files on one side.")
        _same("indexes", *(len(list(out.glob("added_*.index"))) for out in (theirs, ours)))
        return (
            f"Both cut {pieces} and built an index. The trainer overwrote {made + skipped - left} and made "
            f"features for {left}; voxprep skipped {skipped} and made them for {made} and the mute clip."
        )
