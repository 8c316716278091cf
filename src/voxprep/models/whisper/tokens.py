"""Whisper's tokens: its text, its prompts, and those that it may not write."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from voxprep.models.folders import read_settings, wrong_model

EXPECTED = "a Whisper model in transformers' format"
_START, _END, _PLAIN = "<|startoftranscript|>", "<|endoftext|>", "<|notimestamps|>"
_ENGLISH_ONLY_SIZE = 51864
_LONGEST_PROMPT = 100


def _tokenizer(folder: Path) -> Any:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_buffer((folder / "tokenizer.json").read_bytes())
    lines = (folder / "merges.txt").read_text("utf-8").splitlines()
    merges = [(left, right) for left, right in (line.split(" ") for line in lines if line[:8] != "#version")]
    vocabulary = read_settings(folder / "vocab.json") | read_settings(folder / "added_tokens.json")
    tokenizer = Tokenizer(models.BPE(vocabulary, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


class Tokens:
    """Every token after `end` is special. `settings` are the model's config with its generation config."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        try:
            self._tokenizer = _tokenizer(folder)
        except Exception as error:  # tokenizers raises the base class.
            raise wrong_model(folder, EXPECTED, f"its tokenizer cannot be read ({error})") from error
        # A user's text stays text, even if it spells a special token.
        self._tokenizer.encode_special_tokens = True
        self._id = self._tokenizer.token_to_id
        if missing := [token for token in (_START, _END, _PLAIN) if self._id(token) is None]:
            raise wrong_model(folder, EXPECTED, f"its tokenizer has no {missing[0]}")
        self.start, self.end, plain = (int(self._id(token)) for token in (_START, _END, _PLAIN))
        # The token for no speech has two names, and one place.
        self.no_speech = plain - 1
        # The English-only models have the language tokens too, and were never trained on them.
        self.multilingual = settings.get("is_multilingual", settings["vocab_size"] != _ENGLISH_ONLY_SIZE)
        special = {self._tokenizer.id_to_token(token) or "": token for token in range(self.start, plain)}
        self.languages = {n[2:-2]: token for n, token in special.items() if re.fullmatch(r"<\|\w{2,3}\|>", n)}
        self.banned, self.banned_first = (
            [token for token in settings.get(name) or () if token <= self.end]
            for name in ("suppress_tokens", "begin_suppress_tokens")
        )

    def encode(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Give a text's tokens, and the characters that each covers."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        return encoding.ids, encoding.offsets

    def texts(self) -> list[str]:
        """Give the text of each ordinary token."""
        return list(self._tokenizer.decode_batch([[token] for token in range(self.end)]))

    def prefix(self, language: str, prompt: str = "") -> list[int]:
        """Give the tokens that come before the first word."""
        task = [self.languages[language], self._id("<|transcribe|>")] if self.multilingual else []
        start = [self.start, *task, self._id(_PLAIN)]
        before = self.encode(f" {prompt}")[0][-_LONGEST_PROMPT:] if prompt else []
        return [self._id("<|startofprev|>"), *before, *start] if before else start

    def pieces(self, tokens: Sequence[int]) -> tuple[list[str], list[int]]:
        """Give the text and first token of each piece. A token may hold a part of a character's bytes."""
        pieces, firsts, first = [], [], 0
        for last in range(1, len(tokens) + 1):
            text = self._tokenizer.decode(tokens[first:last])
            if not text.endswith("\ufffd") or last == len(tokens):
                pieces.append(text)
                firsts.append(first)
                first = last
        return pieces, firsts
