import csv
import io
import json
import re
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow.parquet
import pyloudnorm
import pytest
import soundfile
import yaml

import voxprep
from tests.sets import record, set_files, voice, write_list
from tests.targets.wav_list.support import SEEDS, SKIPPED, Seed, json_lines, skipped, xtts_vocabulary
from voxprep.errors import ClipError, ModelError, OutputError, UsageError
from voxprep.targets import make_target
from voxprep.targets.f5_tts.text import tokenise
from voxprep.targets.xtts.text import Tokeniser

FEW = {name: SEEDS[name] for name in ("plain", "quote", "clean", "second")}
RATES = {"piper": 22050, "xtts": 22050, "voxcpm": 16000, "style-bert-vits2": 44100}


def bar_rows(path):
    return list(csv.reader(path.read_text("utf-8").splitlines(), delimiter="|"))


def listed(target, out):
    """Each row's audio and text."""
    match target:
        case "f5-tts":
            rows = pyarrow.ipc.open_stream((out / "raw.arrow").read_bytes()).read_all().to_pylist()
            assert json.loads((out / "duration.json").read_bytes())["duration"] == [
                r["duration"] for r in rows
            ]
            return [(row["audio_path"], "".join(row["text"])) for row in rows]
        case "piper":
            return [(out / "wavs" / row[0], row[-1]) for row in bar_rows(out / "metadata.csv")]
        case "xtts":
            return [(out / row[0], row[1]) for path in out.glob("metadata_*") for row in bar_rows(path)[1:]]
        case "style-bert-vits2":
            rows = [line.split("|") for line in (out / "esd.list").read_text("utf-8").splitlines()]
            return [(out / "raw" / name, text) for name, _, _, text in rows]
        case "huggingface":
            rows = pyarrow.parquet.read_table(out / "data").to_pylist()
            return [(io.BytesIO(row["audio"]["bytes"]), row["text"]) for row in rows]
    (manifest,) = out.glob("train*.jsonl")
    return [(row.get("audio") or row["audio_path"], row["text"]) for row in json_lines(manifest)]


def config(path):
    return yaml.safe_load(path.read_bytes())


@pytest.mark.parametrize("target", SKIPPED)
def test_the_traps_are_skipped_and_the_rest_is_listed_at_the_trainers_rate(
    prepare, out, vocabularies, target
):
    report = prepare(target)
    assert skipped(report) == SKIPPED[target]
    assert all(
        re.search(r"lasts [\d.]+ s.* [\d.]+ s", s.message) for s in report.skipped if "too-" in s.reason[:4]
    )
    wanted = {one.text: one.seconds for name, one in SEEDS.items() if name not in SKIPPED[target]}
    if target == "f5-tts":
        wanted = {"".join(tokenise(text)): seconds for text, seconds in wanted.items()}
    sounds = [(text, soundfile.info(audio)) for audio, text in listed(target, out)]
    assert len(sounds) == report.kept
    assert {text: sound.duration for text, sound in sounds} == pytest.approx(wanted, abs=1e-3)
    assert {(s.samplerate, s.channels, s.subtype) for _, s in sounds} == {
        (RATES.get(target, 24000), 1, "PCM_16")
    }
    checked = voxprep.check(target, out, **vocabularies.get(target, {}))
    assert (checked.problems, checked.usable) == ([], report.kept)

    before = {name: path.read_bytes() for name, path in set_files(out).items()}
    again = voxprep.update(out)
    assert not again.computed and again.next == report.next
    assert before == {name: path.read_bytes() for name, path in set_files(out).items()}


@pytest.mark.parametrize("target", SKIPPED)
def test_a_dry_run_writes_nothing_and_slices_fit_the_limits(prepare, out, target):
    assert prepare(target, FEW, dry_run=True).kept >= 3 and not out.exists()
    made = make_target(voxprep.settings_class(target)())
    assert made.lengths.shortest < made.slice_seconds[0] < made.slice_seconds[1] < made.longest_clip()


@pytest.mark.parametrize("target", SKIPPED)
def test_numbers_are_spelled_unless_the_trainer_does_it(prepare, out, target):
    prepare(target, {"a": Seed(1.5, "I have 12 cats."), "b": Seed(1.5, "No.")})
    number = "12" if target in ("piper", "xtts", "style-bert-vits2") else "twelve"
    assert {text for _, text in listed(target, out)} == {f"I have {number} cats.", "No."}
    if number == "twelve":
        voxprep.update(out, spell_numbers=False)
        assert listed(target, out)[0][1] == "I have 12 cats."


