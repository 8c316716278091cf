"""Audits an F5-TTS folder: its tables, or the list from which the trainer would make them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from voxprep.targets.check.files import BOM, TrainerConfig, bar_rows, is_file, read_list
from voxprep.targets.check.findings import Audit
from voxprep.targets.check.paths import Paths
from voxprep.targets.check.report import Effect
from voxprep.targets.f5_tts.target import CHECKPOINT_VOCABULARY, DURATIONS, TABLE, VOCABULARY, F5Tts
from voxprep.targets.f5_tts.text import (
    FRAMES_PER_SECOND,
    load_vocabulary,
    parse_vocabulary,
    tokenise,
    vet_tokens,
)
from voxprep.targets.wav_list.arrow import require_pyarrow
from voxprep.targets.wav_list.audit import Fault, Row, check_rows, csv_rows, find_list

_BASE_TOKENS, _SMALL_BATCH = 2545, 1600
_COLUMNS = ("audio_path", "text", "duration")
_Tokenised = tuple[Row, Sequence[str]]


def check(target: F5Tts, audit: Audit) -> None:
    if not (path := find_list(audit, TABLE, "metadata.csv")):
        return
    if path.name != TABLE:
        audit.note(
            f"There is no {TABLE} yet, so {path.name} was checked. F5-TTS's own script makes the table."
        )
    rows = list(_table(audit, path) if path.name == TABLE else _list(audit, path))
    known = _vocabulary(target, audit, {token for _, tokens in rows for token in tokens}, path.name == TABLE)
    check_rows(target, audit, [row for row, _ in rows])
    for item, (_, tokens) in zip(audit.items, rows, strict=True):
        if known and item.seconds:
            with item.failing(Effect.RUINED):
                vet_tokens(tokens, known, item.seconds)
    frames = max((item.seconds for item in audit.items if item.is_sound()), default=0) * FRAMES_PER_SECOND
    if frames > _SMALL_BATCH:
        audit.note(f"With --batch_size_per_gpu under {math.ceil(frames)}, the longest clip is in no batch.")
    if is_file(audit.folder / "raw" / "state.json"):
        audit.add("raw", "stale-cache", f"F5-TTS reads this folder, and not {TABLE}.", Effect.RUINED)
    if audit.folder.parent.name == "data" and not audit.folder.name.endswith(("_pinyin", "_char", "_custom")):
        audit.note("F5-TTS finds a folder in its data only by a name that ends in _pinyin, _char or _custom.")


def _table(audit: Audit, path: Path) -> Iterator[_Tokenised]:
    pyarrow = require_pyarrow("f5-tts")
    try:
        with path.open("rb") as file:
            table = pyarrow.ipc.open_stream(file).read_all().select(_COLUMNS)
        # Damaged offsets would crash the process.
        table.validate(full=True)
        paths, texts, durations = (table[name].to_pylist() for name in _COLUMNS)
        rows = [
            (str(p), list(map(str, t)), float(d)) for p, t, d in zip(paths, texts, durations, strict=True)
        ]
    except (pyarrow.ArrowException, OSError, KeyError, TypeError, ValueError):
        audit.blocked = True
        message = f"The file is no Arrow stream whose rows have {', '.join(_COLUMNS)}."
        audit.add(path.name, "wrong-columns", message, Effect.STOPS)
        return
    listed = TrainerConfig(audit, audit.folder / DURATIONS).raw("duration")
    if not isinstance(listed, list) or len(listed) != len(rows):
        message = f"It does not list the seconds of the table's {len(rows)} rows under the key duration."
        audit.add(DURATIONS, "wrong-duration", message, Effect.STOPS)
        listed = durations
    places = Paths(audit, path.name, [written for written, _, _ in rows])
    for (written, tokens, seconds), other in zip(rows, listed, strict=True):
        faults: list[Fault] = []
        if not isinstance(other, int | float) or abs(other - seconds) > 0.1:
            message = (
                f"{DURATIONS} gives {other!r} s and the table {seconds:.2f} s, so its batch is missized."
            )
            faults.append(("wrong-duration", message, Effect.FLAWED))
        yield Row(places.find(written), "".join(tokens), seconds=seconds, faults=faults), tokens


def _list(audit: Audit, path: Path) -> Iterator[_Tokenised]:
    """Read the list of prepare_csv_wavs.py, which has a header, or else that of the web UI."""
    with path.open("rb") as file:
        has_header = file.readline(100).removeprefix(BOM.encode()).startswith(b"audio_file|")
    rows: list[tuple[int, list[str], list[Fault]]]
    if has_header:
        # Its reader takes a byte order mark, which can only be in the header.
        rows = list(csv_rows(audit, path, Effect.UNUSED))[1:]
    else:
        rows = [(number, fields, []) for number, fields in bar_rows(audit, path, ("utf-8-sig",))]
    for number, fields, faults in (row for row in rows if any(row[1])):
        audio = Path(fields[0]) if has_header else audit.folder / "wavs" / fields[0]
        if has_header and not audio.is_absolute():
            faults.append(("bad-name", "In a list with a header, the path must be absolute.", Effect.STOPS))
            audio = audit.folder / audio
        if not is_file(audio) and not audio.name.endswith(".wav"):
            audio = Path(f"{audio}.wav")
        if len(fields) != 2:
            cut = has_header and len(fields) > 2
            message = f"Line {number} has {len(fields)} fields instead of 2."
            faults.append(("malformed-line", message, Effect.RUINED if cut else Effect.DROPPED))
        text = "".join(fields[1:2])
        yield Row(audio, text, faults=faults), tokenise(text)


def _vocabulary(target: F5Tts, audit: Audit, used: set[str], is_needed: bool) -> set[str]:
    given = target.given("vocabulary")
    own = load_vocabulary(target.locate(CHECKPOINT_VOCABULARY).path) if given or audit.trainer else None
    if not is_file(path := audit.folder / VOCABULARY):
        if is_needed:
            audit.add(VOCABULARY, "wrong-vocabulary", "There is no such file.", Effect.STOPS)
        return set(own or ())

    def fault(message: str, effect: Effect = Effect.STOPS) -> None:
        audit.add(VOCABULARY, "wrong-vocabulary", message, effect)

    text = "".join(read_list(audit, path))
    if text.startswith(BOM):
        audit.add(VOCABULARY, "bom", "Its first token is a byte order mark and a space.", Effect.STOPS)
    tokens = parse_vocabulary(text.removeprefix(BOM))
    if tokens[:1] != [" "]:
        fault("Its first line is not a space.")
    elif not text.endswith("\n"):
        fault("Its last line has no end, so F5-TTS cuts a character off that token.", Effect.FLAWED)
    elif own and tokens != own:
        effect = Effect.RUINED if len(tokens) == len(own) else Effect.STOPS
        fault(f"Its {len(tokens)} tokens are not the checkpoint's {len(own)}, in their order.", effect)
    elif not own and set(tokens) <= {" ", *used}:
        fault(f"Its {len(tokens)} tokens were taken from this set's texts, so no checkpoint fits them.")
    elif not own and len(tokens) != _BASE_TOKENS:
        audit.note(f"{VOCABULARY} has {len(tokens)} tokens. The base models need their own {_BASE_TOKENS}.")
    return set(tokens)
