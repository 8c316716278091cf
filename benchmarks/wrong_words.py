"""Count how often one swapped, added or dropped word is flagged, and how often a true transcript is.

    python benchmarks/wrong_words.py LIST... [--model proof=openai/whisper-base] [--rounds 2]

Each list goes through `prepare list --audit` as it is, and then with one fault in a random half of its
clips, twice for each round so that every clip has each kind. The fault lies at any word, the first and the
last too, and a new word is any of the list's own. A character of Chinese counts as a word. Only the flag for
a wrong word is counted. `--audit` takes the aligner's fit into account. Subtitles and scripts go
without it, and `--no-aligner` measures that.
"""

from __future__ import annotations

import argparse
import random
import tempfile
from pathlib import Path

import voxprep
from voxprep import pipeline
from voxprep.languages import describe, language_named
from voxprep.reports.catalog import open_catalog
from voxprep.writing import WORD


def spoiled(text, kind, vocabulary, space, chance):
    """Give the text with one fault, and the characters at which that lies."""
    word = chance.choice(list(WORD.finditer(text)))
    new = chance.choice([other for other in vocabulary if other.casefold() != word[0].casefold()])
    before, after = text[: word.start()], text[word.end() :]
    if kind == "dropped":
        return (before.rstrip() + after).strip(), len(before)
    return before + new + (space + word[0] if kind == "added" else "") + after, len(before)


def flagged(folder, rows, models):
    """Give the doubts of each flagged clip, by its line."""
    (folder / "in.list").write_text("".join("|".join(row) + "\n" for row in rows), "utf-8")
    voxprep.prepare(
        "list", folder / "in.list", folder / "out", audit=True, clean="off", voice="any", model=models
    )
    with open_catalog(folder / "out") as (_, found):
        return {
            r["line"] - 1: r["doubts"] for r in found if any(f["measure"] == "doubts" for f in r["flags"])
        }


def measure(listed, models, rounds, folder, seed):
    rows = [line.split("|") for line in listed.read_text("utf-8").splitlines()]
    rows = [[str(listed.parent.absolute() / path), *rest] for path, *rest in rows]
    vocabulary, chance = [word for row in rows for word in WORD.findall(row[3])], random.Random(seed)
    space = " " * describe(language_named(rows[0][2])).is_spaced
    print(
        f"{listed.parent.name}: {len(flagged(folder, rows, models))} of {len(rows)} true transcripts flagged"
    )
    for kind in ("swapped", "added", "dropped"):
        found = placed = false = 0
        for _ in range(rounds):
            order = chance.sample(range(len(rows)), len(rows))
            for half in (order[::2], order[1::2]):
                faults = {at: spoiled(rows[at][3], kind, vocabulary, space, chance) for at in half}
                changed = [[*row[:3], faults[at][0]] if at in faults else row for at, row in enumerate(rows)]
                doubts = flagged(folder, changed, models)
                found += len(doubts.keys() & faults.keys())
                false += len(doubts.keys() - faults.keys())
                placed += sum(
                    any(d["start"] - 2 <= place <= d["end"] + 2 for d in doubts.get(at, ()))
                    for at, (_, place) in faults.items()
                )
        total = rounds * len(rows)
        print(f"  {kind}: {found}/{total} flagged, {placed} at the right word; {false} true ones too")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("lists", type=Path, nargs="+")
    parser.add_argument("--model", action="append", default=[])
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-aligner", action="store_true")
    arguments = parser.parse_args()
    if arguments.no_aligner:
        pipeline.alignment_stages = lambda *_: []
    for listed in arguments.lists:
        with tempfile.TemporaryDirectory() as scratch:
            measure(listed, arguments.model, arguments.rounds, Path(scratch), arguments.seed)


if __name__ == "__main__":
    main()