def test_numbers_in_hindi_are_spelled_for_xtts(prepare, out, tmp_path):
    vocabulary = xtts_vocabulary(tmp_path / "hindi.json", "पाँच घर")
    prepare("xtts", {"a": Seed(1.0, "5 घर", language="hi")}, model={"vocabulary": vocabulary})
    assert {text for _, text in listed("xtts", out)} == {"पाँच घर"}


@pytest.mark.parametrize("target", ["qwen3-tts", "voxcpm"])
def test_the_best_minutes_hold_the_named_reference(prepare, out, target):
    prepare(
        target, {name: FEW[name] for name in ("clean", "plain", "quote")}, best=6.5 / 60, reference="quote"
    )
    assert str(out / "wavs/quote.wav") in dict(listed(target, out))


def test_the_best_minutes_are_those_of_the_one_voice(prepare):
    seeds = {f"{who}{n}": Seed(1.0, "Yes.", speaker=who) for who in "ab" for n in range(4 + (who == "a"))}
    assert prepare("qwen3-tts", seeds, best=4.5 / 60).kept == 4


def test_a_base_model_is_a_path_or_where_the_commands_can_download_it_a_hub_id(prepare, out):
    assert prepare("qwen3-tts", FEW, model={"base": "me/mine"}).next[0].startswith("hf download me/mine ")
    assert len(voxprep.update(out, model={"base": out.parent}).next) == 2
    with pytest.raises(UsageError, match="no such file"):
        prepare("piper", FEW, out.with_name("other"), model={"base": "me/mine"})


def test_a_limit_of_memory_can_be_raised_and_the_trainers_own_cannot(prepare, out):
    assert prepare("omnivoice", {"endless": SEEDS["endless"]}, max_seconds=40).kept == 1
    with pytest.raises(UsageError, match=r"at most 11\.61 s"):
        prepare("xtts", FEW, out.with_name("other"), max_seconds=12)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("a well-known; “b”", 'a well-known, "b"'),
        ("(really)", "( really)"),
        ("你好。OK", " ni2 hao3。 OK"),
    ],
)
def test_f5_tts_tokens(text, tokens):
    assert tokenise(text) == re.findall(r"[a-z]+\d|.", tokens)


def test_f5_tts_names_a_missing_character_and_copies_the_vocabulary_however_it_was_saved(
    prepare, out, tmp_path, vocabularies
):
    clean = vocabularies["f5-tts"]["model"]["vocabulary"].read_bytes()
    (saved := tmp_path / "saved.txt").write_bytes(
        b"\xef\xbb\xbf" + clean.strip(b"\n").replace(b"\n", b"\r\n")
    )
    report = prepare(
        "f5-tts", FEW | {"ring": SEEDS["ring"], "wide": Seed(1.0, "Ａ：„b“；")}, model={"vocabulary": saved}
    )
    assert listed("f5-tts", out)[-1][1] == 'A:"b",'
    assert (out / "vocab.txt").read_bytes() == clean
    assert "'ů' (U+016F), '☃' (U+2603)" in report.skipped[0].message
    saved.write_bytes(clean[2:])
    with pytest.raises(ModelError, match="first line is a space"):
        voxprep.update(out)


def test_f5_tts_batches_hold_the_longest_clip_and_a_set_in_its_data_needs_no_copy(prepare, tmp_path):
    (tmp_path / "F5/src/f5_tts").mkdir(parents=True)
    (command,) = prepare("f5-tts", FEW, tmp_path / "F5/data/me_pinyin").next
    words = shlex.split(command)
    options = dict(pairwise(words))
    assert "--dataset_name=me" in words and options["--batch_size_per_gpu"] == "563"
    # The batches are of 1.5 and 2 s, of 3 s, and of 6 s.
    assert (options["--epochs"], options["--num_warmup_updates"], options["--save_per_updates"]) == (
        "100",
        "15",
        "60",
    )


def test_pipers_cache_changes_with_the_audio_or_the_end_of_a_text_and_the_users_settings_stay(prepare, out):
    prepare("piper", FEW)
    tuned = config(out / "train.yaml")
    assert tuned["model"]["num_speakers"] == 2
    tuned["data"]["batch_size"] = 3
    (out / "train.yaml").write_text(yaml.safe_dump(tuned))
    caches = {tuned["data"]["cache_dir"]}
    entry = write_list(Path(*caches, "3_1_This.audio.pt"), [])
    entry.with_name("3_1_This.txt").write_text(FEW["clean"].text)
    for change in ({"seconds": 5.9}, {"text": FEW["clean"].text + "!"}, {}):
        prepare("piper", FEW | {"clean": FEW["clean"]._replace(**change)})
        caches.add(config(out / "train.yaml")["data"]["cache_dir"])
    assert len(caches) == 3 and config(out / "train.yaml")["data"]["batch_size"] == 3
    assert not voxprep.check("piper", out).problems


