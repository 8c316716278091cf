"""Runs the printed commands in each trainer's own environment, on the CPU, with small random models.

Only the models' sizes and the length of training differ from a user's run. A checkout's environment is its
`.venv`, if it has one. RVC-legacy is RVC's branch 20240604.
"""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import voxprep
from tests import tiny_models
from tests.sets import record, write_list

pytestmark = pytest.mark.skipif(not os.environ.get("VOXPREP_TRAINERS"), reason="VOXPREP_TRAINERS is not set")

TEXTS = ["zh|你好。", "en|Hello there.", "zh|明天见。"]
SMALL = {"hidden_channels": 16, "inter_channels": 16, "filter_channels": 16, "n_layers": 2}
SMALL |= {"upsample_initial_channel": 32}
MODELS = {
    "Applio": "rvc/lib/algorithm/discriminators.py",
    "RVC": "infer/module/models.py",
    "RVC-legacy": "infer/lib/infer_pack/models.py",
}


class Install:
    """A copy of a checkout that has never been started, at a path that needs quoting."""

    def __init__(self, name, folder):
        checkout = Path(os.environ["VOXPREP_TRAINERS"], name)
        if not checkout.is_dir():
            pytest.skip(f"there is no {checkout}")
        self.path = folder / f"Al's 训练 & {name}"
        shutil.copytree(checkout, self.path, ignore=shutil.ignore_patterns(".git", ".venv"))
        python = Path(os.environ.get("VOXPREP_TRAINERS_PYTHON", sys.executable))
        programs = [checkout / ".venv/bin", checkout / ".venv/Scripts", python.parent, os.environ["PATH"]]
        self.variables = os.environ | {"PATH": os.pathsep.join(map(str, programs)), "PYTHONPATH": ""}

    def run(self, *lines):
        """Run each line in a new shell that starts elsewhere, and return all that they printed."""
        printed = ""
        for line in lines:
            run = subprocess.run(
                line, shell=True, cwd=self.path.parent, env=self.variables, capture_output=True, text=True
            )
            printed += run.stdout + run.stderr
            assert run.returncode == 0 and "Traceback" not in printed, printed[-4000:]
        return printed

    def stand_in(self, job, *arguments):
        """Have the trainer's own classes make random checkpoints, or read what training logged."""
        words = ["python", Path(__file__).with_name("stand_ins.py"), job, self.path, *arguments]
        return self.run(" ".join(f'"{word}"' for word in words))

    def shrink(self, name, old, new):
        source = (self.path / name).read_text("utf-8")
        shrunk, count = re.subn(old, new, source)
        assert count, f"{name} has no {old}"
        (self.path / name).write_text(shrunk, "utf-8")

    def shrink_discriminator(self, name):
        """Its layers are 1,024 wide whatever the config says."""

        def narrowed(classes):
            return re.sub(r"groups=\d+", "groups=1", re.sub(r"\b(64|128|256|512|1024)\b", "16", classes[0]))

        self.shrink(name, r"(?s)class Discriminator[SP]\(.*?(?=\nclass |\Z)", narrowed)

    def assert_finite_losses(self, folder, tag):
        losses = json.loads(self.stand_in("losses", folder, tag).splitlines()[0])
        assert losses and all(map(math.isfinite, losses)), losses


def tune(path, **sections):
    config = json.loads(path.read_bytes()) if path.suffix == ".json" else yaml.safe_load(path.read_bytes())
    for section, settings in sections.items():
        config[section] |= settings
    path.write_text(json.dumps(config) if path.suffix == ".json" else yaml.safe_dump(config))


@pytest.fixture
def listed(tmp_path):
    clips = [record(tmp_path / f"in/句{n}.wav", 1 + n / 10, 44100, seed=n) for n in range(len(TEXTS))]
    return write_list(tmp_path / "in/my.list", [f"{c}|mei|{t}" for c, t in zip(clips, TEXTS, strict=True)])


