"""The trainers that make their own features: their loaders and their printed commands, on seeded sets."""

import json
import math
import os
import re
import shutil
from pathlib import Path

import pytest
import yaml

import voxprep
from tests.targets.wav_list.support import SEEDS, SKIPPED, Seed, seed, skipped
from tests.trainers.test_training import Install
from voxprep.errors import ClipError
from voxprep.targets.xtts.text import Tokeniser

pytestmark = pytest.mark.skipif(not os.environ.get("VOXPREP_TRAINERS"), reason="VOXPREP_TRAINERS is not set")

FEW = {name: SEEDS[name] for name in ("plain", "quote", "take.2.wav", "句 1", "second")}
XTTS_VOCABULARY = "tests/inputs/xtts_vocab.json"


def script(install, name, *arguments):
    return install.run(
        " ".join(f'"{word}"' for word in ["python", Path(__file__).with_name(name), *arguments])
    )


def load(install, job, *arguments):
    printed = script(install, "load_wav_lists.py", job, install.path, *arguments)
    return json.loads(re.search("(?m)^clips (.*)", printed)[1])


def prepare(target, install, seeds=SEEDS, out="Al's 声音 [1]", **options):
    out = install.path.parent / out
    report = voxprep.prepare(target, seed(install.path.parent / "in", seeds), out, **options)
    return report, out


def assert_drawn(clips, seeds, left_out, rename=lambda name: name):
    """Every other seed came once, with its text and, to a frame, its length."""
    wanted = {f"{rename(name)}.wav": one for name, one in seeds.items() if name not in left_out}
    assert sorted(name for name, _, _ in clips) == sorted(wanted)
    for name, text, seconds in clips:
        assert (text, seconds) == (wanted[name].text, pytest.approx(wanted[name].seconds, abs=0.04))


def assert_finite(printed, pattern):
    losses = [float(loss) for loss in re.findall(pattern + r"([-+.\de]+|nan|inf)", printed)]
    assert len(losses) >= 2 and all(map(math.isfinite, losses)), printed[-2000:]


def tune(path, **changes):
    """Change a config as its user might."""
    config = yaml.safe_load(path.read_bytes()) if path.suffix == ".yaml" else json.loads(path.read_bytes())
    for name, value in changes.items():
        config[name] = config[name] | value if isinstance(value, dict) else value
    path.write_text(yaml.safe_dump(config) if path.suffix == ".yaml" else json.dumps(config))


def own_package(install, name):
    """Put a copy of the installed package first on the path, so that its model can be made small."""
    find = f"import importlib.util as u; print(u.find_spec('{name}').submodule_search_locations[0])"
    source = install.run(f'python -c "{find}"').strip()
    shutil.copytree(source, install.path / "src" / name, dirs_exist_ok=True)
    install.variables["PYTHONPATH"] = str(install.path / "src")


def test_f5_tts_draws_every_kept_clip_with_the_tokens_that_it_speaks_from(tmp_path):
    install = Install("F5-TTS", tmp_path)
    seeds = SEEDS | {
        "mandarin": Seed(4.0, "你好，我一个人去银行。不要，用iPhone 15拍“照片”了3.5次。", language="zh"),
        "japanese": Seed(3.0, "これは、ペンです。", language="ja"),
        "russian": Seed(3.0, "Привет, мир: 'ok' (really) — да!", language="ru"),
    }
    report, _ = prepare("f5-tts", install, seeds, trainer=install.path, spell_numbers=False)
    assert skipped(report) == SKIPPED["f5-tts"]
    (texts := tmp_path / "texts.json").write_text(json.dumps({f"{n}.wav": s.text for n, s in seeds.items()}))
    own_package(install, "f5_tts")
    install.run(report.next[0])
    name, frames = re.search(r'--dataset_name=(.*?)" .*_per_gpu (\d+)', report.next[-1]).groups()
    assert_drawn(load(install, "f5_tts", name, frames, texts), seeds, SKIPPED["f5-tts"])


