"""Lining a text's phones up with its BERT tokens, which need not be single characters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voxprep.errors import ClipError
from voxprep.text.spelling import phones_per_token

if TYPE_CHECKING:
    from voxprep.models.tokenizer import Tokenizer


@dataclass(frozen=True, slots=True)
class BertInput:
    """The token ids, and how many phones each token between the two special ones has."""

    ids: list[int]
    phones: list[int]


def bert_input(tokenizer: Tokenizer, text: str, groups: Iterable[Sequence[int]]) -> BertInput:
    """`groups` are `(start, end, phones)`: how many phones each span of the text has."""
    ids, spans = tokenizer.encode(text)
    if len(ids) > tokenizer.max_tokens:
        raise ClipError(
            "text-too-long",
            f"The text has {len(ids)} BERT tokens, and the model takes {tokenizer.max_tokens}. "
            "Cut the clip in two.",
        )
    if not spans:
        raise ClipError("empty-text", f"The BERT model finds no token in {text!r}. Check the text.")
    return BertInput(ids, phones_per_token(groups, spans))
