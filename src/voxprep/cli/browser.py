"""The commands that open a browser: `voxprep app` and `voxprep review`."""

from __future__ import annotations

import os
import threading
import webbrowser
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from voxprep.cli.output import say, stopping_cleanly
from voxprep.readers.files import absolute

_USUAL_PORT = 8765
"""The app's, if it is free. A browser keeps the page's language and its unfinished form by the port."""

Port = Annotated[
    int, typer.Option(min=0, max=65535, metavar="N", show_default=False, help="The default is a free port.")
]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Only print the address.")]


def app(
    out: Annotated[
        Path | None, typer.Argument(metavar="OUT", help="A set to open, or the folder for one.")
    ] = None,
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Do the whole job in a browser, from a folder of recordings to the start of training."""
    from voxprep.app.server import serve
    from voxprep.app.sets import Sets, is_set

    with stopping_cleanly():
        sets = Sets.of_user()
        screen = ""
        if out:
            out = absolute(out)
            screen = f"#set={sets.open(out)}" if is_set(out) else f"#new={quote(os.fsencode(out))}"
        serve(sets, port or _USUAL_PORT, lambda at: _announce(at + screen, no_browser), or_any_port=not port)


def review(
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A folder that prepare or align made.")],
    port: Port = 0,
    no_browser: NoBrowser = False,
) -> None:
    """Listen to a set's clips in a browser, and correct, trim, split, merge or exclude them."""
    from voxprep.app.review import Review
    from voxprep.app.server import serve

    with stopping_cleanly():
        serve(Review(absolute(out)), port, lambda address: _announce(address, no_browser))


def _announce(address: str, no_browser: bool) -> None:
    print(address, flush=True)
    say("Open this address in a browser. Edits are saved as you make them. Ctrl-C ends it.", stderr=True)
    if not no_browser:
        # Some browsers' commands return only when the browser is closed.
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
