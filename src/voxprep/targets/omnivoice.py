"""The OmniVoice target: WAVs, a manifest, and the two configs of a fine-tuning run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar

from voxprep.clip import Clip
from voxprep.engine.lists import Content
from voxprep.engine.stages import Task
from voxprep.engine.state import State
from voxprep.languages import base_of
from voxprep.settings import versions
from voxprep.targets.check.files import TrainerConfig
from voxprep.targets.check.findings import Audit, CheckedClip
from voxprep.targets.check.paths import Paths
from voxprep.targets.check.report import Effect
from voxprep.targets.check.sound import WavFacts
from voxprep.targets.training import Command, Schedule, Word
from voxprep.targets.tuned_config import encode_json
from voxprep.targets.wav_list.audit import Fault, Row, find_list
from voxprep.targets.wav_list.jsonl import encode_manifest, read_manifest
from voxprep.targets.wav_list.limits import Lengths
from voxprep.targets.wav_list.target import BASE, ROLES, SpellingSettings, WavListTarget

MANIFEST, CONFIG, DATA_CONFIG, TOKENS = "train.jsonl", "train.json", "data.json", "tokens"
_TOKENS_PER_SECOND = 25
_CODES = {"ar": "arb", "ne": "npi", "or": "ory", "tl": "fil"}
"""OmniVoice's codes, where they are not the usual ones."""


class OmniVoiceSettings(SpellingSettings):
    """Make an OmniVoice training folder."""

    target = "omnivoice"
    example = "voxprep prepare omnivoice recordings/ my-voice --language sw"
    roles: ClassVar = {**ROLES, **BASE}

    version: Annotated[str, versions("0.2")] = "0.2"


class OmniVoice(WavListTarget):
    settings: OmniVoiceSettings
    title, rate = "OmniVoice", 24000
    lengths = Lengths(1 / _TOKENS_PER_SECOND, 30, is_firm=False)
    slice_seconds = (2.0, 15.0)
    # Its list of shards is split at white space, and their names are patterns.
    unsafe = " \t\xa0\u3000%{}"
    base_on_hub = "k2-fsa/OmniVoice"
    lists, config_name = (MANIFEST, DATA_CONFIG), CONFIG

    def propose_name(self, clip: Clip) -> str:
        # WebDataset ends a sample's key at the first dot.
        return f"{Path(clip.name).stem.replace('.', '_')}.wav"

    def files(self, kept: Sequence[Task], state: State) -> dict[str, Content]:
        rows = (
            {"id": e.id, "audio_path": str(e.path), "text": e.text, "language_id": _code(e.language)}
            for e in self.entries(kept)
        )
        data = {"train": [{"manifest_path": [str(self.out / TOKENS / "data.lst")]}]}
        return {MANIFEST: encode_manifest(rows), DATA_CONFIG: encode_json(data)}

    def config(self, kept: Sequence[Task]) -> dict[str, Any]:
        schedule = Schedule.fit(len(kept), batch_size=32, epochs=20, most_steps=5000)
        # No token is shorter than a byte, and the marks around the text take under a hundred.
        longest = max(e.seconds * _TOKENS_PER_SECOND + len(e.text.encode()) + 100 for e in self.entries(kept))
        return {
            "init_from_checkpoint": self.given("base") or self.base_on_hub,
            "use_pinyin_ratio": 0.0,
            "instruct_ratio": 0.0,
            "only_instruct_ratio": 0.0,
            "learning_rate": 1e-5,
            "steps": schedule.steps,
            "warmup_type": "steps",
            "warmup_steps": schedule.warmup_steps,
            "save_steps": schedule.save_steps,
            "logging_steps": min(schedule.steps_per_epoch, 50),
            # Every GPU has this attention. With it, a clip outside the two limits is dropped without a word.
            "attn_implementation": "sdpa",
            "min_sample_tokens": 1,
            "max_sample_tokens": max(round(longest), 2000),
            "max_batch_size": schedule.batch_size,
            # Each worker needs a shard, and a small set has one for each clip.
            "num_workers": min(len(kept), 2),
        }

    def commands(self, kept: Sequence[Task], out: Path) -> Sequence[Command]:
        python = ["python", "-X", "utf8", "-m"]
        tokens: list[Word] = [
            *("--input_jsonl", out / MANIFEST),
            *("--tar_output_pattern", out / TOKENS / "audios" / "shard-%06d.tar"),
            *("--jsonl_output_pattern", out / TOKENS / "txts" / "shard-%06d.jsonl"),
            *("--nj_per_gpu", 1, "--loader_workers", 2),
        ]
        train: list[Word] = ["--train_config", out / CONFIG, "--data_config", out / DATA_CONFIG]
        return [
            Command([*python, "omnivoice.scripts.extract_audio_tokens", *tokens]),
            Command([*python, "omnivoice.cli.train", *train, "--output_dir", out / "checkpoints"]),
        ]

    def rows(self, audit: Audit) -> Iterator[Row]:
        if not (path := find_list(audit, MANIFEST, "*train*.jsonl")):
            return
        config = TrainerConfig(audit, audit.config or audit.folder / CONFIG)
        is_flex = config.get("attn_implementation", "flex_attention") == "flex_attention"
        self._least = config.get("min_sample_tokens", 50, 0) if not is_flex else 0
        self._most = config.get("batch_tokens", 8192) if is_flex else config.get("max_sample_tokens", 2000)
        if set(self.unsafe) & set(str(audit.folder)):
            audit.note("The trainer's tokens must go to a folder whose path has no space, % or braces.")
        rows = list(read_manifest(audit, path, "id", "audio_path", "text"))
        places, seen = Paths(audit, path.name, [row["audio_path"] for row in rows]), set()
        for row in rows:
            key, language = row["id"], row.get("language_id")
            faults: list[Fault] = []
            if "." in key or not key:
                faults.append(
                    ("bad-name", f"WebDataset loses the sample {key!r}, for its dot.", Effect.DROPPED)
                )
            if key in seen:
                faults.append(("duplicate", f"An earlier row has the id {key!r} too.", Effect.RUINED))
            if isinstance(language, str) and (code := _code(language.lower())) != language:
                message = f"OmniVoice knows the language {language!r} as {code!r}."
                faults.append(("unsupported-language", message, Effect.FLAWED))
            seen.add(key)
            yield Row(places.find(row["audio_path"]), row["text"], faults=faults)

    def inspect(self, item: CheckedClip, row: Row, sound: WavFacts) -> None:
        tokens = round(item.seconds * _TOKENS_PER_SECOND)
        if tokens > self._most:
            message = f"Its audio takes {tokens} tokens, and the config allows {self._most}."
            item.add("too-long", message, Effect.DROPPED)
        elif tokens < self._least:
            message = f"Its audio takes {tokens} tokens, and with its text it must reach {self._least}."
            item.add("too-short", message, Effect.DROPPED)


def _code(language: str) -> str:
    return _CODES.get(base_of(language), base_of(language))
