"""The tokenizers of the BERT models, without torch or transformers."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import tokenizers
from tokenizers import Regex, models, normalizers, pre_tokenizers, processors

from voxprep.errors import ModelError
from voxprep.models.folders import read_settings, wrong_model

_EXPECTED = "a text model with a tokenizer"
_SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


class Tokens(NamedTuple):
    """`ids` has a special token at each end. `spans` are the character ranges of the tokens between them."""

    ids: list[int]
    spans: list[tuple[int, int]]


class Tokenizer:
    """Reads a model folder. `max_tokens` counts the special tokens; longer texts are not truncated."""

    def __init__(self, path: Path) -> None:
        self.max_tokens: int = read_settings(path / "config.json").get("max_position_embeddings", 512)
        settings = read_settings(path / "tokenizer_config.json")
        readers = {"tokenizer.json": _from_json, "vocab.txt": _from_vocabulary, "spm.model": _from_pieces}
        name = next((name for name in readers if (path / name).is_file()), None)
        if name is None:
            raise wrong_model(path, _EXPECTED, f"it has none of {', '.join(readers)}")
        try:
            content = (path / name).read_bytes()
            if content.startswith(b"version https://git-lfs"):
                raise ValueError("it is a Git LFS pointer (`git lfs pull` fetches the file)")
            self._tokenizer = readers[name](content, settings)
            _add_special_tokens(self._tokenizer)
        except Exception as error:  # tokenizers raises plain Exception.
            raise ModelError(
                f"{path / name} cannot be read as a BERT tokenizer: {error}. "
                "Download it again, or name another model with --model."
            ) from error
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()

    def encode(self, text: str) -> Tokens:
        encoding = self._tokenizer.encode(text)
        return Tokens(encoding.ids, encoding.offsets[1:-1])


def _add_special_tokens(tokenizer: tokenizers.Tokenizer) -> None:
    ids = {token: tokenizer.token_to_id(token) for token in _SPECIAL}
    if missing := [token for token in ("[UNK]", "[CLS]", "[SEP]") if ids[token] is None]:
        raise ValueError(f"it has no {missing[0]} token")
    tokenizer.add_special_tokens(_SPECIAL)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]", special_tokens=[(token, ids[token]) for token in ("[CLS]", "[SEP]")]
    )


def _bert_normalizer(settings: Mapping[str, Any]) -> normalizers.Normalizer:
    return normalizers.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", True),
        strip_accents=settings.get("strip_accents"),
        lowercase=settings.get("do_lower_case", True),
    )


def _from_json(content: bytes, settings: Mapping[str, Any]) -> tokenizers.Tokenizer:
    tokenizer = tokenizers.Tokenizer.from_buffer(content)
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        # As in transformers, tokenizer_config.json and its defaults overrule this file.
        tokenizer.normalizer = _bert_normalizer(settings)
    return tokenizer


def _from_vocabulary(content: bytes, settings: Mapping[str, Any]) -> tokenizers.Tokenizer:
    # Not splitlines(): Chinese BERT has U+2028 among its tokens.
    lines = content.decode("utf-8-sig").replace("\r\n", "\n").removesuffix("\n").split("\n")
    vocabulary = {token: i for i, token in enumerate(lines)}
    if "subword_tokenizer_type" in settings or "word_tokenizer_type" in settings:
        return _japanese_characters(vocabulary, settings)
    tokenizer = tokenizers.Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = _bert_normalizer(settings)
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    return tokenizer


def _japanese_characters(vocabulary: dict[str, int], settings: Mapping[str, Any]) -> tokenizers.Tokenizer:
    """One token for each character that is not white space, after NFKC."""
    kinds = (
        settings.get("word_tokenizer_type", "basic"),
        settings.get("subword_tokenizer_type", "wordpiece"),
    )
    if kinds != ("basic", "character"):
        raise ValueError(f"it splits text with {kinds[0]} and {kinds[1]}, and only characters are supported")
    tokenizer = tokenizers.Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    clean = normalizers.BertNormalizer(
        handle_chinese_chars=False, lowercase=settings.get("do_lower_case", False)
    )
    # White space goes before NFKC, which turns a lone voicing mark into a space and a combining mark.
    tokenizer.normalizer = normalizers.Sequence([clean, normalizers.Replace(" ", "\n"), normalizers.NFKC()])
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split("\n", "removed"), pre_tokenizers.Split(Regex("."), "isolated")]
    )
    return tokenizer


def _from_pieces(content: bytes, settings: Mapping[str, Any]) -> tokenizers.Tokenizer:
    """DeBERTa-v3's SentencePiece unigram model. Field numbers are those of sentencepiece_model.proto."""
    pieces = []
    steps: list[normalizers.Normalizer] = [normalizers.Lowercase()] if settings.get("do_lower_case") else []
    for number, message in _protobuf_fields(content):
        fields = dict(_protobuf_fields(message))
        if number == 1:
            pieces.append((fields[1].decode(), struct.unpack("<f", fields.get(2, bytes(4)))[0]))
        elif number == 3 and fields.get(2):
            steps.append(normalizers.Precompiled(fields[2]))
    unknown = [piece for piece, _ in pieces].index("[UNK]")
    tokenizer = tokenizers.Tokenizer(models.Unigram(pieces, unknown, False))
    steps += [normalizers.Strip(left=False, right=True), normalizers.Replace(Regex(" {2,}"), " ")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    split = [pre_tokenizers.Punctuation()] if settings.get("split_by_punct") else []
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*split, pre_tokenizers.Metaspace()])
    return tokenizer


def _protobuf_fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """Number and bytes of each field that is not an integer."""
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        number, kind = divmod(key, 8)
        if kind in (0, 2):
            size, at = _varint(message, at)
            if kind == 0:
                continue
        else:
            size = 8 if kind == 1 else 4
        if at + size > len(message):
            raise ValueError("it is cut short")
        yield number, message[at : at + size]
        at += size


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = 0
    for i, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << (7 * i)
        if byte < 0x80:
            return value, at + i + 1
    raise ValueError("it is cut short")
