"""Choose polyphones with a G2PW model (Chen et al., 2022) in ONNX form."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from voxprep.errors import ModelError
from voxprep.text.chinese.script import traditional
from voxprep.text.mandarin.readings import known_readings
from voxprep.text.resources import G2pwFiles

# The model learned Taiwan's readings: it would say han4 for 和. The tones of 一 and 不 follow from rules.
_NOT_ASKED = "一不和"
_CONTEXT = 16
_MOST_CHARACTERS = 510


class Chooser:
    """A loaded model."""

    def __init__(self, files: G2pwFiles) -> None:
        settings = _read(files.config)
        self._masked = _setting(settings, "use_mask", default=True)
        per_character = _setting(settings, "use_char_phoneme", default=False)
        pairs = [line.split("\t") for line in _read(files.polyphones).splitlines() if line]
        named = [(c, f"{c} {sound}" if per_character else sound) for c, sound in pairs]
        labels = {label: i for i, label in enumerate(sorted({label for _, label in named}))}
        self._labels_of: dict[str, list[int]] = defaultdict(list)
        for character, label in named:
            self._labels_of[character].append(labels[label])
        self._character_ids = {character: i for i, character in enumerate(sorted(self._labels_of))}
        pinyin = json.loads(_read(files.bopomofo))
        self._pinyin = [pinyin.get(label.split(" ")[-1][:-1], "") + label[-1] for label in labels]
        self._token_ids = _vocabulary(files.vocabulary)
        self._start, self._end, self._unknown = (self._token_ids[t] for t in ("[CLS]", "[SEP]", "[UNK]"))
        options = onnxruntime.SessionOptions()
        # The work is spread over processes already.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(files.model, options, providers=["CPUExecutionProvider"])
        self._model = files.model

    def choose(self, clause: str, positions: Sequence[int]) -> dict[int, str]:
        """The readings of the polyphones among `positions`, less those that the mainland does not use."""
        text = traditional(clause)
        asked = [i for i in positions if text[i] in self._character_ids and text[i] not in _NOT_ASKED]
        chosen: dict[int, str] = {}
        while asked:
            start = max(asked[0] - _CONTEXT, 0)
            batch = [i for i in asked if i + _CONTEXT < start + _MOST_CHARACTERS]
            window = text[start : batch[-1] + _CONTEXT + 1]
            chosen.update(zip(batch, self._predict(window, [i - start for i in batch]), strict=True))
            asked = asked[len(batch) :]
        return {i: reading for i, reading in chosen.items() if reading in known_readings(clause[i])}

    def _predict(self, text: str, positions: list[int]) -> list[str]:
        """The encoder reads the text once, however many positions are asked about."""
        tokens = [self._start, *(self._token_ids.get(c, self._unknown) for c in text), self._end]
        ids = np.array([tokens], np.int64)
        mask = np.full((len(positions), len(self._pinyin)), not self._masked, np.float32)
        for row, position in enumerate(positions):
            mask[row, self._labels_of[text[position]]] = 1
        inputs = {
            "input_ids": ids,
            "token_type_ids": np.zeros_like(ids),
            "attention_mask": np.ones_like(ids),
            "phoneme_mask": mask,
            "char_ids": np.array([self._character_ids[text[i]] for i in positions], np.int64),
            "position_ids": np.array(positions, np.int64) + 1,
        }
        try:
            probabilities = self._session.run(None, inputs)[0]
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise _unusable(self._model, error) from error
        return [self._pinyin[label] for label in probabilities.argmax(axis=1)]


@cache
def load(files: G2pwFiles) -> Chooser:
    """The model, loaded once per process, or `ModelError`."""
    try:
        return Chooser(files)
    except Exception as error:  # The same holds here.
        raise _unusable(files.model, error) from error


def _unusable(model: Path, error: Exception) -> ModelError:
    return ModelError(
        f"The G2PW model in {model.parent} cannot be used ({type(error).__name__}: {error}). "
        "Download it again, or move the folder away to choose polyphones by dictionary."
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _setting(config: str, name: str, default: bool) -> bool:
    """The settings are a Python file, which is searched and never run."""
    values = re.findall(rf"^{name}\s*=\s*(True|False)\b", config, re.MULTILINE)
    return values[-1] == "True" if values else default


def _vocabulary(path: Path) -> dict[str, int]:
    """BERT's tokens are single characters in Chinese, so the table is all of the tokenizer that is needed."""
    if path.suffix == ".json":
        return dict(json.loads(_read(path))["model"]["vocab"])
    return {token: i for i, token in enumerate(_read(path).split("\n"))}
