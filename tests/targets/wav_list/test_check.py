"""Each trap, in a folder that voxprep did not make."""

import json
import os

import numpy as np
import pyarrow.parquet
import pytest
import soundfile

import voxprep
from tests.sets import record, voice, write_list
from tests.targets.wav_list.support import f5_vocabulary

BOM = "\ufeff"


@pytest.fixture
def wavs(out):
    def make(folder="wavs", rate=8000, **seconds):
        return {name: str(record(out / folder / f"{name}.wav", s, rate)) for name, s in seconds.items()}

    return make


def found(target, out, **options):
    return {f"{p.name} {p.reason} {p.effect}" for p in voxprep.check(target, out, **options).problems}


def manifest(path, rows):
    return write_list(path, [row if isinstance(row, str) else json.dumps(row) for row in rows])


def arrow(out, rows):
    table = pyarrow.Table.from_pylist([{"audio_path": p, "text": list(t), "duration": s} for p, t, s in rows])
    with pyarrow.ipc.new_stream(str(out / "raw.arrow"), table.schema) as writer:
        writer.write_table(table)
    (out / "duration.json").write_text(json.dumps({"duration": [seconds for _, _, seconds in rows]}))


def test_f5_tts_tables(out, wavs):
    seconds = {"good": 1.0, "short": 0.2, "long": 31.0, "ring": 1.0, "misjudged": 2.0}
    paths = wavs(**seconds)
    rows = [
        (paths[n], "Dvůr" if n == "ring" else "Yes", min(s, 1.0) if n[0] == "m" else s)
        for n, s in seconds.items()
    ]
    arrow(out, [*rows, (str(out / "wavs/gone.wav"), "Yes", 1.0)])
    f5_vocabulary(out / "vocab.txt")
    write_list(out / "raw/state.json", ["{}"])
    assert found("f5-tts", out) == {
        "short.wav too-short dropped",
        "long.wav too-long dropped",
        "ring.wav unknown-symbol ruined",
        "misjudged.wav wrong-duration flawed",
        "gone.wav missing-audio stops",
        "raw stale-cache ruined",
    }


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("vocab.txt", " \nY\ne\ns\n", "wrong-vocabulary stops"),
        ("vocab.txt", "Y\ne\ns\n \nx\n", "wrong-vocabulary stops"),
        ("vocab.txt", " \nY\ne\ns\nx", "wrong-vocabulary flawed"),
        ("vocab.txt", f"{BOM} \nY\ne\ns\nx\n", "bom stops"),
        ("duration.json", '{"duration": []}', "wrong-duration stops"),
        ("raw.arrow", "ARROW1", "wrong-columns stops"),
    ],
)
def test_f5_tts_files(out, wavs, name, content, problem):
    arrow(out, [(wavs(good=1)["good"], "Yes", 1.0)])
    f5_vocabulary(out / "vocab.txt")
    (out / name).write_bytes(content.encode())
    assert found("f5-tts", out) == {f"{name} {problem}"}


def test_f5_tts_lists(out, wavs):
    paths = wavs(a=20, b=1)
    write_list(out / "metadata.csv", ["a|Yes.", "b.wav|Ann|No."])
    assert "under 1875" in " ".join(voxprep.check("f5-tts", out).notes)
    assert found("f5-tts", out) == {"b.wav malformed-line dropped"}
    write_list(out / "metadata.csv", [f"{BOM}audio_file|text", f"{paths['a']}|Yes.", "wavs/b.wav|No."])
    assert found("f5-tts", out) == {"b.wav bad-name stops"}


def test_piper_lists(out, wavs):
    wavs(a=1, b=1, c=1, d=1, e=0.3, f=1)
    lines = [
        f"{BOM}a|Yes.",
        "",
        'b.wav|"Open',
        "c|Lost.",
        'd|Shut".',
        "gone|No.",
        "e|Oh.",
        f"f|{'word ' * 30}",
    ]
    write_list(out / "metadata.csv", lines)
    assert found("piper", out) == {
        "a.wav bom dropped",
        "metadata.csv malformed-line stops",
        "b.wav open-quote ruined",
        "c.wav open-quote dropped",
        "d.wav open-quote dropped",
        "gone.wav missing-audio dropped",
        "e.wav too-short stops",
        "f.wav text-too-long ruined",
        "metadata.csv no-validation flawed",
    }


