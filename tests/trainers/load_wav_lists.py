"""Runs in a trainer's Python: reads a set as training does, and prints each clip that it got.

python load_wav_lists.py JOB INSTALL SET ARGUMENT...

A clip is its name, its text as the model gets it, and its seconds.
"""

import json
import os
import sys
from pathlib import Path


def f5_tts(set_name, frames, texts):
    """Gives a clip's own text if its tokens are those that the trainer makes of that text when it speaks."""
    from f5_tts.model import dataset as loader
    from f5_tts.model import utils
    from torch.utils.data import SequentialSampler

    clips = loader.load_dataset(set_name, "pinyin")
    ids, _ = utils.get_tokenizer(set_name, "pinyin")
    tokens = list(ids)
    for indexes in loader.DynamicBatchSampler(SequentialSampler(clips), int(frames), 64):
        batch = loader.collate_fn([clips[i] for i in indexes])
        assert batch["mel"].isfinite().all()
        numbers = utils.list_str_to_idx(batch["text"], ids).tolist()
        for i, own, length in zip(indexes, numbers, batch["mel_lengths"].tolist(), strict=True):
            name, got = Path(clips.data[i]["audio_path"]).name, [tokens[n] for n in own if n >= 0]
            text = json.loads(Path(texts).read_bytes())[name]
            yield name, text if [got] == utils.convert_char_to_pinyin([text]) else got, length * 256 / 24000


def piper(out):
    import yaml
    from piper.train.vits.dataset import VitsDataModule

    config = yaml.safe_load(Path(out, "train.yaml").read_bytes())
    speakers = config["model"]["num_speakers"]
    # Its own trimming would hide a wrong length.
    module = VitsDataModule(**config["data"], num_speakers=speakers, trim_silence=False, num_workers=0)
    module.prepare_data()
    module.setup("fit")
    assert len(module.piper_config.speaker_id_map) == (speakers > 1) * speakers
    names = [line.partition("|")[0] for line in Path(out, "metadata.csv").read_text("utf-8").splitlines()]
    loader = module.train_dataloader()
    assert all(batch.spectrograms.isfinite().all() for batch in loader)
    for index in loader.dataset.indices:
        clip = loader.dataset.dataset[index]
        assert 3 < len(clip.phoneme_ids) <= clip.spec_length
        yield names[index], clip.text, len(clip.audio_norm) / 22050


def xtts(out, vocabulary):
    from TTS.config.shared_configs import BaseDatasetConfig
    from TTS.tts.datasets import load_tts_samples
    from TTS.tts.layers.xtts.tokenizer import VoiceBpeTokenizer
    from TTS.tts.layers.xtts.trainer.dataset import XTTSDataset
    from TTS.tts.layers.xtts.trainer.gpt_trainer import GPTArgs, GPTTrainerConfig

    given = json.loads(Path(out, "train.json").read_bytes())
    lists = {"meta_file_train": given["train_csv"], "meta_file_val": given["eval_csv"]}
    dataset = BaseDatasetConfig(formatter="coqui", path=out, language=given["language"], **lists)
    limits = GPTArgs(max_wav_length=255995, max_text_length=200, gpt_use_masking_gt_prompt_approach=True)
    config = GPTTrainerConfig(model_args=limits, datasets=[dataset])
    for samples in load_tts_samples(config)[:2]:
        # In training it draws at random, but it filters as it does for evaluation.
        clips = XTTSDataset(config, samples, VoiceBpeTokenizer(vocabulary), 22050, is_eval=True)
        assert len(clips) and clips.collate_fn([clips[0]])["wav"].isfinite().all()
        for index, sample in enumerate(clips.samples):
            yield (
                Path(clips[index]["filenames"]).name,
                sample["text"],
                int(clips[index]["wav_lengths"]) / 22050,
            )


def xtts_tokens(texts, vocabulary):
    """Gives the count of each text's tokens, or None where the loader would refuse them."""
    from TTS.tts.layers.xtts.tokenizer import VoiceBpeTokenizer

    tokenizer = VoiceBpeTokenizer(vocabulary)
    for language, text in json.loads(Path(texts).read_bytes()):
        try:
            ids = tokenizer.encode(text, language)
        except (NotImplementedError, OverflowError, KeyError):
            ids = [1]
        yield None if 1 in ids else len(ids)


