"""Naming and merging voices, and choosing several."""

import pytest

import voxprep
from voxprep.errors import UsageError


def test_voices_are_named_merged_and_chosen_together(found):
    found.add("talk.wav", "ann0 bob1 eve0 ann2 bob4 eve1 ann3 eve2 bob2 ann5 ann1")
    found.prepare(clean="off")
    number = {next(iter(who)): name[-1] for name, who in found.heard().items()}
    ann, bob, eve = (number[who] for who in ("ann", "bob", "eve"))

    found.prepare(voice=f"{ann},{eve}", voice_name=f"{eve}=小夏")
    assert found.heard() == {f"播客-{ann}": {"ann"}, "小夏": {"eve"}}
    # Together they speak more than the main voice does.
    report = found.prepare(voice="main", voice_name=[f"{bob}=Two", f"{eve}=Two"])
    assert found.heard() == {"Two": {"bob", "eve"}}
    assert "voices" not in report.computed
    with pytest.raises(UsageError, match="none of the voices"):
        found.prepare(voice=f"{ann},9")


@pytest.mark.parametrize("entry", ["Mei", "2=", "2= ", "0=Mei", "2=a|b"])
def test_a_name_needs_its_voice_s_number(entry):
    with pytest.raises(UsageError, match="N=NAME"):
        voxprep.Settings(voice_name=entry)