def test_pipers_speakers_and_cache(out, wavs):
    wavs(**{f"c{n}": 1 for n in range(10)})
    text = "A text that is long enough for its end to be cut from the name"
    write_list(out / "metadata.csv", [f"c{n}|{'ab'[n % 2]}|{text}." for n in range(10)])
    assert "--model.num_speakers 2" in " ".join(voxprep.check("piper", out).notes)
    for row, cached, age in ((1, f"{text}?", 0), (2, f"{text}.", 60), (3, f"{text}.", 0), (4, "Other.", 60)):
        key = f"{row}_{cached}"[:50].replace("?", "")
        (entry := write_list(out / f"cache/{key}.audio.pt", [])).with_name(f"{key}.txt").write_text(cached)
        os.utime(entry, (0, entry.stat().st_mtime - age))
    config = write_list(out / "mine.yaml", ["data: {batch_size: 2}"])
    assert found("piper", out, config=config) == {
        "c0.wav stale-cache ruined",
        "c1.wav stale-cache ruined",
        "metadata.csv bad-speaker ruined",
    }


@pytest.mark.parametrize("text", ["həlˈoʊ", "今日は晴れ。"])
def test_texts_that_piper_would_give_to_espeak_in_vain(out, wavs, text):
    write_list(out / "metadata.csv", [f"{name}|{text}" for name in wavs(a=1, b=1)])
    write_list(out / "train.yaml", ["data: {validation_split: 0.5}"])
    assert found("piper", out) == {"train.yaml bad-config ruined"}


def test_xtts(out, wavs, vocabularies):
    wavs(good=1, short=0.4, long=11.7, star=1, wordy=1, mute=1)
    texts = {"good": "Yes.", "short": "Oh.", "star": "*No*", "wordy": "a" * 200, "mute": "", "gone": "No."}
    write_list(
        out / "metadata_train.csv", ["audio_file|text", *(f"wavs/{n}.wav|{t}" for n, t in texts.items())]
    )
    write_list(out / "metadata_eval.csv", ["audio_file|text", "wavs/long.wav|Well."])
    assert found("xtts", out, language="en", **vocabularies["xtts"]) == {
        "short.wav too-short dropped",
        "long.wav too-long dropped",
        "star.wav unknown-symbol dropped",
        "wordy.wav text-too-long dropped",
        "mute.wav empty-text dropped",
        "gone.wav missing-audio dropped",
        "metadata_eval.csv no-validation stops",
    }
    assert "out unsupported-language stops" in found("xtts", out, language="yue")
    assert "The texts were not checked" in " ".join(voxprep.check("xtts", out, language="en").notes)


def test_qwen3_tts(out, wavs):
    paths = wavs(rate=24000, a=1, b=2) | wavs(rate=16000, c=1)
    rows = [{"audio": path, "text": "Yes.", "ref_audio": path} for path in paths.values()]
    manifest(out / "train_raw.jsonl", [*rows, "", {"audio": paths["a"]}, rows[0] | {"audio": "gone.wav"}])
    manifest(out / "train_with_codes.jsonl", [rows[0] | {"audio_codes": []}])
    assert found("qwen3-tts", out) == {
        "wavs/c.wav bad-reference stops",
        "train_raw.jsonl bad-reference stops",
        "train_raw.jsonl malformed-line stops",
        "train_with_codes.jsonl stale-cache ruined",
        "gone.wav missing-audio stops",
    }


