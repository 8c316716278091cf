"""From `--model vits=` to the two steps that align with it, for Coqui's files and transformers' folders."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from voxprep.clip import Clip
from voxprep.engine.stages import Task, results_of
from voxprep.errors import InputError, ModelNotFoundError, UsageError, advice, setting
from voxprep.models.folders import read_config, read_settings, wrong_model
from voxprep.models.locate import ModelFiles, ModelFinder, ModelLayout, ModelSpec, locate
from voxprep.models.vits.settings import VitsSettings
from voxprep.targets.coqui.conditioning import SpeakerIds, Voices, read_languages, read_voices
from voxprep.targets.coqui.config import CoquiConfig
from voxprep.targets.coqui.token_steps import CoquiTokens, TextTokenStep, TransformersTokens
from voxprep.targets.coqui.vits_step import VitsStep
from voxprep.targets.coqui.vocabulary import Vocabulary, read_vocabulary
from voxprep.text import espeak

_EXPECTED = "a VITS model"
_FOLDER = ModelLayout(
    (("config.json",), ("model.safetensors", "pytorch_model.bin"), ("vocab.json",)),
    ("tokenizer_config.json",),
)
_SPEC = ModelSpec("vits", "", layout=_FOLDER)
_USUAL_NAMES = ("best_model.pth", "model_file.pth", "model.pth")
_DEFAULTS = {
    "sampling_rate": 16000,
    "spectrogram_bins": 513,
    "upsample_rates": [8, 8, 2, 2],
    "wavenet_dilation_rate": 1,
    "num_speakers": 1,
    "layer_norm_eps": 1e-5,
}


@dataclass(frozen=True)
class Checkpoint:
    """A VITS model as `--model vits=`, `--config` and `--phoneme-cache` give it."""

    where: str
    config: Path | None = None
    phoneme_cache: Path | None = None

    def steps(self, clips: Sequence[Clip], models: ModelFinder) -> tuple[TextTokenStep, VitsStep]:
        if any(clip.text is None for clip in clips):
            raise InputError(
                "Aligning needs transcripts, and the input has recordings only. "
                "Give a list of path|speaker|language|text lines."
            )
        model = locate(_SPEC, _checkpoint_in(self.where), progress=models.progress, fetch=models.fetch)
        wanted = sorted({clip.speaker or "" for clip in clips})
        if model.path.is_dir():
            if self.config or self.phoneme_cache:
                raise UsageError(
                    f"{setting('config')} and {setting('phoneme_cache')} go with a Coqui checkpoint only."
                )
            return _transformers_steps(model, wanted)
        config = self._read_config(model.path)
        tokens = self._coqui_tokens(config)
        tokens.check(clips)
        voices = read_voices(config, wanted)
        languages = read_languages(config, clips)
        return tokens, _vits_step(model, _coqui_settings(config), tokens.vocabulary, voices, languages)

    def _read_config(self, checkpoint: Path) -> CoquiConfig:
        file = self.config or checkpoint.with_name("config.json")
        config = CoquiConfig.read(file) if self.config or file.is_file() else _inner_config(checkpoint)
        if (kind := config.values.get("model")) != "vits":
            found = f"a {kind} model" if isinstance(kind, str) else "no Coqui model"
            raise config.error(f"it describes {found}, and only VITS can align. Give a Coqui VITS config.")
        return config

    def _coqui_tokens(self, config: CoquiConfig) -> CoquiTokens:
        values, cache = config.values, self.phoneme_cache
        if not values.get("use_phonemes"):
            if cache:
                raise UsageError(
                    f"This model reads characters, so it has no use for {setting('phoneme_cache')}."
                )
        elif not cache and values.get("phoneme_cache_path"):
            cache = config.find(str(values["phoneme_cache_path"]))
        # Coqui 0.28 began both to save `languages` and to tell cleaners the language.
        return CoquiTokens(
            read_vocabulary(config), config, cache, bool(self.phoneme_cache), "languages" in values
        )


def _checkpoint_in(where: str) -> str:
    """The checkpoint in a folder of Coqui's. Anything else is left as it is."""
    folder = Path(where).expanduser()
    if not folder.is_dir() or "model_type" in read_settings(folder / "config.json"):
        return where
    for name in _USUAL_NAMES:
        if (folder / name).is_file():
            return str(folder / name)
    raise ModelNotFoundError(
        f"{folder} has no {' or '.join(_USUAL_NAMES)}. Give the file"
        + advice(f": {setting('model', {'vits': 'FILE'})}")
        + "."
    )