def test_f5_tts_trains(tmp_path):
    install = Install("F5-TTS", tmp_path)
    own_package(install, "f5_tts")
    for old, new in {
        "dim=1024": 32,
        "depth=22": 1,
        "heads=16": 2,
        "ff_mult=2": 4,
        "text_dim=512": 16,
    }.items():
        install.shrink("src/f5_tts/train/finetune_cli.py", rf"\b{old}", f"{old.partition('=')[0]}={new}")
    install.shrink("src/f5_tts/train/finetune_cli.py", "conv_layers=4", "conv_layers=1")
    script(install, "tiny_bases.py", "f5_tts", base := tmp_path / "base.safetensors")
    report, _ = prepare("f5-tts", install, FEW, trainer=install.path, model={"base": base})
    assert_finite(install.run(*report.next), "loss=")
    every = int(re.search(r"--save_per_updates (\d+)", report.next[-1])[1])
    saved = {path.name for path in install.path.glob("ckpts/*/model_*.pt")}
    assert saved == {"model_last.pt", *(f"model_{n * every}.pt" for n in range(1, 6))}


@pytest.mark.parametrize("speakers", [1, 2])
def test_piper_draws_every_kept_clip_and_sees_a_late_correction(tmp_path, speakers):
    install = Install("piper1-gpl", tmp_path)
    seeds = (
        {name: one._replace(speaker="Ann") for name, one in SEEDS.items()} if speakers == 1 else dict(SEEDS)
    )
    for ending in ("noise.", "hiss."):
        seeds["clean"] = seeds["clean"]._replace(text=SEEDS["clean"].text.replace("noise.", ending))
        report, out = prepare("piper", install, seeds)
        assert skipped(report) == SKIPPED["piper"]
        assert_drawn(load(install, "piper", out), seeds, SKIPPED["piper"])


@pytest.mark.parametrize(
    "spoken", ["ja|今日は晴れです。", "fr|Il a 3 chats.", "pt-BR|Bom dia.", "yue|我哋食飯。"]
)
def test_piper_pronounces_other_languages(tmp_path, spoken):
    install = Install("piper1-gpl", tmp_path)
    language, text = spoken.split("|")
    _, out = prepare("piper", install, seeds := {"a": Seed(2.0, text, language=language)})
    assert_drawn(load(install, "piper", out), seeds, ())


def test_piper_trains(tmp_path):
    install = Install("piper1-gpl", tmp_path)
    script(install, "tiny_bases.py", "piper", base := tmp_path / "base.ckpt")
    report, out = prepare("piper", install, FEW, model={"base": base})
    small = {
        "hidden_channels": 16,
        "inter_channels": 16,
        "filter_channels": 16,
        "upsample_initial_channel": 32,
    }
    (saving,) = yaml.safe_load((out / "train.yaml").read_bytes())["trainer"]["callbacks"]
    saving["init_args"]["every_n_epochs"] = 1
    tune(out / "train.yaml", model=small, trainer={"max_epochs": 1, "callbacks": [saving]})
    assert re.search(r"Copied [1-9]\d+ parameters", install.run(*report.next))
    install.assert_finite_losses(out / "lightning_logs", "loss_g")
    assert list(out.glob("lightning_logs/*/checkpoints/epoch=0*.ckpt"))
    assert not voxprep.check("piper", out).problems


def test_xtts_draws_every_kept_clip(tmp_path):
    install = Install("coqui-ai-TTS", tmp_path)
    report, out = prepare(
        "xtts", install, out="Al's 声音", model={"vocabulary": install.path / XTTS_VOCABULARY}
    )
    assert skipped(report) == SKIPPED["xtts"]
    assert_drawn(load(install, "xtts", out, XTTS_VOCABULARY), SEEDS, SKIPPED["xtts"])


