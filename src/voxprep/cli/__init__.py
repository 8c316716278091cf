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

from voxprep.cli import browser, check, clips, compat, demo, phonemes, prepare
from voxprep.cli.doctor import doctor
from voxprep.cli.options import PlainCommand, PlainGroup, add_command
from voxprep.engine.interrupts import stopping_on_signals
from voxprep.errors import as_option, worded_by

app = typer.Typer(
    cls=PlainGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(cls=PlainCommand)(browser.app)
add_command(app, demo.demo, demo.options)
add_command(app, prepare.prepare, prepare.prepare_options)
add_command(app, prepare.update, prepare.update_options)
add_command(app, prepare.align, prepare.align_options)
add_command(app, check.check, check.options)
add_command(app, clips.clips, clips.options)
add_command(app, phonemes.phonemes, phonemes.options)
app.command(cls=PlainCommand)(browser.review)
app.command(cls=PlainCommand)(doctor)
app.command(cls=PlainCommand, context_settings=compat.SETTINGS)(compat.compat)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"voxprep {version('voxprep')}")
        raise typer.Exit


@app.callback()
def _voxprep(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show voxprep's version.")
    ] = False,
) -> None:
    """Turn recordings into exactly the files that voice trainers read."""
    context.with_resource(worded_by(as_option))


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
    # Triton, which comes with torch for CUDA, prints pages about leaks if its objects are never collected.
    atexit.register(lambda: None if "triton" in sys.modules else gc.freeze())
    # Whatever the locale, and even for a file name that is not valid Unicode.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    with stopping_on_signals():
        app(prog_name="voxprep", windows_expand_args=False)
