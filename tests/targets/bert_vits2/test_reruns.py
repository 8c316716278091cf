"""Running again, and the config that the user has tuned meanwhile."""

import json
import shutil

import pytest

from tests.sets import imported_by, record, set_files
from tests.targets.bert_vits2.support import MIXED, assert_same_set, config, corpus, rows, tune
from voxprep.engine.report import TooManySkippedError
from voxprep.errors import InputError, OutputError


@pytest.fixture
def listed(tmp_path):
    return corpus(tmp_path / "in", MIXED[:2])


def install(folder, **data):
    (folder / "configs").mkdir(parents=True, exist_ok=True)
    data = {"spk2id": {"someone": 0}, "n_speakers": 850, **data}
    template = {"train": {"batch_size": 7, "epochs": 9}, "data": data, "model": {"n": 1}, "version": "2.2"}
    (folder / "configs/config.json").write_text(json.dumps(template), encoding="utf-8")
    return folder


def test_a_second_run_computes_nothing_and_imports_no_torch(listed, out, prepare, models):
    prepare(listed, version="2.2")
    times = {name: path.stat().st_mtime_ns for name, path in set_files(out).items()}
    options = [f"--model={role}={folder}" for role, folder in models.items()]
    imported = imported_by("prepare", "bert-vits2", listed, out, "--version=2.2", *options)
    assert not imported & {"torch", "transformers"}
    assert times == {name: path.stat().st_mtime_ns for name, path in set_files(out).items()}
    assert prepare(listed, version="2.2").computed == {}


def test_a_rerun_equals_a_fresh_run(tmp_path, out, prepare):
    def rerun(lines, **options):
        listed, fresh = corpus(tmp_path / "in", lines), tmp_path / "fresh"
        computed = prepare(listed, dry_run=True, **options).computed
        assert prepare(listed, **options).computed == computed
        shutil.rmtree(fresh, ignore_errors=True)
        shutil.copytree(out / ".voxprep-state", fresh / ".voxprep-state")
        prepare(listed, fresh, **options)
        assert_same_set(out, fresh)
        return computed

    prepare(corpus(tmp_path / "in", MIXED[:3]))
    assert rerun(MIXED[:4]) == {"measures": 1, "phonemes": 1, "audio": 1, "bert-en": 1}
    assert rerun(MIXED[:4], version="2.2") == {"phonemes": 1, "bert-en": 1, "clap": 4}
    # An edit of equal length, which the trainer's own generator would miss.
    edited = [("mei", "ZH", "明天天气很好。"), *MIXED[1:4]]
    assert rerun(edited, version="2.2") == {"phonemes": 1, "bert-zh": 1}
    assert rerun(edited[:2], version="2.3") == {}


def test_a_cut_or_missing_feature_file_is_made_again(listed, out, prepare):
    prepare(listed)
    (out / "wavs/0.bert.pt").write_bytes((out / "wavs/1.bert.pt").read_bytes())
    (out / "wavs/1.bert.pt").unlink()
    assert prepare(listed).computed == {"bert-zh": 2}
    assert all(row.load(".bert.pt").shape[1] == 2 * len(row.phones) + 1 for row in rows(out))


def test_no_stale_spectrogram_is_left(tmp_path, out, prepare):
    prepare(corpus(tmp_path / "in", MIXED[:3]), version="2.2")
    for row in rows(out):
        for suffix in (".spec.pt", ".mel.pt"):
            shutil.copy(row.path, row.path.replace(".wav", suffix))
    record(tmp_path / "in/0.wav", 1, 44100, seed=99)
    report = prepare(corpus(tmp_path / "in", MIXED[:2]), version="2.2")
    assert report.computed == {"measures": 1, "audio": 1, "clap": 1}
    caches = [name for name in set_files(out) if name.endswith((".spec.pt", ".mel.pt"))]
    assert caches == ["wavs/1.mel.pt", "wavs/1.spec.pt"]


def test_two_workers_make_the_same_set(tmp_path, out, prepare):
    listed = corpus(tmp_path / "in", MIXED[:3])
    prepare(listed)
    prepare(listed, tmp_path / "pool", workers=2)
    assert_same_set(out, tmp_path / "pool")


