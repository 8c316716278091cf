"""The audio is weighed against the reading that the target would write: F5-TTS's own, or G2PW's."""

from pathlib import Path

import pyarrow
import pytest

import voxprep
from tests.models.aligner.speech import corpus, say
from tests.sets import write_list
from tests.text.test_mandarin_g2pw import make_install
from voxprep.clip import Clip
from voxprep.engine.fingerprints import models_of
from voxprep.engine.stages import Task
from voxprep.models.aligner.compare import Models
from voxprep.reports.catalog import edit_of, open_catalog
from voxprep.stages.edit.log import add_step
from voxprep.stages.pronounce import WordStep
from voxprep.stages.readings import hearing, steps
from voxprep.targets.f5_tts.pinyin import PinyinStep, pinyin_in
from voxprep.targets.f5_tts.text import tokenise
from voxprep.targets.g2pw import as_model
from voxprep.targets.gpt_sovits.text_steps import SovitsPhonemeStep
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon

# What is written, and what is said. G2PW has chang2 for these 长, and the dictionaries and F5-TTS zhang3.
LINES = {"grown": ("山上没长草", "山上没掌草"), "long": ("沙漠没长草", "沙漠没常草")}
# Here the dictionaries are right, and F5-TTS has zhang3.
TOO_LONG = {"too": ("沙漠太长", "沙漠太常")}
SYLLABLES = ["huan2", "dei3", "de", "hao3", "yue4", "ma1"]
PRACTICE = ["常 掌 没 草 米饭", "草 没 西瓜 掌 常"]


@pytest.fixture(scope="module")
def heard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    lines, _ = corpus(folder, "zh", clips=4)
    spoken = LINES | TOO_LONG | {f"practice{n}": (PRACTICE[n % 2],) * 2 for n in range(6)}
    for seed, (name, (written, said)) in enumerate(spoken.items(), 100):
        say(folder / f"{name}.wav", said, "zh", seed)
        lines.append(f"{name}.wav|anna|zh|{written}")
    tokens = {token for line in lines for token in tokenise(line.rpartition("|")[2])}
    vocabulary = write_list(folder / "vocab.txt", sorted({*tokens, "chang2", "sha4"}))

    def run(**options):
        listing, model = write_list(folder / "in.list", lines), {"vocabulary": vocabulary}
        report = voxprep.prepare("f5-tts", listing, folder / "out", model=model, workers=1, **options)
        rows = pyarrow.ipc.open_stream((folder / "out/raw.arrow").read_bytes()).read_all().to_pylist()
        return report, {Path(row["audio_path"]).stem: "".join(row["text"]) for row in rows}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(steps, "LEAST_SECONDS", 15)
        yield folder, run, *run()


def test_f5_tts_follows_the_audio_an_edit_and_the_lexicon(heard):
    folder, run, report, texts = heard
    assert [(one.name, one.expected, one.heard) for one in report.readings] == [
        ("too.wav", "zhang3", "chang2")
    ]
    assert texts["too"] == " sha1 mo4 tai4 chang2"
    assert texts["grown"] == " shan1 shang4 mei2 zhang3 cao3"
    assert run()[0].computed == {}

    with open_catalog(folder / "out") as (_, rows):
        (row,) = (row for row in rows if row["name"] == "too.wav")
    add_step(folder / "out", [edit_of(row, {"readings": {"长#1": "zhang3"}})])
    again, texts = run(lexicon=write_list(folder / "lexicon.txt", ["沙漠|zh|sha4 mo4"]))
    assert (again.readings, texts["too"]) == ([], " sha4 mo4 tai4 zhang3")
    assert again.next != report.next
    lacking, texts = run(lexicon=write_list(folder / "lexicon.txt", ["沙漠|zh|sha2 mo4"]))
    assert {skip.reason for skip in lacking.skipped if "'sha2'" in skip.message} == {"unknown-symbol"}
    assert "too" not in texts


