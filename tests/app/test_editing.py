"""Each kind of edit through the server's requests, and what the next run makes of it."""

import json

import numpy as np
import pytest
import soundfile

import voxprep
from tests.app.support import catalog, client, flag, id_of, listed, logged, names, row
from tests.sets import record, write_list
from tests.stages.support import Voice
from voxprep import Clip, TooManySkippedError
from voxprep.errors import ClipError
from voxprep.reports.index import INDEX
from voxprep.stages.edit.log import Anchor, Edit, read_edits
from voxprep.stages.edit.matching import Matches
from voxprep.stages.edit.recutting import recut

RATE = 16000
SPANS = [(1.0, 3.0, "One two three four."), (3.5, 5.0, "Five six."), (6.0, 8.0, "Seven eight.")]


class Talk:
    """A set of three spans of one recording."""

    def __init__(self, root):
        self.out, self.input = root / "out", root / "in" / "talk.jsonl"
        self.samples = soundfile.read(record(root / "in" / "talk.wav", 9, RATE), dtype="int16")[0]
        self.give(SPANS)
        voxprep.prepare("list", self.input, self.out, workers=1, language="en", speaker="ann")
        self.api = client(self.out)

    def give(self, spans):
        rows = (
            {"audio_filepath": "talk.wav", "offset": a, "duration": b - a, "text": t} for a, b, t in spans
        )
        write_list(self.input, map(json.dumps, rows))

    def post(self, text, action, /, **body):
        (found,) = (one for one in listed(self.api) if one["text"] == text)
        return self.api.post(f"rows/{found['id']}/{action}", json=body)

    def shown(self):
        return [one["text"] for one in sorted(listed(self.api), key=lambda one: one["start"])]

    def written(self):
        """Run, and give each clip's text with the time at which its samples are found in the recording."""
        voxprep.update(self.out, workers=1)
        assert self.api.get("state").json()["counts"]["edit"].keys() <= {"applied"}
        assert not self.api.get("state").json()["outdated"]
        (path,) = self.out.glob("*.list")
        found = []
        for line in path.read_text("utf-8").splitlines():
            own = soundfile.read(self.out / line.partition("|")[0], dtype="int16")[0]
            first = self.samples.tobytes().index(own.tobytes()) // 2
            found.append((first / RATE, (first + len(own)) / RATE, line.rpartition("|")[2]))
        return found


@pytest.fixture
def talk(tmp_path):
    return Talk(tmp_path)


def test_splitting_and_merging_give_the_recording_s_own_samples(talk):
    talk.post("One two three four.", "split", at=2.25, texts=["One two", "three four."]).raise_for_status()
    talk.post("three four.", "merge", with_next=True).raise_for_status()
    talk.post("One two", "edit", text="One, two.").raise_for_status()
    expected = [(1.0, 2.25, "One, two."), (2.25, 5.0, "three four. Five six."), SPANS[2]]
    assert talk.shown() == [text for *_, text in expected]
    assert [one["text"] for one in listed(client(talk.out), sort="input")] == talk.shown()
    assert talk.written() == expected
    assert talk.shown() == [text for *_, text in expected]
    assert "talk_00003500" not in (talk.out / "clips.csv").read_text("utf-8")

    for _ in range(3):
        talk.api.post("undo").raise_for_status()
    assert (talk.shown(), logged(talk.out)) == ([text for *_, text in SPANS], [])
    assert talk.written() == SPANS


def test_chosen_readings_follow_their_words_through_a_split_and_a_merge(talk):
    def readings():
        return [row["edit"].get("readings") for row in listed(talk.api, sort="input")[:2]]

    talk.post("One two three four.", "edit", text="I read, you read.", readings={"read#2": "R IY1 D"})
    talk.post("Five six.", "edit", text="We read.", readings={"read#1": "R EH1 D"})
    talk.post("I read, you read.", "split", at=2.25, texts=["I read,", "you read."]).raise_for_status()
    assert readings() == [None, {"read#1": "R IY1 D"}]
    talk.post("you read.", "merge", with_next=True).raise_for_status()
    assert readings() == [None, {"read#1": "R IY1 D", "read#2": "R EH1 D"}]


def test_reverting_a_made_clip_brings_back_what_it_was_made_from(talk):
    talk.post("Five six.", "edit", text="Five, six.")
    talk.post("Seven eight.", "merge", with_next=False)
    talk.post("Five, six. Seven eight.", "split", at=7.0, texts=["Five, six. Seven", "eight."])
    talk.written()
    talk.post("eight.", "revert")
    assert talk.written() == [SPANS[0], (3.5, 5.0, "Five, six."), SPANS[2]]
    talk.post("Five, six.", "revert")
    assert talk.written() == SPANS


def test_merging_two_halves_gives_the_input_s_clip_again(talk):
    talk.post("Five six.", "split", at=4.0, texts=["Five", "six!"])
    talk.post("Five", "merge", with_next=True)
    assert talk.written() == [SPANS[0], (3.5, 5.0, "Five six!"), SPANS[2]]


