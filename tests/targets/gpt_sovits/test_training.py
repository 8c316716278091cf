"""The two training configs. tests/trainers runs the trainer on them."""

import json

import yaml

from tests.sets import cli, record, write_list
from tests.targets.gpt_sovits.folders import model_options, prepare, small_corpus


def configs(out):
    """Read them as the trainer does, on a system whose encoding is not UTF-8."""
    sovits, gpt = ((out / name).read_text("ascii") for name in ("train_sovits.json", "train_gpt.yaml"))
    return json.loads(sovits), yaml.full_load(gpt)


def test_the_summary_ends_with_both_stages_and_says_what_the_set_lacks(tmp_path, models):
    out = tmp_path / "声 音"
    result = cli("prepare", "gpt-sovits", small_corpus(tmp_path / "in"), out, *model_options(models))
    *before, first, second = result.stdout.splitlines()
    assert "s2_train.py" in first and f"{out.as_posix()}/train_sovits.json" in first
    assert "s1_train.py" in second and f"{out.as_posix()}/train_gpt.yaml" in second
    assert "That is too little: the trainer's makers advise at least 1.0 min." in before
    lacking = next(line for line in before if line.startswith("Sounds of en")).split()
    assert "ZH" in lacking and "OW" not in lacking  # "The boat left at noon."
    sovits, gpt = configs(out)
    assert sovits["data"]["exp_dir"] == out.as_posix() and gpt["train"]["exp_name"] == "声 音"
    assert gpt["optimizer"]["lr_init"] == 1e-5
    assert (out / "logs_s2_v2Pro").is_dir() and (out / "weights").is_dir()


def test_the_schedule_follows_the_set_and_the_users_changes_last(tmp_path, models):
    lines = [f"{record(tmp_path / f'in/{n}.wav', 0.8, seed=n)}|s|en|Hello." for n in range(17)]
    install = tmp_path / "GPT-SoVITS"
    (install / "GPT_weights_v3").mkdir(parents=True)
    out, listed = install / "logs/mei", tmp_path / "in/a.list"
    prepare(write_list(listed, lines[:2]), out, models, trainer=install, version="v2")
    sovits, gpt = configs(out)
    assert (sovits["train"]["batch_size"], gpt["train"]["batch_size"]) == (1, 1)
    gpt["train"]["epochs"], gpt["train_phoneme_path"] = 3, "other.txt"
    (out / "train_gpt.yaml").write_text(yaml.dump(gpt))

    report = prepare(write_list(listed, lines), out, models, version="v3")
    sovits, gpt = configs(out)
    assert (gpt["train"]["batch_size"], gpt["train"]["epochs"]) == (2, 3)
    assert gpt["train_phoneme_path"] == "logs/mei/2-name2text.txt"
    assert gpt["train"]["half_weights_save_dir"] == "GPT_weights_v3"
    assert sovits["model"]["version"] == "v3" and "s2_train_v3_lora.py" in report.next[0]


def test_fitted_tokens_train_the_gpt_stage_alone_and_from_scratch(tmp_path, models):
    listed = small_corpus(tmp_path / "in")
    fitted = prepare(listed, tmp_path / "a", models | {"codebook": "fit"}, version="v2")
    shared = prepare(listed, tmp_path / "b", models | {"codebook": fitted.models["codebook"]}, version="v2")
    for report, out in [(fitted, "a"), (shared, "b")]:
        assert len(report.next) == 1 and "s1_train.py" in report.next[0]
        assert not configs(tmp_path / out)[1]["pretrained_s1"]
