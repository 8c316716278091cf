"""`voxprep phonemes`."""

from __future__ import annotations

import io
import sys
from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from voxprep.cli.options import Json, Options, option, shared
from voxprep.cli.output import print_json, say, stopping_cleanly
from voxprep.errors import ClipError, InputError, word
from voxprep.languages import require_language
from voxprep.readers.markup import spoken_part
from voxprep.readers.scripts import likely_language
from voxprep.readers.transcript import tidy
from voxprep.targets import make_target, require_target, settings_class


def options(arguments: Sequence[str]) -> Options:
    return shared("version", "trainer", "model", "lexicon")


def phonemes(
    text: Annotated[
        str | None,
        typer.Argument(metavar="[TEXT]", help="A sentence. Without it, each line of stdin is one."),
    ] = None,
    target: Annotated[
        str, option("Trainer", "TARGET", "Whose symbols to use. The default is gpt-sovits.")
    ] = ("gpt-sovits"),
    language: Annotated[
        str | None, option("Input", "CODE", "zh, en, ja, ko or yue. The default goes by each line's script.")
    ] = None,
    as_json: Json = False,
    **given: object,
) -> None:
    """Show how a trainer would read a text."""
    failed = False
    with stopping_cleanly(as_json=as_json):
        speller = make_target(settings_class(require_target(target)).of(given))
        language = language and require_language(language)
        for number, line in enumerate(map(_as_prepared, _stdin_lines() if text is None else [text]), 1):
            try:
                spelled = speller.phonemes(line, language or likely_language(line))
            except ClipError as error:
                failed = True
                say(f"Line {number}: {error}", "yellow", stderr=True)
                if as_json:
                    empty = dict.fromkeys(["norm_text", "phones", "word2ph"])
                    print_json(empty | {"reason": error.reason, "error": str(error)})
                continue
            if as_json:
                print_json(spelled)
            else:
                say(spelled.pop("norm_text"), "bold")
                say(
                    "\n".join(
                        f"  {key}: {' '.join(map(str, items))}" for key, items in spelled.items() if items
                    )
                )
        for warning in speller.warnings:
            say(f"Note: {word(warning)}", "cyan", stderr=True)
    if failed:
        raise typer.Exit(1)


def _as_prepared(line: str) -> str:
    return tidy(spoken_part(line))


def _stdin_lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8", errors="strict")
    try:
        yield from sys.stdin
    except UnicodeDecodeError:
        raise InputError("Standard input is not UTF-8 text. Save or send it as UTF-8.") from None