def _inner_config(checkpoint: Path) -> CoquiConfig:
    from voxprep.models.checkpoints import load_checkpoint

    content = load_checkpoint(checkpoint, "a VITS checkpoint")
    if not isinstance(content, Mapping) or not isinstance(content.get("config"), Mapping):
        raise ModelNotFoundError(
            f"{checkpoint} has no config, inside it or beside it."
            + advice(f" Give one with {setting('config')}.")
        )
    return CoquiConfig(checkpoint, content["config"])


def _coqui_settings(config: CoquiConfig) -> VitsSettings:
    rate = config.number("audio", "sample_rate", 22050)
    settings = VitsSettings(
        rate,
        config.number("model_args", "encoder_sample_rate", rate),
        config.number("audio", "fft_size", 1024),
        config.number("audio", "win_length", 1024),
        config.number("audio", "hop_length", 256),
        config.number("model_args", "dilation_rate_posterior_encoder", 1),
        config.number("model_args", "dilation_rate_flow", 1),
    )
    if max(settings.window, settings.hop) > settings.fft_size:
        raise config.error("neither audio.win_length nor audio.hop_length can exceed audio.fft_size.")
    return settings


def _transformers_steps(model: ModelFiles, wanted: Collection[str]) -> tuple[TextTokenStep, VitsStep]:
    config = read_config(model.path, _EXPECTED, ("vits",), _DEFAULTS)
    rate, dilation = config["sampling_rate"], config["wavenet_dilation_rate"]
    fft_size, hop = 2 * (config["spectrogram_bins"] - 1), math.prod(config["upsample_rates"])
    activation, epsilon = config.get("hidden_act", "relu"), config["layer_norm_eps"]
    settings = VitsSettings(rate, rate, fft_size, fft_size, hop, dilation, dilation, activation, epsilon)
    numbered = {str(number): number for number in range(config["num_speakers"])}
    voices = SpeakerIds(None, numbered, wanted) if len(numbered) > 1 else Voices()
    tokens = _transformers_tokens(model)
    return tokens, _vits_step(model, settings, tokens.vocabulary, voices, {})


def _transformers_tokens(model: ModelFiles) -> TransformersTokens:
    ids, options = model.config("vocab.json"), model.config("tokenizer_config.json")
    if not ids or not all(isinstance(number, int) for number in ids.values()):
        raise wrong_model(model.path, _EXPECTED, "its vocab.json does not give ids to symbols")
    by_id = {number: symbol for symbol, number in ids.items()}
    symbols = tuple(by_id.get(number, "") for number in range(max(by_id) + 1))
    if phonemize := options.get("phonemize", True):
        espeak.espeak_version()
    vocabulary = Vocabulary(symbols, 0 if options.get("add_blank", True) else None)
    normalize, is_uroman = options.get("normalize", True), options.get("is_uroman", False)
    return TransformersTokens(vocabulary, normalize, phonemize, is_uroman, options.get("language"))


def _vits_step(
    model: ModelFiles,
    settings: VitsSettings,
    vocabulary: Vocabulary,
    voices: Voices,
    languages: Mapping[str | None, int],
) -> VitsStep:
    # Special tokens such as <unk> may follow the last that the model has.
    letters = (number for number, symbol in enumerate(vocabulary.symbols) if len(symbol) == 1)
    highest = max([*vocabulary.frame([]), *letters], default=0)
    return VitsStep(model, settings, highest, voices.files, voices, languages)


def token_notes(kept: Sequence[Task]) -> list[str]:
    """What the user should know of where the tokens came from."""
    dropped, cached, total, notes = Counter[str](), 0, 0, []
    for value in results_of(TextTokenStep, kept):
        dropped.update(value.get("dropped", ""))
        cached, total = cached + ("cached" in value), total + 1
    if dropped:
        counts = ", ".join(f"{character!r} ({count})" for character, count in dropped.most_common(20))
        notes.append(f"The model has no token for these characters, which were dropped (clips): {counts}.")
    if cached:
        notes.append(
            f"The tokens of {cached} of {total} clips came from Coqui's phoneme cache, not their text."
        )
    return notes
