"""The trainers' own outputs for reference sentences, and how well we agree with them."""

import json

from tests.shared_data import shared


def trusted_rows(name):
    """The rows of a reference file in which the trainer is not known to be wrong."""
    lines = shared("phonemes", f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [json.loads(line) for line in lines]
    return [row for row in rows if not {"upstream_fault", "stand_in_error", "error"} & row.keys()]


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, x in enumerate(a, 1):
        diagonal, row[0] = row[0], i
        for j, y in enumerate(b, 1):
            diagonal, row[j] = row[j], min(row[j] + 1, row[j - 1] + 1, diagonal + (x != y))
    return row[-1]


def agreement(pairs):
    """1 minus edit distance over reference length, for pairs of (ours, reference)."""
    pairs = list(pairs)
    return 1 - sum(edit_distance(*pair) for pair in pairs) / sum(len(reference) for _, reference in pairs)