def test_voxcpm(out, wavs):
    paths = wavs(rate=16000, good=1, long=9, lingering=1, orphaned=1)
    soundfile.write(paths["lingering"], np.pad(voice(1, 16000), (0, 16000)), 16000)
    rows = [{"audio": path, "text": "(Softly) yes."} for path in paths.values()]
    manifest(
        out / "train.jsonl", [rows[0] | {"duration": 1}, *rows[1:3], rows[3] | {"ref_audio": "gone.wav"}]
    )
    write_list(out / "lora.yaml", ["sample_rate: 48000", "batch_size: 16", "max_batch_tokens: 800"])
    assert found("voxcpm", out) == {
        "lora.yaml bad-config stops",
        "train.jsonl bad-config stops",
        "train.jsonl wrong-duration stops",
        "long.wav too-long dropped",
        "lingering.wav long-silence flawed",
        "orphaned.wav bad-reference stops",
    }
    assert "style instruction" in " ".join(voxprep.check("voxcpm", out).notes)


def test_omnivoice(out, wavs):
    paths = wavs(good=3, dotted=3, twin=3, arabic=3, short=1, long=5) | {"gone": "gone.wav"}
    own = {"dotted": {"id": "a.b"}, "twin": {"id": "good"}, "arabic": {"language_id": "ar"}}
    manifest(
        out / "train.jsonl",
        [{"id": n, "audio_path": p, "text": "Yes.", **own.get(n, {})} for n, p in paths.items()],
    )
    manifest(out / "train.json", [{"attn_implementation": "sdpa", "max_sample_tokens": 100}])
    assert found("omnivoice", out) == {
        "dotted.wav bad-name dropped",
        "twin.wav duplicate ruined",
        "arabic.wav unsupported-language flawed",
        "short.wav too-short dropped",
        "long.wav too-long dropped",
        "gone.wav missing-audio dropped",
    }


def test_style_bert_vits2(out, wavs):
    wavs("raw", good=1, short=0.3, long=11.8, korean=1, latin=1, rare=1, slow=1)
    wavs(slow=1)
    record(out / "raw/packed.flac")
    write_list(out / "wavs/removed.wav.npy", [])
    lines = [f"{name}.wav|a|EN|Yes." for name in ("good", "good", "short", "long", "slow", "gone")]
    lines += [
        "korean.wav|a|KO|네.",
        "latin.wav|a|ZH|用iPhone。",
        "rare.wav|a|JP|髙橋です。",
        "packed.flac|a|EN|No.",
    ]
    write_list(out / "esd.list", [BOM + lines[0], *lines[1:], "", "a.wav|a|EN|This|that."])
    assert found("style-bert-vits2", out) == {
        "esd.list bom stops",
        "esd.list malformed-line stops",
        "good.wav duplicate dropped",
        "short.wav too-short dropped",
        "long.wav too-long dropped",
        "slow.wav wrong-rate stops",
        "gone.wav missing-audio dropped",
        "korean.wav unsupported-language stops",
        "latin.wav unknown-symbol flawed",
        "rare.wav unpronounceable stops",
        "packed.flac bad-name dropped",
        "wavs/removed.wav.npy stale-cache flawed",
    }


def test_parquet(out, wavs):
    paths = wavs(rate=24000, first=1) | wavs(rate=8000, slow=1, long=11)
    audio = [{"bytes": (out / path).read_bytes(), "path": None} for path in paths.values()]
    columns = {"audio": [*audio, {"bytes": b"RIFF", "path": None}], "text": ["Yes."] * 4}
    declared = {"huggingface": json.dumps({"info": {"features": {"audio": {"_type": "Audio"}}}})}
    pyarrow.parquet.write_table(
        pyarrow.table(columns | {"source": ["Ann"] * 4}, metadata=declared), out / "a.parquet"
    )
    assert found("huggingface", out, preset="orpheus") == {
        "a.parquet row 2 wrong-rate ruined",
        "a.parquet row 3 wrong-rate ruined",
        "a.parquet row 4 corrupt-audio dropped",
    }
    assert found("huggingface", out, preset="csm") == {
        "a.parquet row 3 too-long stops",
        "a.parquet row 4 corrupt-audio stops",
        "a.parquet bad-speaker stops",
    }
    pyarrow.parquet.write_table(pyarrow.table(columns | {"speaker": ["Ann"] * 4}), out / "a.parquet")
    assert {"a.parquet wrong-columns stops", "a.parquet wrong-columns flawed"} < found("huggingface", out)
