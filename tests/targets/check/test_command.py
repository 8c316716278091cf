import json
import pickle
import random
import re
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import voxprep
from tests import ROOT
from tests.sets import cli, cli_json, imported_by, record
from tests.targets.check.folders import BUILDERS, cut, found, gpt_sovits, rvc
from voxprep.targets import TARGETS
from voxprep.targets.check import report as remedies
from voxprep.targets.wav_list import audit as wav_lists


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


@pytest.mark.parametrize("target", BUILDERS)
def test_a_sound_folder_passes_and_is_not_changed(place, tmp_path, target):
    BUILDERS[target](place)
    before = snapshot(tmp_path)
    report = cli_json("check", target, place, "--workers", 2)
    assert (report["training"], report["problems"]) == (3, [])
    assert report["minutes"] == (0.025 if target == "coqui" else 0.05)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("target", ["rvc", "bert-vits2", "coqui"])
def test_a_copy_is_checked_in_its_own_files(place, target):
    copy = shutil.copytree(BUILDERS[target](place), place.with_name("copy"))
    cut(next(copy.rglob("a.wav")))
    report = voxprep.check(target, copy)
    assert [problem.reason for problem in report.problems] == ["corrupt-audio"]
    assert any("copy" in note and str(place) in note for note in report.notes)


def test_the_summary_gives_each_remedy_once_and_ends_with_what_is_trained_on(place):
    gpt_sovits(place)
    for name in ("a", "b"):
        cut(place / f"4-cnhubert/{name}.wav.pt")
    result, report = cli("check", "gpt-sovits", place), cli_json("check", "gpt-sovits", place, status=1)
    assert result.exit_code == 1
    assert result.stdout.count(report["remedies"]["corrupt-features"]) == 1
    assert all(problem["message"] in result.stdout for problem in report["problems"])
    assert [problem["name"] for problem in report["problems"]] == ["a.wav", "b.wav"]
    assert result.stdout.splitlines()[-1] == "1 clip (0.02 minutes) will be trained on."


def test_the_wrong_folder_is_told_for_what_it_is(place, tmp_path):
    rvc(place)
    record(tmp_path / "raw/one.flac")
    (tmp_path / "empty").mkdir()
    for target, folder, said in [
        ("coqui", place, "looks like one for rvc"),
        ("rvc", place / "2a_f0", f'rvc "{place}"'),
        ("rvc", place.parent, "close by"),
        ("rvc", place / "filelist.txt", "is a file"),
        ("gpt-sovits", tmp_path / "raw", "not prepared yet"),
        ("bert-vits2", tmp_path / "empty", "It is empty"),
        ("rvc", tmp_path / "none", "There is no folder"),
    ]:
        assert said in cli_json("check", target, folder, status=1)["error"]


@pytest.mark.parametrize(
    "arguments",
    [
        ["nobody"],
        ["list"],
        ["rvc", "--version", "v9"],
        ["coqui", "--layout", "rvc"],
        ["rvc", "--workers", "0"],
    ],
)
def test_wrong_usage(tmp_path, arguments):
    assert cli("check", arguments[0], tmp_path, *arguments[1:]).exit_code == 2


class Runs:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_file_is_run(place, tmp_path):
    ran = tmp_path / "ran"
    (gpt_sovits(place) / "3-bert/a.wav.pt").write_bytes(pickle.dumps(Runs(ran)))
    other = rvc(place.with_name("other"))
    np.save(other / "3_feature768/a.npy", np.array([Runs(ran)]))
    assert found(voxprep.check("gpt-sovits", place)) == [("a.wav", "corrupt-features")]
    assert found(voxprep.check("rvc", other)) == [("a", "corrupt-features")]
    assert not ran.exists()


def damaged(data, chance):
    noisy = bytearray(data)
    for _ in range(3):
        noisy[chance.randrange(min(len(data), 300))] = chance.choice(
            [0, 255, 34, 124, 9, chance.randrange(256)]
        )
    return [b"", data[: chance.randrange(len(data))], chance.randbytes(200), bytes(noisy)]


@pytest.mark.parametrize("target", BUILDERS)
def test_no_damage_gives_a_traceback(place, target):
    BUILDERS[target](place)
    chance = random.Random(0)
    for path in sorted(place.rglob("*")):
        if path.is_file() and not path.name.startswith(("b.", "曲", "held")):
            data = path.read_bytes()
            for content in damaged(data, chance):
                path.write_bytes(content)
                report = voxprep.check(target, place, workers=1)
                assert report.problems or (content and len(content) != 200), path
            path.unlink()
            path.mkdir()
            voxprep.check(target, place, workers=1)
            path.rmdir()
            path.write_bytes(data)


def settings_of(config, above=()):
    for key, value in enumerate(config) if isinstance(config, list) else config.items():
        yield *above, key
        if isinstance(value, dict | list):
            yield from settings_of(value, (*above, key))


@pytest.mark.parametrize("target", ["rvc", "bert-vits2", "coqui"])
def test_no_setting_gives_a_traceback(place, target):
    (path,) = BUILDERS[target](place).rglob("config.json")
    text = path.read_bytes()
    for *above, key in settings_of(json.loads(text)):
        for value in (None, -1, "x\0", [[]]):
            section = config = json.loads(text)
            for step in above:
                section = section[step]
            section[key] = value
            path.write_bytes(json.dumps(config).encode())
            assert voxprep.check(target, place, workers=1).usable <= 4


def test_a_set_with_no_tensors_is_checked_without_torch(place):
    assert not {"torch", "transformers"} & imported_by("check", "rvc", rvc(place))


def test_every_reason_is_in_the_manual():
    manual = (ROOT / "docs/troubleshooting.md").read_text(encoding="utf-8")
    packages = (TARGETS[target].partition(".")[0] for target in BUILDERS)
    own = (import_module(f"voxprep.targets.{package}.check")._REMEDIES for package in packages)
    table = manual.partition("| Of | Reasons |")[2].partition("##")[0]
    assert set(re.findall("`([a-z-]+)`", table)) == set(remedies.REMEDIES).union(*own, wav_lists.REMEDIES)
