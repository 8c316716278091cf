"""The command line."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from voxprep.cli import compat
from voxprep.cli.align import align
from voxprep.cli.check import check
from voxprep.cli.clips import clips
from voxprep.cli.demo import demo
from voxprep.cli.phonemes import phonemes
from voxprep.cli.prepare import prepare
from voxprep.cli.review import review
from voxprep.engine.interrupts import stopping_on_signals

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (demo, prepare, align, check, clips, phonemes, review):
    app.command()(command)
app.command(context_settings=compat.SETTINGS)(compat.compat)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"voxprep {version('voxprep')}")
        raise typer.Exit


@app.callback()
def _voxprep(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show voxprep's version.")
    ] = False,
) -> None:
    """Turn recordings into exactly the files that voice trainers read."""


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":
        # In the C locale, Python could name no Chinese file.
        os.execve(
            sys.executable,
            [sys.executable, "-X", "utf8", *sys.orig_argv[1:]],
            os.environ | {"PYTHONUTF8": "1"},
        )
    # A large set is millions of lasting objects, which the collector would otherwise visit again and again.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # Whatever the locale, and even for a file name that is not valid Unicode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with stopping_on_signals():
        app(prog_name="voxprep", windows_expand_args=False)