def test_the_texts_that_xtts_refuses_are_foreseen(tmp_path):
    install = Install("coqui-ai-TTS", tmp_path)
    starts = {"en": "Hello", "de": "Grüß", "cs": "Čau", "fr": "Été", "es": "Sí", "it": "Sì", "pt": "Não"}
    starts |= {
        "nl": "Hoi",
        "pl": "Cześć",
        "ru": "Да",
        "tr": "İyi",
        "ar": "نعم",
        "zh-cn": "你好",
        "ja": "今日は",
    }
    ends = [
        "5",
        "1990",
        "3.5",
        "3,5",
        "1.000",
        "2000000",
        "5.",
        "$5",
        "5%",
        "a&b",
        "€",
        "*",
        "[a]",
        "“a”",
        "…",
    ]
    texts = [(code, f"{start} {end}") for code, start in starts.items() for end in ends]
    texts += [(code, " ".join([start] * 250)) for code, start in starts.items()]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    ours, wrong = Tokeniser(install.path / XTTS_VOCABULARY), []
    counts = load(install, "xtts_tokens", tmp_path / "texts.json", XTTS_VOCABULARY)
    for (code, text), count in zip(texts, counts, strict=True):
        try:
            ours.vet(text, code)
            is_kept = True
        except ClipError:
            is_kept = False
        wrong += [(code, text[:40], count)] * (is_kept != bool(count and count <= 200))
    assert not wrong


def test_xtts_trains(tmp_path):
    install = Install("coqui-ai-TTS", tmp_path)
    own_package(install, "TTS")
    small = "GPTArgs(gpt_layers=1, gpt_n_model_channels=32, gpt_n_heads=2, decoder_input_dim=32,"
    install.shrink("src/TTS/demos/xtts_ft_demo/utils/gpt_train.py", r"GPTArgs\(", small)
    install.variables["TRAINER_TELEMETRY"] = "0"
    report, out = prepare(
        "xtts", install, FEW, "Al's 声音", model={"vocabulary": install.path / XTTS_VOCABULARY}
    )
    (base := out / "run/training/XTTS_v2.0_original_model_files").mkdir(parents=True)
    shutil.copy(install.path / XTTS_VOCABULARY, base / "vocab.json")
    script(install, "tiny_bases.py", "xtts", base)
    tune(out / "train.json", num_epochs=1)
    assert_finite(install.run(*report.next), r"loss\w*:(?:\x1b\[\d+m)? ")
    assert list(out.glob("run/training/GPT*/best_model.pth"))


def test_qwen3_tts_batches_every_kept_clip(tmp_path):
    install = Install("Qwen3-TTS", tmp_path)
    report, out = prepare("qwen3-tts", install, reference=seed(tmp_path / "own", FEW).with_name("quote.wav"))
    assert skipped(report) == SKIPPED["qwen3-tts"]
    assert_drawn(load(install, "qwen3_tts", out), SEEDS, SKIPPED["qwen3-tts"])


def test_qwen3_tts_trains(tmp_path):
    """Its scripts ask for CUDA and FlashAttention, and are changed to do without."""
    install = Install("Qwen3-TTS", tmp_path)
    install.shrink("finetuning/prepare_data.py", "cuda:0", "cpu")
    install.shrink("finetuning/sft_12hz.py", "flash_attention_2", "sdpa")
    script(install, "tiny_bases.py", "qwen3_tts", base := install.path / "base")
    report, out = prepare("qwen3-tts", install, FEW, trainer=install.path, model={"base": base})
    assert_finite(install.run(*report.next), "Loss: ")
    assert (out / "checkpoints/checkpoint-epoch-9/model.safetensors").exists()
    assert not voxprep.check("qwen3-tts", out).problems


def test_voxcpm_draws_every_kept_clip_and_trains(tmp_path):
    install = Install("VoxCPM", tmp_path)
    install.variables["HF_HOME"] = str(tmp_path / "hf")
    script(install, "tiny_bases.py", "voxcpm", base := tmp_path / "base")
    report, out = prepare("voxcpm", install, trainer=install.path, model={"base": base})
    assert skipped(report) == SKIPPED["voxcpm"]
    assert_drawn(load(install, "voxcpm", out), SEEDS, SKIPPED["voxcpm"])
    tune(out / "train.yaml", num_iters=3, log_interval=1)
    assert_finite(install.run(*report.next), "loss/diff: ")
    assert list(out.glob("checkpoints/*/latest/lora_weights.*"))


