"""The built-in aligner in languages that have no front end."""

import pytest

import voxprep
from tests.models.aligner import speech
from tests.models.aligner.test_align import tiers
from tests.sets import write_list
from voxprep.models.aligner.sounds import FAMILY
from voxprep.stages import sounding
from voxprep.text import espeak
from voxprep.text.lexicon import Lexicon


@pytest.fixture
def has_espeak(monkeypatch):
    def choose(installed):
        if installed:
            pytest.importorskip("espeakng_loader")
        monkeypatch.setattr(espeak, "is_installed", lambda: installed)
        sounding.uses_letters.cache_clear()

    yield choose
    sounding.uses_letters.cache_clear()


def spelled(text, language):
    value = sounding.spell_any(text, language, Lexicon())
    assert {sound for *_, phones, _ in value["words"] for _, *sounds in phones for sound in sounds} <= {
        *FAMILY
    }
    return " ".join(
        f"{value['norm_text'][start:end]}={'.'.join(phone[0] for phone in phones)}{',' * before_mark}"
        for start, end, phones, before_mark in value["words"]
    )


@pytest.mark.parametrize(
    ("language", "text", "phones"),
    [
        ("de", "Ich bin 8, du?", "Ich=ɪ.ç bin=b.ɪ.n acht=a.x.t, du=d.uː,"),
        ("fr", "les amis y vont", "les=l.e.z amis=a.m.i y=i vont=v.ɔ̃"),
        ("es", "cena y caza", "cena=θ.e.n.a y=i caza=k.a.θ.a"),
        ("es-419", "cena", "cena=s.e.n.a"),
        ("hi", "आज।", "आज=aː.ɟ,"),
    ],
)
def test_espeak_gives_each_word_its_phones_in_context(has_espeak, language, text, phones):
    has_espeak(True)
    assert spelled(text, language) == phones


def test_every_voice_exists_and_gives_sounds_that_the_aligner_has(has_espeak):
    has_espeak(True)
    for language in espeak.VOICES.keys() - {"en", "zh", "yue", "ko"}:
        assert spelled("Anna 4567 7/9", language).count("=") >= 4


def test_without_espeak_the_phones_are_letters(has_espeak):
    has_espeak(False)
    assert spelled("Tür 8!", "de") == "Tür=t.ü.r acht=a.c.h.t,"
    assert spelled("Щи, день", "ru") == "Щи=щ.и, день=д.е.н"
    assert spelled("ذهب 3", "ug") == "ذهب=ذ.ه.ب 3=3"


def test_a_set_is_aligned_again_when_espeak_comes(tmp_path, has_espeak):
    """The recordings are English, whose letters and whose Dutch reading are both near enough."""
    lines, truth = speech.corpus(tmp_path, clips=7)
    listed = write_list(tmp_path / "in.list", [line.replace("|en|", "|Dutch|") for line in lines])
    for installed, model in ((False, "aligner-nl-letters"), (True, "aligner-nl")):
        has_espeak(installed)
        report = voxprep.align(listed, tmp_path / "out", workers=1)
        assert (report.kept, [*report.models], report.computed["align-nl"]) == (7, [model], 7)
        assert any("are its letters" in note for note in report.notes) != installed
        for name, phones in truth.items():
            words = [word for word in tiers(tmp_path, name)[0] if word.label]
            assert (words[0].start, words[-1].end) == pytest.approx((phones[0][1], phones[-1][2]), abs=0.15)
    assert not voxprep.align(listed, tmp_path / "out", workers=1).computed
