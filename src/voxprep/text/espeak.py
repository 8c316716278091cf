"""IPA from espeak-ng's library, and the voice that it has for each language."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from functools import cache, lru_cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec

from voxprep.errors import MissingExtraError, ModelError, VoxprepError

_MARKS = re.compile(r'((?:\s*[;:,.!?¡¿—…"«»“”]+\s*)+)')
_VOICES = {"en": "en-us", "zh-cn": "cmn"}
# Those of espeak-ng 1.51, which trainers are likely to have. Japanese, Thai, Burmese and Shan are left out:
# it reads no kanji, and cannot part the words of the others.
_BARE_VOICES = (
    "af am an ar as az ba be bg bn bpy bs ca cs cv cy da de el eo es es-419 et eu fa fi ga gd gn grc gu haw "
    "he hi hr ht hu hy hyw ia id io is it jbo ka kk kl kn ko kok ku ky la lb lfn lt ltg lv mi mk ml mr ms mt "
    "nb nci ne nl nog om or pa pap pl pt qu quc ro ru sd si sk sl smj sq sr sv sw ta te tk tn tr tt ug uk ur "
    "uz vi yue"
)
VOICES = {
    **{code: code for code in _BARE_VOICES.split()},
    **{code: code.lower() for code in ("fr-BE", "fr-CH", "pt-BR")},
    **{"en": "en-us", "fr": "fr-fr", "nn": "nb", "no": "nb", "sr-Latn": "sr", "zh": "cmn"},
}
"""The voice for each language that has one."""
_SYNCHRONOUS, _DONT_EXIT, _IPA, _BY_CHARACTER, _UTF8 = 2, 0x8000, 2, 1, 1
_FLAGS = 0x1101  # UTF-8, phonemes in [[ ]] and a closing pause, as the espeak-ng program has them
_PhonemeCallback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p)
_DISCARD_SOUND = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)(lambda *_: 0)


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
        purpose = "A phoneme model, unless its phoneme cache holds every clip,"
        raise MissingExtraError.needed_for(purpose, "espeak") from None


def is_installed() -> bool:
    return find_spec("espeakng_loader") is not None


def phones(text: str, voice: str) -> list[str]:
    """Give the phones of a text, without stress."""
    library, clauses = _library(), []
    _choose(voice)
    # The library moves the pointer past each clause that it has read, and at the end to nothing.
    encoded = text.encode()
    rest = ctypes.c_char_p(encoded)
    while rest.value:
        clauses.append(
            library.espeak_TextToPhonemes(ctypes.byref(rest), _UTF8, _IPA | ord("_") << 8).decode()
        )
    return re.findall(r"[^\s_]+", re.sub(r"\(.+?\)|[ˈˌ-]", "", " ".join(clauses)))


def phonemize(text: str, voice: str) -> str:
    """Keep the punctuation as Coqui does. Each stretch between marks is read on its own."""
    library = _library()
    _choose(_VOICES.get(voice, voice))
    pieces = _MARKS.split(text.strip())
    pieces[::2] = [piece and _read(library, piece) for piece in pieces[::2]]
    return "".join(pieces)


def _read(library: ctypes.CDLL, text: str) -> str:
    """The text is spoken and the sound discarded, since only then does espeak-ng settle stress and tone."""
    clauses: list[bytes] = []

    def collect(clause: bytes) -> int:
        clauses.append(clause)
        return 0

    callback, encoded = _PhonemeCallback(collect), text.encode()
    library.espeak_SetPhonemeCallback(callback)
    library.espeak_Synth(encoded, ctypes.c_size_t(len(encoded) + 1), 0, _BY_CHARACTER, 0, _FLAGS, None, None)
    # A switch of language shows as "(en)".
    return "".join(re.sub(r"\(.+?\)|_", "", clause.decode()).strip() for clause in clauses)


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
    data = espeakng_loader.get_data_path()
    if library.espeak_Initialize(_SYNCHRONOUS, 0, os.fsencode(data), _DONT_EXIT) <= 0:
        raise VoxprepError(f"espeak-ng cannot read {data}. Install voxprep under a short ASCII path.")
    library.espeak_TextToPhonemes.restype = ctypes.c_char_p
    library.espeak_SetSynthCallback(_DISCARD_SOUND)
    # The callback gets IPA only while a copy goes to a C stream, which would otherwise be stderr.
    runtime = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    runtime.fopen.restype = ctypes.c_void_p
    library.espeak_SetPhonemeTrace(_IPA, ctypes.c_void_p(runtime.fopen(os.devnull.encode(), b"w")))
    return library