def test_omnivoice_draws_every_kept_clip_and_trains(tmp_path):
    install = Install("OmniVoice", tmp_path)
    script(install, "tiny_bases.py", "omnivoice", base := tmp_path / "base")
    report, out = prepare("omnivoice", install, out="Al's声音", model={"base": base})
    assert skipped(report) == SKIPPED["omnivoice"]
    tune(out / "train.json", steps=4, save_steps=4, logging_steps=1)
    assert_finite(install.run(*report.next), "loss[:=] ?")
    assert_drawn(load(install, "omnivoice", out), SEEDS, SKIPPED["omnivoice"], lambda n: n.replace(".", "_"))
    assert list(out.glob("checkpoints/*/model.safetensors"))


@pytest.mark.parametrize("in_place", [True, False])
def test_style_bert_vits2_preprocesses_and_draws_every_kept_clip(tmp_path, in_place):
    """Zeros take the place of its two models' features. Its training needs CUDA."""
    install = Install("Style-Bert-VITS2", tmp_path)
    install.variables["GRADIO_ANALYTICS_ENABLED"] = "False"
    lengths = {"shortest": 16874, "a.wav.b": 66150, "longest": 512489, "under": 16873, "over": 512490}
    seeds = {name: Seed(n / 44100, "今日は,晴れです.", 44100, language="ja") for name, n in lengths.items()}
    seeds |= {
        name: seeds["a.wav.b"]._replace(text=f"{name}さんです") for name in ("髙橋", "Café", "山田", "佐藤")
    }
    seeds |= {} if in_place else {"mandarin": Seed(2.0, "你好,世界.", speaker="Bob", language="zh")}
    left_out = {"under": "too-short", "over": "too-long", "髙橋": "unpronounceable", "Café": "unknown-symbol"}
    place = install.path / "Data/声 1" if in_place else "声 1"
    report, _ = prepare(
        "style-bert-vits2", install, seeds, place, **{} if in_place else {"trainer": install.path}
    )
    assert skipped(report) == left_out and ("jp_extra" in report.next[-1]) == in_place
    (install.path / ("pretrained_jp_extra" if in_place else "pretrained")).mkdir(exist_ok=True)
    install.shrink("bert_gen.py", r"= extract_bert_feature\(.*", "= torch.zeros(1024, len(phone))")
    install.shrink("style_gen.py", r"(?m)^(from pyannote|model =|inference[ .]).*", "")
    install.shrink("style_gen.py", r"return inference\(.*", "return np.zeros(256, 'f')")
    install.run(*report.next[:-1])
    (out,) = install.path.glob("Data/声*")
    assert_drawn(load(install, "style_bert_vits2", out), seeds, left_out, lambda n: n.replace(".wav", "_wav"))
    assert not voxprep.check("style-bert-vits2", out).problems


@pytest.mark.parametrize("checkout", ["datasets", "VoxCPM"], ids=["current", "version-3"])
def test_the_datasets_library_decodes_every_kept_clip_and_sees_a_change(tmp_path, checkout):
    install = Install(checkout, tmp_path)
    install.variables["HF_HOME"] = str(tmp_path / "hf")
    for text in ("Hello there.", "Hello again."):
        seeds = SEEDS | {"plain": SEEDS["plain"]._replace(text=text)}
        report, out = prepare("huggingface", install, seeds, "Al's 声音", shard_megabytes=1)
        assert skipped(report) == SKIPPED["huggingface"] and len(list(out.glob("data/*"))) > 1
        assert_drawn(load(install, "huggingface", out), seeds, SKIPPED["huggingface"])