def test_excluded_sound_comes_back_by_no_merge_and_no_split(talk):
    talk.post("Five six.", "edit", keep=False)
    assert talk.post("Seven eight.", "merge", with_next=False).json()["code"] == "excluded-neighbour"
    talk.post("Five six.", "split", at=4.0, texts=["Five", "six."]).raise_for_status()
    assert talk.written() == [SPANS[0], SPANS[2]]


def test_made_clips_hold_when_the_input_is_cut_otherwise(talk):
    talk.post("One two three four.", "split", at=2.0, texts=["One two", "three four."])
    talk.give([(0.9, 3.1, SPANS[0][2]), *SPANS[1:]])
    assert talk.written() == [(1.0, 2.0, "One two"), (2.0, 3.0, "three four."), *SPANS[1:]]


def test_a_clip_extends_into_its_recording_even_over_an_excluded_one(talk):
    talk.post("Five six.", "edit", keep=False)
    talk.post("Seven eight.", "edit", trim=[4.5, 8.5])
    assert talk.written() == [SPANS[0], (4.5, 8.5, "Seven eight.")]
    assert [json.loads(line)["format"] for line in (talk.out / "edits.jsonl").read_bytes().splitlines()] == [
        1,
        2,
    ]


def test_a_trim_in_the_first_format_still_ends_with_its_clip(tmp_path):
    line = {"format": 1, "source": "a", "audio": "b", "start": 1, "end": 2, "trim": [0.5, 9]}
    (tmp_path / "edits.jsonl").write_text(json.dumps(line))
    assert read_edits(tmp_path)[0].changes == {"trim": [1, 2]}


def test_cuts_that_make_no_sense_are_refused(talk):
    talk.post("Five six.", "edit", speaker="bo")
    codes = [
        talk.post("Five six.", "split", at=5.0, texts=["Five", "six."]),
        talk.post("Five six.", "split", at=4.0, texts=["Five six.", " "]),
        talk.post("Seven eight.", "merge", with_next=True),
        talk.post("Seven eight.", "merge", with_next=False),
    ]
    assert [one.json()["code"] for one in codes] == [
        "bad-split",
        "empty-text",
        "no-neighbour",
        "other-speaker",
    ]
    assert len(logged(talk.out)) == 1


def ids(api, **query):
    return "".join(one["id"] for one in listed(api, **query))


def test_many_clips_change_in_one_step_of_undo(tmp_path):
    rows = [row(f"c{n}", flags=[flag()] * (n % 2)) for n in range(5)] + [
        row("lost", audio=None, flags=[flag()])
    ]
    api = client(catalog(tmp_path, rows))
    assert (
        api.post("many/edit", json={"ids": ids(api, cause="noise"), "changes": {"keep": False}}).json()[
            "count"
        ]
        == 2
    )
    api.post("many/edit", json={"ids": ids(api) + "f" * 16, "changes": {"speaker": "bo"}})
    assert (names(api, status="excluded"), len(names(api, speaker="bo"))) == (["c1", "c3"], 5)
    api = client(tmp_path)
    assert api.post("undo").json()["count"] == 5
    assert logged(tmp_path) == [("c1", {"keep": False}), ("c3", {"keep": False})]
    api.post("many/edit", json={"ids": ids(api), "changes": {"keep": None}})
    assert names(api, status="excluded") == []
    assert api.post("many/edit", json={"ids": ids(api), "changes": {"text": "All."}}).status_code == 422


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ({"find": "cat", "replace": "dog"}, ["dog, dogs.", "a.c \\1", "dog", "我的dog来了"]),
        (
            {"find": "cat", "replace": "x", "whole_words": True, "match_case": True},
            ["Cat, cats.", "a.c \\1", "x", "我的x来了"],
        ),
        ({"find": ".c", "replace": "\\1"}, ["Cat, cats.", "a\\1 \\1", "cat", "我的cat来了"]),
        ({"find": "cat", "replace": ""}, [", s.", "a.c \\1", "cat", "我的来了"]),
    ],
)
def test_replacing_does_what_its_preview_showed(tmp_path, search, expected):
    texts = ["Cat, cats.", "a.c \\1", "cat", "我的cat来了"]
    rows = [row(f"c{n}", text=text, language="zh" if n == 3 else "en") for n, text in enumerate(texts)]
    api = client(catalog(tmp_path, rows))
    body = {"ids": ids(api), "search": search}
    preview = api.post("many/find", json=body).json()
    api.post("many/replace", json=body | {"revision": preview["revision"]}).raise_for_status()
    assert [one["text"] for one in listed(api)] == expected
    previewed = [search["replace"].join(one["parts"][::2]) for one in preview["first"] if one["usable"]]
    assert previewed == [text for text in expected if text not in texts]
    assert (
        api.post("many/replace", json=body | {"revision": preview["revision"]}).json()["code"]
        == "old-preview"
    )
    api.post("undo")
    assert logged(tmp_path) == []


