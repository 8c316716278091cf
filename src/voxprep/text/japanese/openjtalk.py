"""OpenJTalk's text analysis, from pyopenjtalk-plus or from stock pyopenjtalk."""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple

from voxprep.errors import MissingExtraError, ModelError
from voxprep.text.japanese.kana import is_kana, katakana, moras

_STOCK_DICTIONARY = "pyopenjtalk/open_jtalk_dic_utf_8-1.11"
_PATHS = 24


@dataclass(slots=True)
class Morpheme:
    """One of OpenJTalk's words. `kana` is its pronunciation, and is empty when none is known.

    `nucleus` is the last high mora, or 0. In the first morpheme of an accent phrase it counts for the
    whole phrase; in those that are `attached` it is the word's own, and `joining` says how it combines.
    """

    text: str
    kana: str
    nucleus: int = 0
    attached: bool = False
    part: str = "名詞"
    subpart: str = "一般"
    joining: str = "*"
    inflection: str = "*"
    guessed: bool = False

    @property
    def length(self) -> int:
        return len(moras(self.kana))


def require() -> str:
    """The name and version of the installed OpenJTalk, which is not imported; or `MissingExtraError`."""
    with contextlib.suppress(metadata.PackageNotFoundError):
        return f"pyopenjtalk-plus {metadata.version('pyopenjtalk-plus')}"
    try:
        stock = metadata.distribution("pyopenjtalk")
    except metadata.PackageNotFoundError:
        raise MissingExtraError.needed_for("Japanese", "ja") from None
    # Stock pyopenjtalk would download a missing dictionary on its first call.
    if not Path(os.environ.get("OPEN_JTALK_DICT_DIR", str(stock.locate_file(_STOCK_DICTIONARY)))).exists():
        raise MissingExtraError(
            "pyopenjtalk is installed without its dictionary. Point OPEN_JTALK_DICT_DIR at one, or "
            'uninstall pyopenjtalk and run this in the voxprep checkout: pip install ".[ja]"'
        )
    return f"pyopenjtalk {stock.version}"


@cache
def _front_end() -> Callable[[str], list[Any]]:
    name = require()
    try:
        # pyopenjtalk-plus prints advice about onnxruntime, and stdout may carry JSON.
        with contextlib.redirect_stdout(io.StringIO()):
            import pyopenjtalk
        run: Callable[..., list[Any]] = pyopenjtalk.run_frontend
        if "predict_nani" in inspect.signature(run).parameters:
            # That model runs only where onnxruntime happens to be installed; readings must not hang on it.
            run = partial(run, predict_nani=False)
        run("あ")
    except (ImportError, RuntimeError) as error:
        raise ModelError(
            f"{name} cannot be started ({error}). Reinstall it; on Windows, in a folder whose path is ASCII."
        ) from error
    return run


def analyse(text: str) -> list[Morpheme]:
    """The morphemes of a short run of kana, kanji and digits. A long one overflows OpenJTalk's buffers."""
    return [_morpheme(node) for node in _front_end()(text)]


class Entry(NamedTuple):
    """One of the dictionary's readings of a word. A rarer one costs more."""

    kana: str
    nucleus: int
    part: str
    subpart: str
    cost: int


@lru_cache(maxsize=20_000)
def entries(word: str) -> tuple[Entry, ...]:
    """Look a word up. Only pyopenjtalk-plus shows its dictionary, so the stock package gives nothing."""
    _front_end()
    import pyopenjtalk

    if not hasattr(pyopenjtalk, "run_mecab_nbest_features"):
        return ()
    paths = (path["morphs"] for path in pyopenjtalk.run_mecab_nbest_features(word, max_paths=_PATHS))
    found = [(path[0]["features"], path[0]["word_cost"]) for path in paths if len(path) == 1]
    return tuple(
        Entry(kana, int(accent[1]), fields[1], fields[2], cost)
        for fields, cost in found
        if len(fields) > 10 and (accent := re.fullmatch(r"(\d+)/\d+", fields[10]))
        if is_kana(kana := fields[9].replace("’", ""))
    )


def _morpheme(node: Any) -> Morpheme:
    text, kana = node["string"], "".join(moras(node["pron"]))
    if not kana and is_kana(text):
        kana = katakana(text)
    # pyopenjtalk-plus gives a kanji outside its dictionary a reading of the character alone.
    bare = (node["pos"], node["acc"], node["chain_rule"], node["chain_flag"]) == ("名詞", 0, "*", -1)
    guessed = bare and node.get("is_reading_rewritten", False) and not is_kana(text)
    # ます draws the fall to itself whatever the verb's accent.
    joining = f"F4@{1 + (node['cform'] == '未然形')}" if node["ctype"] == "特殊・マス" else node["chain_rule"]
    return Morpheme(
        text=text,
        kana=kana,
        nucleus=node["acc"],
        attached=node["chain_flag"] == 1,
        part=node["pos"],
        subpart=node["pos_group1"],
        joining=joining,
        inflection=f"{node['ctype']} {node['cform']}",
        guessed=guessed,
    )
