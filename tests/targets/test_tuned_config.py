import json

import pytest

from voxprep.engine.state import State
from voxprep.errors import OutputError
from voxprep.targets.tuned_config import TunedConfig, settle

NAME = "config.json"
OLD = {"train": {"batch": 4, "rate": 1, "old": 0}, "data": {"path": "a"}}
NEW = {"train": {"batch": 8, "rate": 1, "new": {"x": 1}}, "data": {"path": "b"}}
FIXED = ["data.path"]


def run(out, base, killed=None):
    state = State(out, "any", read_only=False)
    data = TunedConfig(out, "any", NAME, ["train"]).encode(base, FIXED, state)
    if killed != "before writing":
        (out / NAME).write_bytes(data)
    if not killed:
        settle(state, NAME)
    return json.loads(data)


def tune(out, **train):
    config = json.loads((out / NAME).read_bytes())
    config["train"] = {name: value for name, value in (config["train"] | train).items() if value is not None}
    (out / NAME).write_text(json.dumps(config), encoding="utf-8")


def test_changes_additions_and_removals_carry_over_to_a_new_base(tmp_path):
    run(tmp_path, OLD)
    tune(tmp_path, rate=None, mine=[1])
    for _ in range(2):
        assert run(tmp_path, NEW)["train"] == {"batch": 8, "new": {"x": 1}, "mine": [1]}


def test_a_setting_may_be_tuned_to_an_earlier_default(tmp_path):
    run(tmp_path, OLD)
    run(tmp_path, NEW)
    tune(tmp_path, batch=4)
    assert run(tmp_path, NEW)["train"]["batch"] == 4


@pytest.mark.parametrize("killed", ["before writing", "after writing"])
@pytest.mark.parametrize("base", [OLD, NEW])
def test_neither_base_passes_for_tuning_after_a_kill(tmp_path, killed, base):
    run(tmp_path, OLD)
    run(tmp_path, NEW, killed)
    tune(tmp_path, rate=2)
    assert run(tmp_path, base) == base | {"train": base["train"] | {"rate": 2}}


@pytest.mark.parametrize("killed", [None, "before writing"])
def test_a_file_that_is_not_ours_is_laid_over_the_base(tmp_path, killed):
    (tmp_path / NAME).write_text('{"train": {"batch": 2}, "data": {"path": "z"}}', encoding="utf-8")
    run(tmp_path, NEW, killed)
    assert run(tmp_path, NEW) == NEW | {"train": NEW["train"] | {"batch": 2}}


@pytest.mark.parametrize("data", [{"path": "z"}, {}, None])
def test_a_fixed_setting_is_restored_and_named(tmp_path, data):
    (tmp_path / NAME).write_text(json.dumps(run(tmp_path, OLD) | {"data": data}), encoding="utf-8")
    (note,) = TunedConfig(tmp_path, "any", NAME).notes(FIXED)
    assert "undone: data" in note
    assert run(tmp_path, OLD) == OLD


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_users_formatting_stays_if_the_trainer_can_read_it(tmp_path, encoding):
    text = json.dumps(run(tmp_path, OLD) | {"名字": 1}, ensure_ascii=False, indent="\t")
    (tmp_path / NAME).write_bytes(text.encode(encoding))
    run(tmp_path, OLD)
    written = (tmp_path / NAME).read_bytes().decode()
    assert json.loads(written) == json.loads(text)
    assert (written == text) == (encoding == "utf-8")


def test_another_targets_config_is_not_called_damaged(tmp_path):
    run(tmp_path, OLD)
    State(tmp_path, "any", read_only=False).table("files").update({NAME: True})
    with pytest.raises(OutputError, match="Choose another folder"):
        TunedConfig(tmp_path, "other", NAME, ["audio"])


def test_an_emptied_file_starts_again(tmp_path):
    run(tmp_path, OLD)
    (tmp_path / NAME).write_bytes(b"")
    assert run(tmp_path, OLD) == OLD
