"""Runs in a trainer's Python: saves a small random model in the form of its base model.

python tiny_bases.py JOB PATH
"""

import json
import sys
from pathlib import Path

import torch


def _tokenizer(path, size):
    """One token for each byte."""
    from tokenizers import Tokenizer, models
    from transformers import PreTrainedTokenizerFast

    tokens = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    tokens += [f"<{n}>" for n in range(size - len(tokens))]
    model = models.BPE(
        {token: n for n, token in enumerate(tokens)}, [], unk_token="<unk>", byte_fallback=True
    )
    PreTrainedTokenizerFast(tokenizer_object=Tokenizer(model), eos_token="</s>").save_pretrained(path)


def f5_tts(path):
    from f5_tts.model import CFM, DiT
    from safetensors.torch import save_file

    model = CFM(DiT(dim=32, depth=1, heads=2, text_dim=16, conv_layers=1, text_num_embeds=2545))
    state = model.state_dict(prefix="ema_model.") | {"initted": torch.tensor(True), "step": torch.tensor(0)}
    save_file(state, path)


def piper(path):
    from piper.train.vits.lightning import VitsModel

    model = VitsModel(hidden_channels=16, inter_channels=16, filter_channels=16, upsample_initial_channel=32)
    torch.save({"state_dict": model.model_g.state_dict(prefix="model_g.")}, path)


def xtts(path):
    """Its weights are loaded loosely, so none need be there."""
    torch.save({"model": {}}, f"{path}/model.pth")
    torch.save({}, f"{path}/dvae.pth")
    torch.save(torch.ones(80), f"{path}/mel_stats.pth")


def qwen3_tts(path):
    import transformers
    from qwen_tts.core import Qwen3TTSTokenizerV2Config, Qwen3TTSTokenizerV2Model
    from qwen_tts.core.models import Qwen3TTSConfig, Qwen3TTSForConditionalGeneration
    from tokenizers.pre_tokenizers import ByteLevel

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "head_dim": 16}
    sizes |= {"num_attention_heads": 2, "num_key_value_heads": 2}
    talker = sizes | {
        "num_code_groups": 16,
        "text_hidden_size": 32,
        "text_vocab_size": 300,
        "vocab_size": 4300,
    }
    talker |= {
        "code_predictor_config": sizes | {"num_code_groups": 16},
        "spk_id": {},
        "codec_language_id": {},
    }
    talker["rope_scaling"] = {"rope_type": "default", "mrope_section": [4, 2, 2], "interleaved": True}
    speaker = {"enc_dim": 32, "enc_channels": [16, 16, 16, 16, 48]}
    marks = {"tts_pad_token_id": 297, "tts_bos_token_id": 298, "tts_eos_token_id": 299}
    config = Qwen3TTSConfig(talker, speaker, tts_model_type="base", **marks)
    Qwen3TTSForConditionalGeneration(config).save_pretrained(path)
    settings = json.loads(Path(path, "config.json").read_bytes())
    Path(path, "config.json").write_text(json.dumps(settings | {"speaker_encoder_config": speaker}))
    Path(path, "vocab.json").write_text(json.dumps({c: n for n, c in enumerate(ByteLevel.alphabet())}))
    Path(path, "merges.txt").write_text("#version: 0.2\n")
    transformers.Qwen2TokenizerFast(f"{path}/vocab.json", f"{path}/merges.txt").save_pretrained(path)
    encoder = sizes | {"num_filters": 2, "upsample_groups": 32, "num_quantizers": 16}
    codec = Qwen3TTSTokenizerV2Config(
        encoder, sizes | {"latent_dim": 32, "decoder_dim": 32, "codebook_dim": 32}
    )
    for folder in (Path(path, "speech_tokenizer"), Path(path).parent / "Qwen/Qwen3-TTS-Tokenizer-12Hz"):
        Qwen3TTSTokenizerV2Model(codec).save_pretrained(folder)
        transformers.EncodecFeatureExtractor().save_pretrained(folder)


def voxcpm(path):
    """Its weights are loaded loosely, so none need be there."""
    _tokenizer(path, 300)
    rope = {"type": "longrope", "long_factor": [1] * 8, "short_factor": [1] * 8}
    lm = {"bos_token_id": 1, "eos_token_id": 2, "hidden_size": 32, "intermediate_size": 32, "vocab_size": 300}
    lm |= {"num_attention_heads": 2, "num_key_value_heads": 2, "num_hidden_layers": 1, "rms_norm_eps": 1e-5}
    lm |= {"scale_emb": 1, "dim_model_base": 32, "scale_depth": 1, "rope_theta": 1e4}
    lm |= {"max_position_embeddings": 2048, "rope_scaling": rope | {"original_max_position_embeddings": 2048}}
    part = {"hidden_dim": 32, "ffn_dim": 32, "num_heads": 2, "num_layers": 1}
    config = {"architecture": "voxcpm2", "lm_config": lm, "residual_lm_num_layers": 1, "dtype": "float32"}
    config |= {"device": "cpu", "encoder_config": part, "dit_config": part | {"cfm_config": {}}}
    config |= {"audio_vae_config": {"encoder_dim": 2, "decoder_dim": 64}}
    Path(path, "config.json").write_text(json.dumps(config))
    torch.save({}, f"{path}/audiovae.pth")
    torch.save({}, f"{path}/pytorch_model.bin")


def omnivoice(path):
    import transformers
    from omnivoice.models.omnivoice import OmniVoice, OmniVoiceConfig

    # Audio tokens pass through the text's embedding too.
    _tokenizer(path, 1100)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    llm = transformers.Qwen3Config(vocab_size=1100, num_key_value_heads=2, **sizes)
    OmniVoice(OmniVoiceConfig(llm_config=llm)).save_pretrained(path)
    strides = {"downsampling_ratios": [8, 5, 4, 2, 3], "upsampling_ratios": [8, 5, 4, 2, 3]}
    codec = transformers.HiggsAudioV2TokenizerConfig(
        target_bandwidths=[2],
        acoustic_model_config={
            "encoder_hidden_size": 2,
            "decoder_hidden_size": 64,
            "hidden_size": 16,
            **strides,
        },
        semantic_model_config={"conv_dim": [8] * 7, **sizes},
    )
    # A folder at the hub id's own path stands in for the download.
    folder = Path(path).parent / "eustlb/higgs-audio-v2-tokenizer"
    transformers.HiggsAudioV2TokenizerModel(codec).save_pretrained(folder)
    transformers.DacFeatureExtractor(sampling_rate=24000, hop_length=960).save_pretrained(folder)


if __name__ == "__main__":
    sys.path.pop(0)
    {f.__name__: f for f in (f5_tts, piper, xtts, qwen3_tts, voxcpm, omnivoice)}[sys.argv[1]](sys.argv[2])
