"""Phone inventories, feature transforms and frame durations."""

import json
import os
import subprocess
import sys
from importlib import resources

import numpy as np
import pytest

from voxprep.errors import ClipError
from voxprep.models.aligner.inventory import phones_of
from voxprep.models.aligner.sounds import FAMILY
from voxprep.models.aligner.transforms import Voice, discriminant
from voxprep.stages.pronounce import spell
from voxprep.stages.timings import frame_durations
from voxprep.text.english import dictionary
from voxprep.text.japanese.kana import PHONES_OF
from voxprep.text.lexicon import Lexicon
from voxprep.text.words import Word


@pytest.mark.parametrize(
    ("language", "text", "phones"),
    [
        ("en", "Hi, 2!", "HH AY1 T UW1"),
        ("zh", "你爱吃盐 tea", "n i3 ai4 ch i1 y an2 T IY1"),
        ("yue", "我唔食瓜", "ng o5 m4 s ik6 gw aa1"),
        ("ko", "국물 와", "ㄱ ㅜ ㅇ ㅁ ㅜ ㄹ ㅘ"),
    ],
)
def test_phones(language, text, phones):
    assert [p[0] for word in spell(text, language, Lexicon())["words"] for p in word[2]] == phones.split()


def test_every_pronunciation_of_the_front_ends_has_known_sounds():
    pinyin = json.loads(resources.files("voxprep.text").joinpath("pinyin-initial-final.json").read_bytes())
    finals = (
        "aa aai aau aam aan aang aap aat aak ai au am an ang ap at ak e ei eu em eng ep ek i iu im in ing "
    )
    finals += "ip it ik o oi ou on ong ot ok u ui un ung ut uk oe oeng oek eoi eon eot yu yun yut m ng"
    items = {
        "en": {phone for rest in dictionary.entries().values() for phone in rest.partition("#")[0].split()},
        "zh": [f"{syllable}1" for syllable in pinyin],
        "yue": [f"{initial}{final}1" for initial in ("", "n", "ng", "gw", "j") for final in finals.split()],
        "ja": {phone for phones in PHONES_OF.values() for phone in phones},
        "ko": map(chr, [*range(ord("가"), ord("힣") + 1), *range(ord("ㄱ"), ord("ㅣ") + 1)]),
    }
    for language, pronunciation in items.items():
        phones = phones_of(Word("x", 0, 1, language, tuple(pronunciation)))
        assert {sound for phone in phones for sound in phone.sounds} <= FAMILY.keys()


def test_an_impossible_syllable_is_a_skip():
    with pytest.raises(ClipError, match="No reading"):
        phones_of(Word("字", 0, 1, "yue", ("xyz1",)))


def test_transforms_undo_a_mixing_of_the_features():
    random = np.random.default_rng(0)
    labels = random.integers(0, 20, 20000)
    centres = random.normal(0, 3, (20, 5))[labels]
    clean = centres + random.standard_normal(centres.shape)
    mixed = (clean @ (np.eye(5) + random.normal(0, 0.3, (5, 5))) + 7).astype(np.float32)
    assert np.abs(Voice.of(mixed, centres).normalise(mixed) - clean).mean() < 0.05
    projected = mixed @ discriminant(mixed, labels)
    within = np.vstack([projected[labels == n] - projected[labels == n].mean(axis=0) for n in range(20)])
    assert np.cov(within.T) == pytest.approx(np.eye(5), abs=0.05)


def test_frame_durations():
    assert frame_durations([0.104, 0.208, 0.312, 0.4], 41, 100, 1) == [10, 11, 10, 10]
    assert frame_durations([0.001, 0.002, 0.499, 0.5], 5, 100, 10) == [1, 1, 2, 1]
    with pytest.raises(ClipError, match="3 tokens and only 2 frames"):
        frame_durations([0.1, 0.2, 0.3], 2, 100, 10)


def test_compiling_needs_no_cache_folder():
    # This locator serves only notebooks, so Numba finds nowhere to cache, as on a read-only install.
    code = "from voxprep.models.aligner.trellis import _add; print(_add(0.0, -99.0))"
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"0.0"


def test_english_loads_no_other_front_end():
    code = (
        "import sys; from voxprep.stages.pronounce import Lexicon, spell; spell('Hello', 'en', Lexicon());"
        "sys.exit(bool({'fugashi', 'pypinyin', 'rjieba'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