@pytest.mark.parametrize(
    ("language", "text", "espeak_voice", "phonemes"),
    [
        ("pt-BR", "Bom dia.", "pt-br", "espeak"),
        ("zh", "你好。", "cmn", "pinyin"),
        ("ja", "はい。", "ja", "japanese"),
    ],
)
def test_piper_reads_each_language_in_its_own_way(prepare, out, language, text, espeak_voice, phonemes):
    prepare("piper", {"a": Seed(1.0, text, language=language)})
    data = config(out / "train.yaml")["data"]
    assert (data["espeak_voice"], data["phoneme_type"]) == (espeak_voice, phonemes)
    assert bar_rows(out / "metadata.csv") == [["a.wav", text]]


@pytest.mark.parametrize(
    ("code", "text", "fault"),
    [
        ("en", 'He said "90% of $5".', None),
        ("en", "a" * 199, None),
        ("en", "a" * 200, "has 201 tokens"),
        ("en", "A *star*.", r"lacks '\*'"),
        ("de", "Es sind 3,5 Meter.", "number '3,5'"),
        ("cs", "Dne 5. ledna", r"number '5\.'"),
        ("hi", "5", "number '5'"),
        ("zh-cn", "你好，《世界》。", None),
        ("ja", "今日は3時。", None),
        ("ja", "今日は９時。", "lacks '9'"),
        ("ko", "안녕하세요.", None),
        ("fr", "Oui.", "no language 'fr'"),
    ],
)
def test_what_xtts_refuses(vocabularies, code, text, fault):
    tokeniser = Tokeniser(vocabularies["xtts"]["model"]["vocabulary"])
    if fault:
        with pytest.raises(ClipError, match=fault):
            tokeniser.vet(text, code)
    else:
        assert tokeniser.vet(text, code) is None


@pytest.mark.parametrize("target", ["xtts", "huggingface"])
def test_a_path_that_the_trainer_takes_for_a_pattern_is_refused(prepare, out, target):
    with pytest.raises(OutputError, match=r"path with '\['"):
        prepare(target, FEW, out.with_name("voice [1]"))


def test_qwen3_tts_takes_the_cleanest_clip_or_the_named_one_for_its_reference(prepare, out, tmp_path):
    def references():
        return {row["ref_audio"] for row in json_lines(out / "train_raw.jsonl")}

    report = prepare("qwen3-tts", FEW | {"noisier": FEW["clean"]})
    assert references() == {str(out / "wavs/clean.wav")} and "--speaker_name=ann" in report.next[-1]
    assert voxprep.update(out, reference="second", prune=True).kept == 1
    assert references() == {str(out / "wavs/second.wav")}
    assert voxprep.update(out, reference=record(tmp_path / "mine.flac", 2, 48000), voice="any").kept == 5
    assert references() == {str(out / "reference.wav")}
    assert soundfile.info(out / "reference.wav").frames == 48000
    for wrong, message in (("nobody", "no such clip"), (record(tmp_path / "brief.wav", 0.5), "at least 1 s")):
        with pytest.raises(UsageError, match=message):
            voxprep.update(out, reference=wrong)


def test_voxcpm_trims_noisy_silence_and_evens_the_level(tmp_path, out):
    for name, peak in (("loud", 0.9), ("soft", 0.1)):
        samples = np.pad(voice(2, 16000, peak=peak), 24000)
        samples += np.random.default_rng(0).normal(0, peak / 150, len(samples)).astype("f")
        soundfile.write(tmp_path / f"{name}.wav", samples, 16000)
    voxprep.prepare(
        "voxcpm", write_list(tmp_path / "a.list", ["loud.wav|a|en|Yes.", "soft.wav|a|en|No."]), out
    )
    for row in json_lines(out / "train.jsonl"):
        samples, rate = soundfile.read(row["audio"])
        assert row["duration"] == len(samples) / rate == pytest.approx(2.5, abs=0.1)
        assert pyloudnorm.Meter(rate).integrated_loudness(samples) == pytest.approx(-23, abs=0.1)


