"""Chooses polyphones with a G2PW model (Chen et al., 2022) in ONNX form."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime

from voxprep.errors import ModelError
from voxprep.text.chinese.script import traditional
from voxprep.text.mandarin.readings import known_readings, usual_reading
from voxprep.text.resources import G2pwFiles

# GPT-SoVITS keeps these from the model, which learned Taiwan's readings: it would say han4 for 和.
_NOT_ASKED = "一不和咋嗲剖差攢倒難奔勁拗肖瘙誒泊听噢"
_CONTEXT = 16
_MOST_CHARACTERS = 510


class G2pwModel:
    """Runs a G2PW model."""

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
        # Hearing reads a line once for each reading that it tries.
        self._predicted = lru_cache(4096)(self._predict)

    def choose(self, clause: str, positions: Sequence[int]) -> dict[int, str]:
        """Choose readings for the polyphones among `positions`, and drop those that the mainland lacks."""
        text = traditional(clause)
        asked = [i for i in positions if self._is_asked(text[i], usual_reading(clause[i]))]
        chosen: dict[int, str] = {}
        while asked:
            start = max(asked[0] - _CONTEXT, 0)
            batch = [i for i in asked if i + _CONTEXT < start + _MOST_CHARACTERS]
            window = text[start : batch[-1] + _CONTEXT + 1]
            chosen.update(zip(batch, self._predicted(window, tuple(i - start for i in batch)), strict=True))
            asked = asked[len(batch) :]
        return {i: reading for i, reading in chosen.items() if reading in known_readings(clause[i])}

    def _is_asked(self, character: str, usual: str) -> bool:
        """A model whose labels lack the usual reading would mostly be wrong, whatever its weights."""
        labels = self._labels_of.get(character, ())
        return character not in _NOT_ASKED and any(self._pinyin[label] == usual for label in labels)

    def _predict(self, text: str, positions: tuple[int, ...]) -> list[str]:
        """Predict the reading at each position, with one pass of the encoder over the text."""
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
def load(files: G2pwFiles) -> G2pwModel:
    """Load the model, once per process, or raise `ModelError`."""
    try:
        return G2pwModel(files)
    except Exception as error:  # onnxruntime's errors share no narrower base class.
        raise _unusable(files.model, error) from error


def _unusable(model: Path, error: Exception) -> ModelError:
    return ModelError(
        f"The G2PW model in {model.parent} cannot be used ({type(error).__name__}: {error}). "
        "Download it again, or move the folder away to choose polyphones by dictionary."
    )


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def _setting(config: str, name: str, default: bool) -> bool:
    """Read one switch from the model's config.py, which is searched and never run."""
    values = re.findall(rf"^{name}\s*=\s*(True|False)\b", config, re.MULTILINE)
    return values[-1] == "True" if values else default


def _vocabulary(path: Path) -> dict[str, int]:
    """Read BERT's token ids. Chinese tokens are single characters, so no tokenizer is needed."""
    if path.suffix == ".json":
        return dict(json.loads(_read(path))["model"]["vocab"])
    return {token: i for i, token in enumerate(_read(path).split("\n"))}
