"""One wrong word, with a real small Whisper, and the ranking by itself."""

import pysubs2
import pytest

import voxprep
from tests.stages.cut.support import SENTENCES, joined, sentence, small_whisper, write
from tests.stages.support import catalog, edit
from voxprep.models.whisper.scoring import Scored
from voxprep.stages.measure.flags import judge
from voxprep.stages.measure.norms import Measured
from voxprep.stages.proofread.compare import differences
from voxprep.stages.proofread.doubts import Doubt
from voxprep.writing import WORD


def with_words(index, place, removed, *added):
    words = SENTENCES[index].split()
    return " ".join([*words[:place], *added, *words[place + removed :]])


def prepare(source, out, **options):
    options = {"voice": "any", "clean": "off", "workers": 1, "device": "cpu", "language": "en", **options}
    return voxprep.prepare("list", source, out, model={"proof": small_whisper()}, **options)


def test_a_slip_in_subtitles_is_named_with_what_was_heard_and_costs_no_clip(tmp_path):
    samples, spans = joined(range(5), pause=1.2)
    texts = [with_words(0, 3, 1, "purple"), SENTENCES[1], with_words(2, 4, 0, "kitchen"), with_words(3, 3, 1)]
    subtitles = pysubs2.SSAFile()
    cues = zip(spans, [*texts, SENTENCES[4]], strict=True)
    subtitles.events = [
        pysubs2.SSAEvent(round(a * 1000), round(b * 1000), text=text) for (a, b), text in cues
    ]
    talk, out = write(tmp_path / "in/talk.wav", samples), tmp_path / "out"
    subtitles.save(str(talk.with_suffix(".srt")))
    report = prepare(talk.parent, out)
    assert report.kept == 5 and report.computed["proofreading"] == 1 and "proof" not in report.unchecked
    rows = list(catalog(out)[1].values())
    assert {flag.name for flag in report.flagged if flag.reason == "transcript"} == {
        rows[i]["name"] for i in (0, 2, 3)
    }
    worst = [max(rows[index]["doubts"], key=lambda doubt: doubt["score"]) for index in (0, 2, 3)]
    said = [WORD.search(SENTENCES[index].split()[3])[0] for index in (0, 3)]
    assert [(d["word"], d["heard"]) for d in worst] == [("purple", said[0]), ("kitchen", ""), ("", said[1])]
    assert texts[0][worst[0]["start"] : worst[0]["end"]] == "purple" and 0.3 < worst[0]["at"] < 2
    assert texts[3][: worst[2]["start"]].split()[-1] == WORD.search(SENTENCES[3].split()[2])[0]
    assert not prepare(talk.parent, out).computed

    edit(out, rows[0]["name"], text=SENTENCES[0])
    assert rows[0]["name"] not in {
        f.name for f in prepare(talk.parent, out).flagged if f.reason == "transcript"
    }


def test_the_users_own_clips_are_left_to_the_audit(tmp_path):
    write(tmp_path / "in/a.wav", sentence(0)).with_suffix(".txt").write_text(SENTENCES[1], "utf-8")
    report = prepare(tmp_path / "in", tmp_path / "out")
    assert "proof" in report.unchecked and "proofreading" not in report.computed


def score(given, heard, language):
    """Give the worst difference, where every given word is as unlikely as any can be."""
    tokens = [[Scored(*w.span(), s) for w in WORD.finditer(t)] for t, s in ((given, 10), (heard, 0))]
    return max(
        (found.score for found in differences(given, tokens[0], heard, tokens[1], language)), default=0
    )


@pytest.mark.parametrize(
    ("given", "heard", "language"),
    [
        ("the woodcutters came", "The wood cutters came.", "en"),
        ("of about fourteen fifty-five has", "of about 1455 has", "en"),
        ("in the 15th century", "in the fifteenth century", "en"),
        ("said mister Smith", "said Mr. Smith", "en"),
        ("百分之六十是安全临界点", "60%是安全领借点", "zh"),
        ("es sind zwanzig Leute", "Es sind 20 Leute", "de"),
    ],
)
def test_another_way_to_write_the_same_sounds_is_no_difference(given, heard, language):
    assert score(given, heard, language) < 2.6


def test_a_wrong_word_beside_a_number_still_counts():
    assert score("of about purple fourteen fifty-five has", "of about 1455 has", "en") == 10


def test_the_limit_rises_where_the_recogniser_is_often_wrong_and_not_where_the_texts_are():
    def clip(language, *scores):
        return language, {"doubts": [Doubt(0, 1, "a", "b", 0.0, score) for score in scores]}

    clips = [clip("en", 6, 1)] * 10 + [clip("de", 6, 5)] * 10 + [clip("de", 12, 5)]
    verdicts = judge([Measured("", None, language, measures) for language, measures in clips])
    assert [place for place, flags in enumerate(verdicts) if flags] == [*range(10), 20]