def test_voxcpm_gives_two_rows_in_five_another_clip_of_their_speaker(prepare, out):
    seeds = {f"{who}{n}": Seed(1.0, "(Softly) yes.", speaker=who) for who in "ab" for n in range(5)}
    assert any("style instruction" in note for note in prepare("voxcpm", seeds).notes)
    pairs = [
        (r["audio"][-6:], r["ref_audio"][-6:]) for r in json_lines(out / "train.jsonl") if "ref_audio" in r
    ]
    assert len(pairs) == 4 and all(own != other and own[0] == other[0] for own, other in pairs)
    voxprep.update(out, version="1.5")
    assert b"ref_audio" not in (out / "train.jsonl").read_bytes()
    assert (
        config(out / "train.yaml")["sample_rate"] == soundfile.info(out / "wavs/a0.wav").samplerate == 44100
    )


def test_omnivoice_has_ids_without_dots_its_own_codes_and_no_spaces_in_its_path(prepare, out):
    seeds = {"a.b": Seed(1.0, "نعم.", language="ar"), "a_b": Seed(1.0, "Sim.", language="pt-BR")}
    prepare("omnivoice", seeds)
    first, second = json_lines(out / "train.jsonl")
    assert (first["language_id"], second["language_id"]) == ("arb", "pt")
    assert first["id"] == "a_b" != second["id"] and "." not in second["id"]
    with pytest.raises(OutputError, match="path with ' '"):
        prepare("omnivoice", seeds, out.with_name("my voice"))


def test_style_bert_vits2_loses_the_features_of_a_changed_or_removed_clip(prepare, out):
    prepare("style-bert-vits2", FEW)
    for name in FEW:
        for suffix in (".wav", ".bert.pt", ".wav.npy"):
            write_list(out / f"wavs/{name}{suffix}", [])
    seeds = {"plain": FEW["plain"], "quote": FEW["quote"]._replace(text="Other."), "clean": FEW["clean"]}
    report = prepare("style-bert-vits2", seeds | {"mixed": Seed(1.0, "用iPhone拍。", language="zh")})
    assert {path.name.partition(".")[0] for path in out.glob("wavs/*")} == {"plain", "clean"}
    assert skipped(report) == {"mixed": "unknown-symbol"} and report.next[-1].endswith("train_ms.py")


def test_the_notebooks_presets_and_speakers(prepare, out):
    def column(name):
        return pyarrow.parquet.read_table(out / "data").to_pydict().get(name)

    seeds = FEW | {name: SEEDS[name] for name in ("eleven", "wordy", "twelve")}
    assert any(
        "Clips over the 10 s" in note for note in prepare("huggingface", seeds, shard_megabytes=1).notes
    )
    assert set(column("source")) == {"Ann", "Bob"}
    shards = [f"data/train-0000{n}-of-00003.parquet" for n in range(3)]
    card = yaml.safe_load((out / "README.md").read_text("utf-8").split("---")[1])
    assert card["configs"][0]["data_files"][0]["path"] == shards
    report = prepare("huggingface", seeds, preset="csm")
    assert skipped(report) == {"eleven": "too-long", "twelve": "too-long", "wordy": "text-too-long"}
    assert column("source") == ["0", "0", "0", "1"] and len(list(out.glob("data/*"))) == 1
    prepare("huggingface", {name: one._replace(speaker="Ann") for name, one in seeds.items()})
    assert column("source") is None


def test_a_lexicon_is_taken_for_its_hints_and_said_to_change_no_phones(prepare, tmp_path):
    (tmp_path / "words.txt").write_text("cats|en|K AA1 T S\n", encoding="utf-8")
    report = prepare("f5-tts", FEW, lexicon=tmp_path / "words.txt")
    assert any("only helps to hear the words" in note for note in report.notes)


@pytest.mark.parametrize("reference", [None, "n3"])
def test_voxcpm_pairs_the_clips_of_many_blocks_as_those_of_one(prepare, out, monkeypatch, reference):
    seeds = {f"n{i}": Seed(1.5, "Hello there.", speaker=("Ann", "Bob", "Cy")[i % 3]) for i in range(14)}
    prepare("voxcpm", seeds, reference=reference)
    whole = json_lines(out / "train.jsonl")
    monkeypatch.setattr("voxprep.blocks.sequence.SIZE", 2)
    prepare("voxcpm", seeds, reference=reference)
    assert json_lines(out / "train.jsonl") == whole
    assert [Path(row["audio"]).stem for row in whole] == list(seeds)
    assert all(row.get("ref_audio") != row["audio"] for row in whole)
