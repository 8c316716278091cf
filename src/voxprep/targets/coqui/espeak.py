"""IPA from espeak-ng's library, with the punctuation kept as Coqui keeps it."""

from __future__ import annotations

import ctypes
import os
import re
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version

from voxprep.errors import MissingExtraError, ModelError, VoxprepError

_MARKS = re.compile(r'((?:\s*[;:,.!?¡¿—…"«»“”]+\s*)+)')
_VOICES = {"en": "en-us", "zh-cn": "cmn"}
_SYNCHRONOUS, _DONT_EXIT, _UTF8, _IPA = 2, 0x8000, 1, 2


class _Voice(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("languages", ctypes.c_char_p),
        ("identifier", ctypes.c_char_p),
        ("traits", ctypes.c_ubyte * 4),
        ("score", ctypes.c_int),
        ("spare", ctypes.c_void_p),
    )


@cache
def espeak_version() -> str:
    try:
        return version("espeakng-loader")
    except PackageNotFoundError:
        purpose = "A phoneme model, unless --phoneme-cache holds every clip,"
        raise MissingExtraError.needed_for(purpose, "espeak") from None


def phonemize(text: str, voice: str) -> str:
    """Each stretch between punctuation marks is read on its own."""
    library = _library()
    _choose(_VOICES.get(voice, voice))
    pieces = _MARKS.split(text.strip())
    pieces[::2] = [_read(library, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _read(library: ctypes.CDLL, text: str) -> str:
    encoded = text.encode()
    position = ctypes.c_char_p(encoded)
    clauses = []
    while position.value:
        clause = library.espeak_TextToPhonemes(ctypes.byref(position), _UTF8, _IPA) or b""
        # A switch of language shows as "(en)".
        clauses.append(re.sub(r"\(.+?\)|_", "", clause.decode()).strip())
    return "".join(clauses)


@lru_cache(maxsize=1)
def _choose(voice: str) -> None:
    """The voice is the library's own state, and loading one is slow."""
    library, name = _library(), voice.encode()
    if library.espeak_SetVoiceByName(name) == 0:
        return
    if not voice or library.espeak_SetVoiceByProperties(ctypes.byref(_Voice(languages=name))) != 0:
        raise ModelError(f"espeak-ng has no language {voice!r}. Check the config's phoneme_language.")


@cache
def _library() -> ctypes.CDLL:
    import espeakng_loader

    library = ctypes.CDLL(espeakng_loader.get_library_path())
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    data = espeakng_loader.get_data_path()
    if library.espeak_Initialize(_SYNCHRONOUS, 0, os.fsencode(data), _DONT_EXIT) <= 0:
        raise VoxprepError(f"espeak-ng cannot read {data}. Install voxprep under a short ASCII path.")
    return library
