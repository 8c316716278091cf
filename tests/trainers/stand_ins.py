"""Runs in a trainer's Python: saves random checkpoints where its pretrained ones lie, or reads its logs.

python stand_ins.py JOB INSTALL ARGUMENT...
"""

import json
import os
import sys
from importlib import import_module
from pathlib import Path


def save(path, content):
    import torch

    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save(content, path)


def speaker(path):
    sys.path.append("GPT_SoVITS/eres2net")
    from ERes2NetV2 import ERes2NetV2

    save(path, ERes2NetV2(baseWidth=24, scale=4, expansion=4).state_dict())


def gpt_sovits(out):
    """The places are those that the trainer's web UI gives, and not those in voxprep's configs."""
    sys.path.append("GPT_SoVITS")
    import config as places
    import yaml
    from AR.models.t2s_model import Text2SemanticDecoder
    from module import models

    sovits = json.loads(Path(out, "train_sovits.json").read_bytes())
    version, frames = sovits["version"], sovits["train"]["segment_size"] // 640
    kind = models.SynthesizerTrnV3 if version in ("v3", "v4") else models.SynthesizerTrn
    generator = kind(1025, frames, n_speakers=300, **sovits["model"]).state_dict()
    generator["quantizer.vq.layers.0._codebook.inited"].fill_(1)
    generator["quantizer.vq.layers.0._codebook.embed"].normal_()
    save(path := places.pretrained_sovits_name[version], {"weight": generator})
    discriminator = models.MultiPeriodDiscriminator(False, version=version)
    save(path.replace("s2G", "s2D"), {"weight": discriminator.state_dict()})
    gpt = Text2SemanticDecoder(yaml.safe_load(Path(out, "train_gpt.yaml").read_bytes()))
    save(places.pretrained_gpt_name[version], {"weight": gpt.state_dict(prefix="model.")})


def _sizes(out):
    config = json.loads(Path(out, "config.json").read_bytes())
    data = config["data"]
    shape = data["filter_length"] // 2 + 1, config["train"]["segment_size"] // data["hop_length"]
    return shape, config["model"], data["hop_length"] * 100


def applio(out):
    from rvc.lib.algorithm.discriminators import MultiPeriodDiscriminator
    from rvc.lib.algorithm.synthesizers import Synthesizer

    shape, model, rate = _sizes(out)
    vocoder, version = ("RefineGAN", "v3") if rate == 24000 else ("HiFi-GAN", "v2")
    networks = {
        "G": Synthesizer(*shape, **model, use_f0=True, sr=rate, vocoder=vocoder),
        "D": MultiPeriodDiscriminator(False, version=version),
    }
    for letter, network in networks.items():
        path = f"rvc/models/pretraineds/{vocoder.lower()}/f0{letter}{rate // 1000}k.pth"
        save(path, {"model": network.state_dict()})


def rvc(out):
    models = import_module("infer.module.models" if Path("train").is_dir() else "infer.lib.infer_pack.models")
    (shape, model, rate), has_pitch = _sizes(out), Path(out, "2a_f0").is_dir()
    is_v2 = Path(out, "3_feature768").is_dir()
    kind = getattr(models, f"SynthesizerTrnMs{768 if is_v2 else 256}NSFsid{'' if has_pitch else '_nono'}")
    networks = {
        "G": kind(*shape, **model, is_half=False, sr=rate),
        "D": models.MultiPeriodDiscriminatorV2() if is_v2 else models.MultiPeriodDiscriminator(),
    }
    for letter, network in networks.items():
        path = f"assets/pretrained{'_v2' * is_v2}/{'f0' * has_pitch}{letter}{rate // 1000}k.pth"
        save(path, {"model": network.state_dict()})


def bert_vits2(slm):
    """Training reads no BERT, but downloads each one whose files it lacks."""
    from transformers import WavLMConfig, WavLMModel

    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    WavLMModel(WavLMConfig(**sizes, conv_dim=[8] * 7)).save_pretrained(slm)
    for name, model in json.loads(Path("bert/bert_models.json").read_bytes()).items():
        for file in model["files"]:
            Path("bert", name, file).touch()


def losses(folder, tag):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    logs = [EventAccumulator(str(path)).Reload() for path in Path(folder).rglob("events.out.*")]
    print(json.dumps([e.value for log in logs if tag in log.Tags()["scalars"] for e in log.Scalars(tag)]))


if __name__ == "__main__":
    job, install, *arguments = sys.argv[1:]
    os.chdir(install)
    sys.path[0] = install
    {f.__name__: f for f in (speaker, gpt_sovits, applio, rvc, bert_vits2, losses)}[job](*arguments)
