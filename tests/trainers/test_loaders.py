import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import voxprep
from tests.sets import record, write_list

TEXTS = [
    "今天天气很好。",
    "你好，世界！",
    "我们一起去吧？",
    "他买了3个苹果。",
    "明天再说吧。",
    "这本书不错。",
]
PYTHON = os.environ.get("VOXPREP_TRAINERS_PYTHON", sys.executable)

pytestmark = pytest.mark.skipif(not os.environ.get("VOXPREP_TRAINERS"), reason="VOXPREP_TRAINERS is not set")


@pytest.mark.parametrize(
    ("trainer", "checkout", "target", "options", "wavs"),
    [
        ("gpt_sovits", "GPT-SoVITS", "gpt-sovits", {"version": "v2"}, "5-wav32k"),
        ("rvc", "RVC", "rvc", {"pitch": "swiftf0"}, "0_gt_wavs"),
        ("applio", "Applio", "rvc", {"pitch": "swiftf0", "layout": "applio"}, "sliced_audios"),
        ("bert_vits2", "Bert-VITS2", "bert-vits2", {}, "wavs"),
        ("coqui", "", "coqui", {}, "wavs"),
    ],
)
def test_the_trainer_draws_every_kept_clip(tmp_path, models, trainer, checkout, target, options, wavs):
    folder = Path(os.environ["VOXPREP_TRAINERS"], checkout)
    if not folder.is_dir():
        pytest.skip(f"there is no {folder}")
    if not checkout and subprocess.run([PYTHON, "-c", "import TTS"], capture_output=True).returncode:
        pytest.skip("coqui-tts is not installed")
    lines = [
        f"{record(tmp_path / f'in/句{n}.wav', 1.5 + n / 4, 44100, seed=n)}|mei|zh|{text}"
        for n, text in enumerate(TEXTS)
    ]
    out, roles = tmp_path / "out", voxprep.settings_class(target).roles
    chosen = {role: where for role, where in models.items() if role in roles}
    report = voxprep.prepare(target, write_list(tmp_path / "in/my.list", lines), out, model=chosen, **options)
    assert report.kept >= len(TEXTS)

    command = [PYTHON, "-B", Path(__file__).with_name("load.py"), trainer, out]
    run = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert run.returncode == 0, run.stderr
    names = json.loads(run.stdout.splitlines()[-1])
    assert names == sorted(path.name for path in (out / wavs).glob("*.wav"))
    assert len(names) == report.kept
