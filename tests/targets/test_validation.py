import tempfile
from collections import Counter
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from voxprep.engine.state import State
from voxprep.targets.validation import SplitClip, Validation

VALIDATION = Validation(one_in=5, most=4)


def members_of(pairs):
    return [SplitClip(f"{i}.wav", speaker, group) for i, (speaker, group) in enumerate(pairs)]


def fresh_state(folder):
    return State(Path(tempfile.mkdtemp(dir=folder)), "any", read_only=False)


def test_each_group_gives_its_share_whatever_the_order(tmp_path):
    members = members_of([("a", "zh")] * 50 + [("a", "en")] * 14 + [("a", "ja")] * 2)
    held = VALIDATION.names(members, fresh_state(tmp_path))
    assert Counter(m.group for m in members if m.name in held) == {"zh": 4, "en": 2, "ja": 1}
    assert held == VALIDATION.names(members[::-1], fresh_state(tmp_path))


@settings(deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from(["zh", "en"])), min_size=1), st.randoms())
def test_every_speaker_and_group_is_trained_on_as_clips_come_and_go(tmp_path_factory, pairs, random):
    everything, state = members_of(pairs), fresh_state(tmp_path_factory.getbasetemp())
    for _ in range(4):
        members = random.sample(everything, random.randint(1, len(everything)))
        held = VALIDATION.names(members, state)
        trained = [member for member in members if member.name not in held]
        assert {m.speaker for m in trained} == {m.speaker for m in members}
        assert {m.group for m in trained} == {m.group for m in members}
        assert bool(held) == VALIDATION.is_possible(members)
        assert VALIDATION.names(members, state) == held


def test_a_set_of_many_blocks_and_passes_is_split_as_a_small_one_is(tmp_path, monkeypatch):
    members = members_of([(f"s{i // 2}", "zh" if i % 9 else "en") for i in range(60)])

    def splits():
        state = fresh_state(tmp_path)
        held = [VALIDATION.names(iter(some), state) for some in (members[:12], members, members[20:])]
        return held, (state.out / ".voxprep-state/split.jsonl").read_bytes()

    whole = splits()
    monkeypatch.setattr("voxprep.blocks.sequence.SIZE", 7)
    monkeypatch.setattr("voxprep.targets.validation._SHORTLIST", 2)
    assert splits() == whole
    # The first clips were trained on or held out, and stay so.
    assert whole[0][1] & {member.name for member in members[:12]} == whole[0][0]
