import pytest

import voxprep
from tests.sets import record, write_list
from tests.targets.coqui.support import config_of, rows_of
from voxprep.errors import UsageError
from voxprep.targets.coqui.config import match_language
from voxprep.targets.coqui.languages import PHONEMES
from voxprep.text import espeak


def prepare(folder, said, **options):
    lines = [f"{record(folder / f'{n}.wav', 0.5, seed=n)}|s|{text}" for n, text in enumerate(said)]
    report = voxprep.prepare(
        "coqui", write_list(folder / "in.list", lines), folder / "out", workers=1, **options
    )
    rows = sorted({*rows_of(folder / "out", "train"), *rows_of(folder / "out", "val")})
    return report, config_of(folder / "out"), [text for _, text, _ in rows]


@pytest.mark.parametrize(
    ("said", "cleaner", "language", "voice"),
    [
        (["German|Grüß Gott"], "basic_german_cleaners", "de", "de"),
        (["fr|L'été"], "multilingual_cleaners", "fr", "fr-fr"),
        (["pt_BR|Olá"], "portuguese_cleaners", "pt", "pt-br"),
        (["th|สวัสดี"], "multilingual_cleaners", "th", None),
        (["de|Grüß Gott", "en|Hello"], "basic_cleaners", "", None),
    ],
)
def test_a_set_gets_the_cleaner_and_phonemiser_of_its_language(tmp_path, said, cleaner, language, voice):
    _, config, texts = prepare(tmp_path, said)
    found = config["text_cleaner"], config["datasets"][0]["language"], config.get("phoneme_language")
    assert found == (cleaner, language, voice)
    assert set("".join(texts).lower()) <= set(config["characters"]["characters"])


def test_a_clips_language_is_found_among_a_checkpoints():
    names = ["de", "pt-br", "pt-pt", "fr-fr", "zh-CN"]
    found = [match_language(code, names) for code in ("pt-BR", "pt", "fr-BE", "zh", "es", None)]
    assert found == ["pt-br", "pt-pt", "fr-fr", "zh-CN", None, None]


def test_numbers_are_spelled_or_flagged(tmp_path):
    said = ["de|Es sind 21 Tage.", "de|Nur 1 Tag.", "de|Um 3:30 Uhr.", "de|Gut."]
    report, _, texts = prepare(tmp_path, said, layout="ljspeech")
    assert texts == ["Es sind einundzwanzig Tage.", "Nur eins Tag.", "Um 3:30 Uhr.", "Gut."]
    assert "0|Es sind 21 Tage.|" in "".join(
        p.read_text("utf-8") for p in (tmp_path / "out").glob("metadata*")
    )
    flagged = [flag for flag in report.flagged if flag.reason == "transcript"]
    assert sorted(flag.name for flag in flagged) == ["1", "2"]
    assert not voxprep.update(tmp_path / "out").computed


def test_english_numbers_are_left_to_the_cleaner_only_in_an_english_set(tmp_path):
    assert prepare(tmp_path, ["en|All 3 came."])[2] == ["All 3 came."]
    assert prepare(tmp_path, ["en|All 3 came.", "de|Gut."])[2] == ["All three came.", "Gut."]


def test_phonemes_need_one_language_that_has_a_phonemiser_and_new_texts_get_a_new_cache(tmp_path):
    report, config, _ = prepare(tmp_path, ["fr|Bonjour", "fr|Un bon vin", "th|สวัสดี"], phonemes=True)
    assert [skip.reason for skip in report.skipped] == ["unsupported-language"]
    assert (config["use_phonemes"], config["text_cleaner"]) == (True, "multilingual_phoneme_cleaners")
    corrected = prepare(tmp_path, ["fr|Bonsoir", "fr|Un bon vin"])[1]
    assert corrected["phoneme_cache_path"] != config["phoneme_cache_path"]
    with pytest.raises(UsageError, match="one language, and the clips are in de, fr"):
        prepare(tmp_path, ["fr|Bonjour", "de|Hallo"])


def test_the_phonemes_hold_all_that_espeak_writes():
    pytest.importorskip("espeakng_loader")
    text = "1234567890 98 76 54 32 1000000 the quick brown fox jumps over a lazy dog chão schön"
    written = {letter for voice in espeak.VOICES.values() for letter in "".join(espeak.phones(text, voice))}
    assert not written - set(PHONEMES)


def test_the_schedule_suits_the_set_and_the_command_names_its_config(tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    report, config, _ = prepare(tmp_path, ["de|Gut."] * 17)
    assert [config[name] for name in ("batch_size", "epochs", "save_step")] == [2, 1000, 1600]
    (command,) = report.next
    assert all(part in command for part in ("CUDA_VISIBLE_DEVICES", "TTS.bin.train_tts", "config.json"))
