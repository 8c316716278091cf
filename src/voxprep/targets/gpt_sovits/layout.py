"""The files of a GPT-SoVITS experiment folder."""

from __future__ import annotations

import re
from collections.abc import Sequence

RATE = 32000
TEXT_LIST = "2-name2text.txt"
BERT_FOLDER = "3-bert"
HUBERT_FOLDER = "4-cnhubert"
WAV_FOLDER = "5-wav32k"
TOKEN_LIST = "6-name2semantic.tsv"
SPEAKER_FOLDER = "7-sv_cn"
SOVITS_CONFIG = "train_sovits.json"
GPT_CONFIG = "train_gpt.yaml"
TOKEN_HEADER = "item_name\tsemantic_audio"


def item_name(file_name: str) -> str:
    """The recording's own name, with an extension if pandas could take it for a number or a gap."""
    return file_name if re.search(r".\.(?![eE]\d*$)[0-9]?[A-Za-z]\w*$", file_name) else f"{file_name}.wav"


def wav(name: str) -> str:
    """WAV data under the clip's name, whatever its extension."""
    return f"{WAV_FOLDER}/{name}"


def bert(name: str) -> str:
    return f"{BERT_FOLDER}/{name}.pt"


def hubert(name: str) -> str:
    return f"{HUBERT_FOLDER}/{name}.pt"


def speaker(name: str) -> str:
    return f"{SPEAKER_FOLDER}/{name}.pt"


def text_row(name: str, phones: str, word2ph: Sequence[int] | None, norm_text: str) -> str:
    return f"{name}\t{phones}\t{word2ph and list(word2ph)}\t{norm_text}"


def token_row(name: str, tokens: str) -> str:
    return f"{name}\t{tokens}"