def qwen3_tts(out):
    """The codec's place is taken by one frame of zeros for each of its 1,920 samples."""
    sys.path.append("finetuning")
    import librosa
    import torch
    from dataset import TTSDataset
    from qwen_tts.core.models.configuration_qwen3_tts import Qwen3TTSConfig

    def processor(text, **_):
        said = text.removeprefix("<|im_start|>assistant\n").removesuffix(
            "<|im_end|>\n<|im_start|>assistant\n"
        )
        return {"input_ids": torch.tensor([0] * 3 + list(map(ord, said)) + [0] * 5)}

    rows = list(map(json.loads, Path(out, "train_raw.jsonl").read_text("ascii").splitlines()))
    seconds = [len(librosa.load(row["audio"], sr=24000)[0]) / 24000 for row in rows]
    coded = [
        row | {"audio_codes": [[0] * 16] * round(s * 12.5)} for row, s in zip(rows, seconds, strict=True)
    ]
    clips = TTSDataset(coded, processor, Qwen3TTSConfig())
    items = [clips[i] for i in range(len(clips))]
    assert clips.collate_fn(items)["ref_mels"].isfinite().all()
    for row, item, length in zip(rows, items, seconds, strict=True):
        yield Path(row["audio"]).name, "".join(map(chr, item["text_ids"][0, 3:])), length


def voxcpm(out):
    import yaml
    from voxcpm.training import data
    from voxcpm.training.validate import validate_manifest

    config = yaml.safe_load(Path(out, "train.yaml").read_text("ascii"))
    rate = config["sample_rate"]
    verdict = validate_manifest(f"{out}/train.jsonl", rate)
    assert not verdict.errors and not verdict.warnings, verdict
    rows, _ = data.load_audio_text_datasets(config["train_manifest"], sample_rate=rate)
    rows = rows.add_column("text_ids", [list(map(ord, text)) for text in rows["text"]])
    assert len(data.compute_sample_lengths(rows)) == len(rows)
    clips = data.HFVoxCPMDataset(rows)
    items = [clips[i] for i in range(len(clips))]
    assert (clips.collate_fn(items)["ref_audio_tokens"][:, 0] > -100).sum() == round(0.4 * len(items))
    for row, item in zip(rows, items, strict=True):
        yield (
            Path(row["audio"]["path"]).name,
            "".join(map(chr, item["text_ids"])),
            len(item["audio_array"]) / rate,
        )


def omnivoice(out):
    """Reads the shards that the first printed command made."""
    from omnivoice.data.dataset import WebDatasetReader, prepare_data_manifests_from_json
    from omnivoice.utils.lang_map import LANG_IDS

    for clip in WebDatasetReader(prepare_data_manifests_from_json(f"{out}/data.json")[0]):
        label = clip["label"]
        assert label["language_id"] in LANG_IDS
        yield f"{label['id']}.wav", label["text"], clip["audio_tokens"].shape[1] / 25


def style_bert_vits2(out):
    """Reads what the printed preprocessing made."""
    import data_utils as loader
    from style_bert_vits2.models.hyper_parameters import HyperParameters

    config = HyperParameters.load_from_json(f"{out}/config.json")
    clips = loader.TextAudioSpeakerLoader(config.data.training_files, config.data)
    bounds = [32, *range(300, 1100, 100)]
    collate = loader.TextAudioSpeakerCollate(use_jp_extra=config.data.use_jp_extra)
    for batch in loader.DistributedBucketSampler(clips, 1, bounds, num_replicas=1, rank=0, shuffle=True):
        path, _, _, text, *_ = clips.audiopaths_sid_text[batch[0]]
        item = clips[batch[0]]
        assert all(tensor.isfinite().all() for tensor in collate([item]))
        yield Path(path).name, text, item[2].shape[1] / 44100


def huggingface(out):
    import datasets

    rows = datasets.load_dataset(out, split="train")
    assert isinstance(rows.features["audio"], datasets.Audio)
    names = [audio["path"] for audio in rows.cast_column("audio", datasets.Audio(decode=False))["audio"]]
    for name, row in zip(names, rows, strict=True):
        assert row["audio"]["sampling_rate"] == 24000
        yield name, row["text"], len(row["audio"]["array"]) / 24000


if __name__ == "__main__":
    job, install, *arguments = sys.argv[1:]
    os.chdir(install)
    sys.path[0] = install
    jobs = f5_tts, piper, xtts, xtts_tokens, qwen3_tts, voxcpm, omnivoice, style_bert_vits2, huggingface
    print("\nclips " + json.dumps(list({f.__name__: f for f in jobs}[job](*arguments))))
