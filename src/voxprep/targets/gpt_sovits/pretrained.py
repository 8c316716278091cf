"""The models that GPT-SoVITS uses, and how other ones fall short."""

from __future__ import annotations

from pathlib import Path

from voxprep.models.locate import AUDIO_MODEL, TEXT_MODEL, ModelFiles, ModelLayout, ModelSpec
from voxprep.targets.g2pw import as_model, g2pw_files
from voxprep.text.resources import G2pwFiles


def _spec(role: str, path: str, layout: ModelLayout | None = None) -> ModelSpec:
    return ModelSpec(role, f"lj1995/GPT-SoVITS/{path}", (f"GPT_SoVITS/pretrained_models/{path}",), layout)


SPEECH = _spec("speech", "chinese-hubert-base", AUDIO_MODEL)
BERT = _spec("bert", "chinese-roberta-wwm-ext-large", TEXT_MODEL)
SPEAKER = _spec("speaker", "sv/pretrained_eres2netv2w24s4ep4.ckpt")
CODEBOOKS = {
    "v1": _spec("codebook", "s2G488k.pth"),
    "v2": _spec("codebook", "gsv-v2final-pretrained/s2G2333k.pth"),
    "v2Pro": _spec("codebook", "v2Pro/s2Gv2Pro.pth"),
    "v2ProPlus": _spec("codebook", "v2Pro/s2Gv2ProPlus.pth"),
    "v3": _spec("codebook", "s2Gv3.pth"),
    "v4": _spec("codebook", "gsv-v4-pretrained/s2Gv4.pth"),
}
_GPT = {
    "v1": "s1bert25hz-2kh-longer-epoch=68e-step=50232.ckpt",
    "v2": "gsv-v2final-pretrained/s1bert25hz-5kh-longer-epoch=12-step=369668.ckpt",
}


def gpt_path(version: str) -> str:
    """Give the place of the version's GPT checkpoint in an install."""
    return f"GPT_SoVITS/pretrained_models/{_GPT.get(version, 's1v3.ckpt')}"


def speech_warning(model: ModelFiles) -> str | None:
    config = model.config()
    if (config.get("model_type"), config.get("hidden_size", 768)) == ("hubert", 768):
        return None
    return (
        f"The speech model {model.origin} is not GPT-SoVITS's chinese-hubert-base, so its features do not "
        "suit the pretrained checkpoints. They serve for training from scratch."
    )


def bert_warning(model: ModelFiles) -> str | None:
    width = model.config().get("hidden_size", 768)
    if width == 1024:
        return None
    return (
        f"The BERT model {model.origin} is {width} wide. GPT-SoVITS's GPT trainer and its pretrained "
        "checkpoints need 1024, and fail on these features."
    )


def g2pw(trainer: Path | None) -> ModelFiles | None:
    """The install's polyphone model, if it has one."""
    files = find_g2pw(trainer) if trainer else None
    return as_model(files) if files else None


def find_g2pw(install: Path) -> G2pwFiles | None:
    """The model's files, or None if the install has not downloaded it. A part of them is an error."""
    folder = install / "GPT_SoVITS" / "text" / "G2PWModel"
    if not folder.is_dir() or not any(folder.iterdir()):
        return None
    bert = install / "GPT_SoVITS" / "pretrained_models" / "chinese-roberta-wwm-ext-large"
    return g2pw_files(folder, bert, folder)