def models_in(folder):
    return Models.load(*sorted(folder.glob("out/*/sounds-zh-*"), key=lambda path: len(path.name)))


def test_no_evidence_gives_a_surely_neutral_syllable_a_full_tone(heard, monkeypatch):
    monkeypatch.setattr(hearing, "lead", lambda *_: 1.0)
    clip = Clip(heard[0] / "long.wav", speaker="anna", language="zh", text="三个长")
    (step,) = steps.reading_stages([clip] * 30, [WordStep(Lexicon())], Lexicon())[1].steps
    (result,) = step.run(models_in(heard[0]), [Task(clip)], heard[0])
    assert [place for place, *_ in result["choices"]] == ["个#1", "长#1"]
    assert [place for place, *_ in result["changed"]] == ["长#1"]


def test_the_audio_is_weighed_against_g2pw(heard, tmp_path):
    folder, g2pw = heard[0], as_model(make_install(tmp_path))
    speller = SovitsPhonemeStep(Lexicon(), "v2", g2pw)
    clips = [
        Clip(folder / f"{name}.wav", name=name, speaker="anna", language="zh", text=written)
        for name, (written, _) in LINES.items()
    ]
    stages = steps.reading_stages(clips * 10, [speller], Lexicon())
    assert models_of(stages) == [g2pw]
    grown, long = stages[0].stages[1].run(models_in(folder), [*map(Task, clips)], tmp_path)
    assert (grown["changed"], long["changed"]) == ([["长#1", "chang2", "zhang3"]], [])
    assert ("长#1", ["chang2", "zhang3"], "chang2") in long["choices"]


@pytest.mark.parametrize(
    ("text", "readings", "entries", "expected"),
    [
        ("“他还钱”，还好", {"还#2": "huan2"}, {}, '" ta1 hai2 qian2"， huan2 hao3'),
        ("走得快", {"得#1": "dei3"}, {}, " zou3 dei3 kuai4"),
        ("慢慢地走", {"地#1": "de5"}, {}, " man4 man4 de zou3"),
        ("你好", {"好#1": "hao3"}, {}, " ni2 hao3"),
        ("好酒", {"好#1": "hao3"}, {}, " hao2 jiu3"),
        ("还", {"还#1": "ma1"}, {}, " hai2"),
        ("太长", {"长#1": "chang2"}, {}, " tai4 zhang3"),
        ("a+b，樂亭的率", {}, {"乐亭": ("lao4", "ting5"), "率": ("lve4",)}, "a+b， lao4 ting de lve4"),
        ("乐亭の乐", {"乐#1": "yue4"}, {"乐亭": ("lao4", "ting2")}, " lao4 ting2の yue4"),
    ],
)
def test_f5_tts_takes_only_the_given_syllables_and_in_its_own_notation(text, readings, entries, expected):
    clip = Clip(Path("a.wav"), language="zh", text=text, readings=tuple(readings.items()))
    value = PinyinStep(Lexicon({"zh": entries}), False, SYLLABLES).process(Task(clip))
    assert "".join(tokenise(text, pinyin_in(Task(clip, {"pinyin": value})))) == expected


def test_a_full_tone_that_f5_tts_writes_for_a_neutral_one_is_listened_for_as_neutral():
    line = PinyinStep(Lexicon(), False, ["ge4", "ge3"]).read("三个人", "zh", chooser := Chooser())
    assert [one for word in line.words for one in word.pronunciation] == ["san1", "ge5", "ren2"]
    assert [(choice.place, choice.chosen) for choice in chooser.choices] == [("个#1", "ge4")]


def test_f5_tts_finds_the_characters_after_a_number_that_was_written_out():
    clip = Clip(Path("a.wav"), language="zh", text="一百三十五元还了", readings=(("还#1", "huan2"),))
    task = Task(clip, {"numbers": {"written": "135元还了"}})
    assert PinyinStep(Lexicon(), True, SYLLABLES).process(task)["syllables"] == [(6, "huan2")]
