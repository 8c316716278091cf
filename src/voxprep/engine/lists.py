"""Writing a set's lists, without losing what someone has changed in them."""

from __future__ import annotations

from collections.abc import Container, Mapping
from pathlib import Path

from voxprep.corpus.files import STATE_FOLDER
from voxprep.engine.atomic import digest_of, write_file
from voxprep.engine.state import Table


def replace_lists(out: Path, lists: Mapping[str, bytes], written: Table, merged: Container[str]) -> list[str]:
    """Write the lists that differ, and return a note for each changed one of which a copy was saved.

    `written` has the digests that each list may have from us. Those in `merged` keep their changes anyway.
    """
    notes = []
    for name in dict.fromkeys([*lists, *written]):
        path, new = out / name, lists.get(name)
        present = path.read_bytes() if path.is_file() else None
        if name in written and present and present != new and digest_of(present) not in written[name]:
            copy = f"{STATE_FOLDER}/changed/{digest_of(present)[:8]}-{path.name}"
            write_file(out, copy, present)
            notes.append(
                f"{name} was changed after voxprep wrote it, and is replaced. The changed one is now "
                f"{out / copy}. For a correction to last, make it in the input or in voxprep review."
            )
        if new is None:
            written.remove([name])
        elif name not in merged:
            # Both, since a kill may come before the file is replaced.
            both = [digest_of(new)] + ([digest_of(present)] if present and present != new else [])
            written.update({name: both})
        if new is not None and present != new:
            write_file(out, name, new)
            if name not in merged:
                written.update({name: [digest_of(new)]})
    return notes
