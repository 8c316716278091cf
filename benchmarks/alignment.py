"""The built-in aligner's accuracy, its time, and how well it finds exchanged transcripts.

    python benchmarks/alignment.py --data FOLDER [--seeds 5] [--only accuracy|other|suspects]

FOLDER holds the sets that docs/measurements.md describes. Each is a folder with a `list.list`, and with
reference TextGrids in `textgrids` or `textgrids_mfa` if it has any.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from boundaries import errors_ms, read_tiers

import voxprep
from voxprep.stages import sounding
from voxprep.text import espeak

HUMAN = ("align_emu_ae", "align_polyglot")
EXCHANGED = ("ljspeech", "en_librispeech", "zh_aishell1")
# At 22,050 Hz a step of 10 ms is 220.5 samples. The MFA TextGrids drift as if 220 had been taken for it.
MFA_CLOCK = 220 / 220.5


def rows(data, *names):
    """The fields of each line, with absolute paths."""
    return [
        [str(data / name / path), *rest]
        for name in names
        for path, *rest in (
            line.split("|") for line in (data / name / "list.list").read_text(encoding="utf-8").splitlines()
        )
    ]


def align(lines, folder):
    folder.mkdir(exist_ok=True)
    listed = folder / "input.list"
    listed.write_text("".join(f"{'|'.join(line)}\n" for line in lines), encoding="utf-8")
    return voxprep.align(listed, folder / "out", workers=1)


def show_errors(title, folder, references, clock=1.0, tiers=(0, 1)):
    cells = []
    for tier in tiers:
        errors = []
        for path in references:
            ours = read_tiers(folder / "out" / "textgrids" / path.name)[tier]
            errors += errors_ms(ours, [(i[0], i[1] * clock, i[2] * clock) for i in read_tiers(path)[tier]])
        cells.append(f"{np.mean(np.abs(errors)):5.1f} {np.median(np.abs(errors)):5.1f} {len(errors):5}")
    print(f"{title:58}{'   '.join(cells)}", flush=True)


def accuracy(data, work):
    wall, cpu = time.perf_counter(), time.process_time()
    report = align(rows(data, "ljspeech"), work / "ljspeech")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"ljspeech: {report.seconds:.0f} s of audio in {wall:.1f} s ({cpu:.1f} s of CPU)")
    print(f"{'Error in ms: mean, median, boundaries':58}{'words':20}phones")
    references = sorted((data / "ljspeech").glob("textgrids_mfa/*.TextGrid"))
    known = [path for path in references if all(label != "spn" for label, *_ in read_tiers(path)[1])]
    show_errors("ljspeech", work / "ljspeech", references)
    show_errors(f"  the {len(known)} clips whose words MFA knew", work / "ljspeech", known)
    show_errors("  those, without the reference's drift", work / "ljspeech", known, MFA_CLOCK)
    align(rows(data, *HUMAN, "en_librispeech"), work / "pooled")
    align(rows(data, *HUMAN, "ljspeech"), work / "ljspeech")
    for name in HUMAN:
        references = sorted((data / name).glob("textgrids/*.TextGrid"))
        align(rows(data, name), work / name)
        show_errors(f"{name}, trained alone", work / name, references)
        show_errors("  trained with en_librispeech", work / "pooled", references)
        show_errors("  added to the ljspeech set, with no training", work / "ljspeech", references)


def other_languages(data, work):
    """Only English has references, so it is given as Scots, which has no front end."""
    references = sorted((data / "ljspeech").glob("textgrids_mfa/*.TextGrid"))
    print(f"{'Error in ms: mean, median, boundaries':58}words")
    for title, language, voices in (
        ("front end", "en", {}),
        ("letters", "sco", {}),
        ("espeak-ng", "sco", {"sco": "en-us"}),
    ):
        espeak.VOICES.update(voices)
        sounding.uses_letters.cache_clear()
        align(
            [[path, speaker, language, text] for path, speaker, _, text in rows(data, "ljspeech")],
            work / title,
        )
        show_errors(f"ljspeech by {title}", work / title, references, MFA_CLOCK, tiers=(0,))


def exchange(lines, seed):
    """Exchange at least 10% of the texts between neighbours in length. Returns their recordings."""
    ordered = sorted(lines, key=lambda line: soundfile.info(line[0]).duration)
    chance, changed = random.Random(seed), set()
    while len(changed) < 0.1 * len(lines):
        place = chance.randrange(len(ordered) - 1)
        one, other = ordered[place : place + 2]
        if changed.isdisjoint([one[0], other[0]]):
            one[-1], other[-1] = other[-1], one[-1]
            changed |= {one[0], other[0]}
    return changed


def suspects(data, work, seeds):
    for name in EXCHANGED:
        for seed in range(seeds):
            lines = rows(data, name)
            changed = exchange(lines, seed)
            report = align(lines, work / f"{name}-{seed}")
            flagged = {suspect.source for suspect in report.suspects}
            print(
                f"{name}, seed {seed}: flagged {len(flagged & changed)} of {len(changed)} exchanged, "
                f"{len(flagged - changed)} of {len(lines) - len(changed)} others; "
                f"{len(report.skipped)} skipped",
                flush=True,
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder of sets")
    parser.add_argument("--seeds", type=int, default=5, help="how many ways to exchange transcripts")
    parser.add_argument("--only", choices=("accuracy", "other", "suspects"))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        if arguments.only in (None, "other"):
            other_languages(arguments.data.resolve(), Path(work))
        if arguments.only in (None, "accuracy"):
            accuracy(arguments.data.resolve(), Path(work))
        if arguments.only in (None, "suspects"):
            suspects(arguments.data.resolve(), Path(work), arguments.seeds)


if __name__ == "__main__":
    main()