@pytest.mark.parametrize("version", ["v1", "v2", "v2Pro", "v2ProPlus", "v3", "v4"])
def test_both_stages_of_gpt_sovits_train(tmp_path, listed, models, version):
    install, options = Install("GPT-SoVITS", tmp_path), {"version": version, "model": models}
    if "Pro" in version:
        options["model"] = models | {"speaker": install.path / "sv.ckpt"}
        install.stand_in("speaker", "sv.ckpt")
    out = install.path / "logs/小 美" if version != "v2" else tmp_path / "elsewhere"
    report = voxprep.prepare("gpt-sovits", listed, out, trainer=install.path, **options)

    # The settings that voxprep holds for a user who names no install are the install's.
    voxprep.prepare("gpt-sovits", listed, tmp_path / "stock", **options)
    for name in ("train_sovits.json", "train_gpt.yaml"):
        read = json.loads if name.endswith(".json") else yaml.safe_load
        theirs, ours = (read((folder / name).read_bytes()) for folder in (out, tmp_path / "stock"))
        assert ours["model"] == theirs["model"] and ours["train"].keys() == theirs["train"].keys()

    install.shrink_discriminator("GPT_SoVITS/module/models.py")
    install.shrink("GPT_SoVITS/module/models.py", "dim=1024, depth=22, heads=16", "dim=64, depth=1, heads=1")
    small = {"filter_channels": 16, "n_layers": 2, "upsample_initial_channel": 32}
    tune(out / "train_sovits.json", model=small, train={"epochs": 1, "log_interval": 1, "segment_size": 2560})
    small = {"embedding_dim": 32, "hidden_dim": 32, "head": 2, "n_layer": 1}
    tune(out / "train_gpt.yaml", model=small, train={"epochs": 1, "save_every_n_epoch": 1})
    # The loader repeats a small set up to 100 items, and a dozen steps will do.
    install.shrink("GPT_SoVITS/module/data_utils.py", "min_num = 100", "min_num = 12")
    install.stand_in("gpt_sovits", out)

    printed = install.run(*report.next)
    assert "loaded pretrained" in printed and "<All keys matched successfully>" in printed
    install.assert_finite_losses(out, "loss/g/total")
    install.assert_finite_losses(out / f"logs_s1_{version}", "total_loss_step")
    assert sorted(path.suffix for path in (out / "weights").iterdir()) == [".ckpt", ".pth"]


@pytest.mark.parametrize(
    ("checkout", "inside", "options"),
    [
        ("Applio", True, {}),
        ("Applio", False, {"sample_rate": 24000}),
        ("RVC", True, {}),
        ("RVC", False, {"sample_rate": 48000, "pitch": "none"}),
        ("RVC-legacy", True, {"version": "v1", "sample_rate": 32000}),
    ],
)
def test_rvc_and_applio_train_and_save_a_voice(tmp_path, listed, models, checkout, inside, options):
    install = Install(checkout, tmp_path)
    out = (install.path / "logs" if inside else tmp_path) / "小 美"
    speech = models["speech"]
    if options.get("version") == "v1":
        speech = tiny_models.speech_model(tmp_path / "speech", layers=9, projection=256)
    options = {"pitch": "swiftf0", "model": {"speech": speech}, "trainer": install.path} | options
    voxprep.prepare("rvc", listed, out, **options)
    tune(out / "config.json", model=SMALL, train={"log_interval": 1, "fp16_run": False})
    install.shrink_discriminator(MODELS[checkout])
    install.stand_in("applio" if checkout == "Applio" else "rvc", out)

    *setting_up, training = voxprep.update(out).next
    brief, count = re.subn(r"(-te|--total-epoch) 200", r"\1 1", training.replace(" 40 200 ", " 40 1 "))
    assert count or brief != training
    printed = install.run(*setting_up, brief)
    assert "pretrained" in printed
    install.assert_finite_losses(out, "loss/g/total")
    assert list(out.glob("*_1e_*.pth") if checkout == "Applio" else install.path.glob("assets/weights/*.pth"))


def test_bert_vits2_trains_once_its_calls_of_cuda_are_taken_out(tmp_path, listed, models):
    install = Install("Bert-VITS2", tmp_path)
    out = install.path / "data/小 美"
    report = voxprep.prepare("bert-vits2", listed, out, trainer=install.path, model={"bert": models["bert"]})
    slm = {"model": "slm/small", "sr": 16000, "hidden": 32, "nlayers": 2, "initial_channel": 4}
    train = {"epochs": 1, "log_interval": 1, "segment_size": 8192}
    tune(out / "configs/config.json", model=SMALL | {"slm": slm, "n_layers": 3}, train=train)
    install.shrink_discriminator("models.py")
    install.shrink("train_ms.py", r"\.cuda\([^()]*\)|\.to\(local_rank\)|device_ids=\[local_rank\],", "")
    install.shrink("train_ms.py", r"torch\.cuda\.set_device\(local_rank\)", "")
    install.shrink("train_ms.py", '"nccl"', '"gloo"')
    install.stand_in("bert_vits2", slm["model"])

    install.run(*report.next)
    install.assert_finite_losses(out / "models", "loss/g/total")
    assert (out / "models/G_0.pth").is_file()
    assert yaml.safe_load((install.path / "config.yml").read_bytes())["dataset_path"] == "data/小 美"
