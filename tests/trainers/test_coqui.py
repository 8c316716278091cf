"""Coqui's own tokenizer and trainer, on sets in several languages.

Phonemes need the espeak-ng program and coqui-tts's `ja` extra. Mandarin's are left out, since Coqui downloads
a model for them.
"""

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import voxprep
from tests.sets import record, write_list

PYTHON = Path(os.environ.get("VOXPREP_TRAINERS_PYTHON", sys.executable))
VARIABLES = os.environ | {"PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": ""}
TINY_VITS = {
    "hidden_channels": 16,
    "hidden_channels_ffn_text_encoder": 16,
    "num_layers_text_encoder": 1,
    "num_layers_posterior_encoder": 1,
    "num_layers_flow": 1,
    "upsample_initial_channel_decoder": 32,
    "periods_multi_period_discriminator": [],
}
TINY_LAYERS = {"hidden_channels_ffn": 16, "num_heads": 1, "num_layers": 1, "dropout_p": 0.1}
TINY_FAST_SPEECH = {"hidden_channels": 16, "encoder_params": TINY_LAYERS, "decoder_params": TINY_LAYERS}
# A text, its characters as Coqui should see them, and a part of its phonemes.
SAID = {
    "de": ("Grüße für 21 Bücher!", "grüße für einundzwanzig bücher!", "bˈyːçɜ"),
    "es": ("¿Son 45 niños?", "¿son cuarenta y cinco niños?", "θˈinko"),
    "fr": ("Un bon vin & l'art.", "un bon vin et l'art.", "vˈɛ̃"),
    "pt-BR": ("São 16 dias.", "são dezesseis dias.", "dʒ"),
    "tr": ("Işık İzmir'de.", "ışık i̇zmir'de.", "ʃ"),
    "ru": ("Это 5 домов.", "это пять домов.", "pʲ"),
    "ar": ("مرحبا، كيف حالك؟", "مرحبا، كيف حالك؟", "ħ"),
    "hi": ("आज मौसम अच्छा है।", "आज मौसम अच्छा है।", "aː"),
    "en": ("Dr. Lee has 3.", "doctor lee has three.", "θɹˈiː"),
    "zh": ("他买了2个U盘。", "他买了两个U盘。", None),
    "ja": ("りんごを2個ください。", "りんごを二個ください。", "kudasai"),
    "ko": ("사과 2개", "사과 두개", "dˈu"),
}


@pytest.fixture(scope="module", autouse=True)
def coqui():
    if not os.environ.get("VOXPREP_TRAINERS"):
        pytest.skip("VOXPREP_TRAINERS is not set")
    if subprocess.run([PYTHON, "-c", "import TTS"], capture_output=True).returncode:
        pytest.skip("coqui-tts is not installed")


def run(command, **options):
    done = subprocess.run(command, env=VARIABLES, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, (done.stdout + done.stderr)[-4000:]
    return done.stderr + done.stdout


@pytest.mark.parametrize("phonemes", [False, True])
def test_coqui_reads_each_language_as_its_own_and_drops_nothing(tmp_path, phonemes):
    said = {language: case for language, case in SAID.items() if case[2] or not phonemes}
    for language, (text, *_) in said.items():
        listed = write_list(tmp_path / "in.list", [f"{record(tmp_path / 'a.wav')}|s|{language}|{text}"])
        voxprep.prepare("coqui", listed, tmp_path / language, phonemes=phonemes, workers=1)
    printed = run([PYTHON, Path(__file__).with_name("coqui_tokens.py"), *(tmp_path / name for name in said)])
    for (_, characters, sounds), (tokens, dropped) in zip(
        said.values(), json.loads(printed.splitlines()[-1]), strict=True
    ):
        assert not dropped and (sounds in tokens if phonemes else tokens == characters), tokens


@pytest.mark.parametrize("options", [{}, {"phonemes": True}, {"durations": True}], ids=str)
def test_the_printed_command_trains(tmp_path, options):
    """Two speakers, and a clip that is shorter than VITS's segment."""
    said = [
        ("ann", 0.25, "Ja."),
        ("ann", 1.5, "Es sind 12."),
        ("bob", 1, "Grüß Gott!"),
        ("bob", 1.2, "Schön."),
    ] * 2
    lines = [
        f"{record(tmp_path / f'in/{n}.wav', seconds, seed=n)}|{speaker}|de|{text}"
        for n, (speaker, seconds, text) in enumerate(said)
    ]
    out = tmp_path / "Al's 训练 & more"
    report = voxprep.prepare("coqui", write_list(tmp_path / "in/my.list", lines), out, workers=1, **options)
    assert report.kept == len(said)
    config = json.loads((out / "config.json").read_bytes())
    config["model_args"] |= TINY_FAST_SPEECH if "durations" in options else TINY_VITS
    (out / "config.json").write_text(json.dumps(config | {"epochs": 1, "print_step": 1, "save_step": 4}))

    (command,) = report.next
    printed = run(command, shell=True, cwd=tmp_path)
    losses = [float(loss) for loss in re.findall(r"\| > loss(?:_1)?: (\S+)", printed)]
    assert len(losses) >= 7 and all(map(math.isfinite, losses)), printed[-4000:]
    assert "not found in the vocabulary" not in printed
    assert list(out.glob("runs/*/best_model.pth")) and list(out.glob("runs/*/checkpoint_4.pth"))