def test_the_installs_template_and_its_text_limit(tmp_path, listed, out, prepare):
    report = prepare(listed, trainer=install(tmp_path / "trainer", max_text_len=30))
    assert report.causes() == {"text-too-long": 1}
    settings = config(out)
    assert (settings["train"], settings["version"]) == ({"batch_size": 7, "epochs": 9}, "2.3")
    assert (settings["data"]["spk2id"], settings["data"]["n_speakers"]) == ({"mei": 0}, 1)


def test_an_install_of_another_version_is_pointed_out(tmp_path, listed, prepare):
    (install(trainer := tmp_path / "trainer") / "text").mkdir()
    (trainer / "data_utils.py").write_bytes(b'SUFFIX = ".emo.npy"')
    (trainer / "text/cleaner.py").write_bytes(b'MODULES = {"ZH": 0, "JP": 1, "EN": 2}')
    for version, expected in [("2.3", True), ("2.2", False)]:
        notes = prepare(listed, trainer=trainer, version=version, dry_run=True).notes
        assert any("looks like version 2.2" in note for note in notes) == expected


def test_tuned_settings_outlive_reruns_and_a_change_of_version(listed, out, prepare):
    prepare(listed)
    tune(out, "train", learning_rate=5e-5, note="mine")
    tune(out, "data", n_speakers=850, max_text_len=30)
    for version, channels in [("2.3", 512), ("2.2", 256), ("2.2", 256)]:
        report = prepare(listed, version=version)
        train, data, model, _ = config(out).values()
        assert (train["batch_size"], train["eval_interval"], model["gin_channels"]) == (2, 50, channels)
        assert (train["learning_rate"], train["note"], data["n_speakers"]) == (5e-5, "mine", 850)
        assert report.kept == 1
        assert any("train.learning_rate = 5e-05" in note for note in report.notes)


def test_settings_are_named_when_nothing_is_left(listed, out, prepare):
    prepare(listed)
    tune(out, "data", min_text_len=300)
    with pytest.raises(TooManySkippedError, match="text-too-short") as stopped:
        prepare(listed)
    assert any("data.min_text_len = 300" in note for note in stopped.value.report.notes)
    assert config(out)["data"]["min_text_len"] == 300
    tune(out, "data", min_text_len=2)
    assert prepare(listed).kept == 2
    assert config(out)["data"]["min_text_len"] == 2


def test_the_speaker_table_follows_the_input_whatever_was_tuned(tmp_path, listed, out, prepare):
    prepare(listed)
    tune(out, "data", spk2id={"renamed": 0}, n_speakers=2)
    report = prepare(corpus(tmp_path / "in", [*MIXED[:2], ("bo", "ZH", "好"), ("lu", "ZH", "好")]))
    data = config(out)["data"]
    assert (data["spk2id"], data["n_speakers"]) == ({"mei": 0, "bo": 1, "lu": 2}, 3)
    assert any("undone: data.spk2id.renamed" in note for note in report.notes)


def test_someone_elses_config_is_taken_over_only_on_request(listed, out, prepare):
    install(out)
    with pytest.raises(OutputError, match="overwrite=True"):
        prepare(listed)
    report = prepare(listed, overwrite=True)
    assert config(out)["train"].items() >= {"batch_size": 7, "epochs": 9}.items()
    assert config(out)["data"]["spk2id"] == {"mei": 0}
    assert any("apart from data.spk2id" in note for note in report.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"train": {},', "JSON"),
        (b"[]", "no JSON object"),
        (b'{"data": {}}', "no 'train' section"),
        (b'{"train": {}, "model": {}, "data": {"hop_length": 0}}', "hop_length as 0"),
        (b'{"train": {}, "model": {}, "data": {"max_text_len": "9"}}', "max_text_len"),
    ],
)
def test_a_broken_config_stops_the_run_and_stays(listed, out, prepare, content, cause):
    (path := install(out) / "configs/config.json").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        prepare(listed, overwrite=True)
    assert path.read_bytes() == content
