"""Small GPT-SoVITS folders, written row by row."""

import random

import torch

from voxprep.data import Text2SemanticDataset
from voxprep.targets.gpt_sovits.layout import TEXT_LIST, TOKEN_HEADER, TOKEN_LIST
from voxprep.targets.gpt_sovits.spelling import symbols

SYMBOLS = symbols("v2")


def clip(phones, tokens, seed=0, table=322):
    """Random phone ids and tokens."""
    draw = random.Random(seed)
    return draw.choices(range(table), k=phones), draw.choices(range(1024), k=tokens)


def clips(count, seed=0):
    return {f"语音 {n}.wav": clip(10 + n % 13, 25 + n % 41, seed + n, len(SYMBOLS)) for n in range(count)}


def text_row(name, phones):
    return f"{name}\t{' '.join(SYMBOLS[phone] for phone in phones)}\tNone\t文\u2028本"


def token_row(name, tokens):
    return f"{name}\t{' '.join(map(str, tokens))}"


def write_rows(folder, texts, tokens, newline="\n", header=TOKEN_HEADER):
    folder.mkdir(exist_ok=True)
    (folder / TEXT_LIST).write_bytes((newline.join(texts) + newline).encode())
    (folder / TOKEN_LIST).write_bytes(newline.join([header, *tokens]).encode())
    return folder


def write(folder, rows, texts=(), tokens=(), **options):
    """Write the clips in `rows`, then any further lines."""
    texts = [*(text_row(name, phones) for name, (phones, _) in rows.items()), *texts]
    tokens = [*(token_row(name, ids) for name, (_, ids) in rows.items()), *tokens]
    return write_rows(folder, texts, tokens, **options)


def write_bert(folder, name, feature):
    path = folder / "3-bert" / f"{name}.pt"
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        torch.save(feature, file)
    return path


def load(folder, **options):
    return Text2SemanticDataset(folder / TEXT_LIST, folder / TOKEN_LIST, **options)


def content(dataset):
    """What `write` was given, if every clip was kept."""
    pairs = ((item["phoneme_ids"], item["semantic_ids"]) for item in dataset)
    return dict(zip(dataset.item_names, pairs, strict=True))