def test_a_doubt_follows_its_word_through_corrections_and_takes_its_flag_along(tmp_path):
    doubts = [{"start": 4, "end": 8, "word": "boat"}, {"start": 17, "end": 21, "word": "noon"}]
    api = client(
        catalog(
            tmp_path, [row("a", text="The boat left at noon.", doubts=doubts, flags=[flag("transcript")])]
        )
    )

    def after(text):
        api.post(f"rows/{id_of(api, 'a')}/edit", json={"text": text})
        (found,) = listed(api)
        return [text[doubt["start"] : doubt["end"]] for doubt in found["doubts"]], names(
            api, cause="transcript"
        )

    assert after("The big goat left at noon.") == (["noon"], ["a"])
    assert after("The big goat left at noonday.") == ([], [])
    assert after("The boat left at noon.") == (["boat", "noon"], ["a"])


def test_a_mended_clip_loses_its_error_and_another_edit_does_not_mend(tmp_path):
    api = client(catalog(tmp_path, [row("a", reason="empty-text", text=""), row("b", reason="too-long")]))
    for name in "ab":
        api.post(f"rows/{id_of(api, name)}/edit", json={"text": "New words."})
    assert names(api, status="skipped") == ["b"]
    api.post(f"rows/{id_of(api, 'b')}/edit", json={"trim": [0, 1]})
    assert [one["mended"] for one in listed(api, status="kept")] == [True, True]


def test_a_set_with_most_clips_skipped_is_mended_a_clip_at_a_time(tmp_path):
    voice = Voice(tmp_path)
    for name in ("d.wav", "e.wav"):
        record(voice.folder / name, seed=ord(name[0]))
    voice.lines |= {f"{name}.wav": f"{name}.wav|ann|en|" for name in "bcde"}
    with pytest.raises(TooManySkippedError):
        voice.prepare()
    voice.edit("b.wav", text="Mended now.")
    with pytest.raises(TooManySkippedError):
        voice.prepare()
    assert voice.texts() == {"a.wav": "The cat sat on the mat.", "b.wav": "Mended now."}


def test_the_edits_of_a_run_that_wrote_nothing_are_still_to_be_applied(tmp_path):
    (voice := Voice(tmp_path)).prepare()
    api = client(voice.out)
    api.post("many/edit", json={"ids": ids(api), "changes": {"keep": False}})
    with pytest.raises(TooManySkippedError, match="No clip can be used"):
        voice.prepare()
    state = api.get("state").json()
    assert (len(voice.texts()), state["counts"]["edit"], state["unwritten"]) == (3, {"pending": 3}, True)


def test_a_stale_edit_names_its_cause_and_is_moved_or_dismissed(tmp_path):
    (voice := Voice(tmp_path)).prepare(max_skipped=1, prune=True)
    record(voice.folder / "d.wav", seed=5)
    for name in ("a.wav", "b.wav", "c.wav"):
        voice.edit(name, text=f"Now {name[0]}.")
    record(voice.folder / "a.wav", seed=9)
    (voice.folder / "b.wav").unlink()
    voice.lines["c.wav"] = "d.wav|ann|en|Another."
    voice.prepare(prune=True)
    api = client(voice.out)
    stale = api.get("stale").json()
    assert [(one["cause"], one["movable"]) for one in stale] == [
        ("changed", True),
        ("unreadable", False),
        ("gone", False),
    ]
    assert not api.get("state").json()["outdated"]
    move = {"anchor": stale[0]["anchor"], "onto": stale[0]["id"]}
    api.post(f"rows/{move['onto']}/edit", json={"text": "Its own."}).raise_for_status()
    assert api.post("stale", json=move).json()["code"] == "own-edit"
    api.post("undo")
    api.post("stale", json=move).raise_for_status()
    api.post("stale", json={"anchor": stale[2]["anchor"]}).raise_for_status()
    assert api.get("state").json()["stale"] == 1
    assert [edit.source for edit in voice.prepare().stale_edits] == ["b.wav"]
    assert voice.texts()["a.wav"] == "Now a."


def test_an_index_that_is_damaged_or_of_other_rows_is_made_again(tmp_path):
    client(catalog(tmp_path, [row("a"), row("b")]))
    assert names(client(catalog(tmp_path, [row("b"), row("a")]))) == ["b", "a"]
    for content in (b"", (tmp_path / INDEX).read_bytes()[:-40], np.zeros(9).tobytes()):
        (tmp_path / INDEX).write_bytes(content)
        assert names(client(tmp_path)) == ["b", "a"]


@pytest.mark.parametrize(("labels", "reason"), [({}, "other-voice"), ({"speaker": "bo"}, None)])
def test_a_made_clip_leaves_with_its_voice_unless_it_is_given_a_speaker(tmp_path, labels, reason):
    clip = Clip(tmp_path / "a.wav", start=1.0, end=3.0)
    edits = [Edit(Anchor("a.wav", "d", 1.0, 2.0), {"cut": "made", "text": "One.", **labels})]
    matches = Matches(edits, {clip.source: "d"}, tmp_path, {}, {clip.source: 1})
    *_, (made, error) = recut([(clip, ClipError("other-voice", ""))], matches.of(clip.source), matches)
    assert (made.end, error and error.reason) == (2.0, reason)
