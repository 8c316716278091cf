import numpy as np
import pytest
from praatio import textgrid

from benchmarks.flags import FAULTS, causes, examples_in, measured, noisy, read
from tests.shared_data import shared
from tests.stages.measure.sounds import demo, of
from voxprep.stages.measure.flags import judge
from voxprep.stages.measure.norms import Measured
from voxprep.stages.measure.scales import MEASURES

PROMISED = [
    "1% clipped",
    "white noise, 15 dB",
    "pink noise, 15 dB",
    "4 kHz Butterworth, order 8",
    "4 s of dead air",
    "MP3 copy, 64 kbit/s",
]


def clip(name="a", speaker="s", language="en", **measures):
    return Measured(name, speaker, language, measures)


@pytest.mark.parametrize("folder", ["ljspeech", "zh_aishell1", "en_librispeech", "ja_commonvoice"])
def test_real_clips_are_flagged_for_their_faults_and_seldom_otherwise(folder):
    examples = examples_in(shared("speech", folder))
    clean = [example.judged_as(measured(*read(example.path))) for example in examples]
    assert sum(map(bool, causes(clean))) <= 0.05 * len(clean)
    for cause, spoil in map(FAULTS.get, PROMISED):
        spoilt = [one.judged_as(measured(*spoil(*read(one.path)))) for one in examples[1::11]]
        assert all(cause in found for found in causes(clean + spoilt)[len(clean) :]), cause


@pytest.mark.parametrize(
    ("cause", "measure", "fine", "bad", "worse"),
    [
        ("clipping", "clipping", 0.001, 0.01, 0.3),
        ("noise", "snr", 20, 15, -20),
        ("bandwidth", "bandwidth", 7600, 5000, 2000),
        ("silence", "lead", 1, 3, 30),
        ("silence", "trail", 1, 3, 30),
        ("silence", "pause", 1, 3, 30),
        ("level", "loudness", -38, -50, -69),
        ("level", "peak", -20, -50, -90),
        ("mos", "mos", 3, 2, 1),
        ("speaking-rate", "speaking_rate", 6, 12, 300),
        ("speaking-rate", "speaking_rate", 2, 1, 0),
    ],
)
def test_severity_grows_past_each_limit(cause, measure, fine, bad, worse):
    none, [flag], [worst] = judge([clip(**{measure: value}) for value in (fine, bad, worse)])
    assert none == []
    assert (flag.cause, flag.measure, flag.value) == (cause, measure, bad)
    assert min(fine, bad) <= flag.limit <= max(fine, bad)
    assert 1 < flag.severity < worst.severity <= 3


def test_trimmed_words_are_flagged_for_noise_only_if_they_have_it():
    words = []
    for grid in sorted(shared("speech", "ljspeech", "textgrids_mfa").glob("*.TextGrid"))[::3]:
        samples, rate = read(shared("speech", "ljspeech", "wavs", f"{grid.stem}.flac"))
        spans = textgrid.openTextgrid(str(grid), False).getTier("words").entries
        words += [(samples[round(a * rate) : round(b * rate)], rate) for a, b, _ in spans if b - a >= 0.25]

    def share(sounds):
        return np.mean(["noise" in found for found in causes([clip(**measured(*one)) for one in sounds])])

    assert share(words) < 0.02
    assert min(share(noisy(*word, slope=slope) for word in words) for slope in (0, 1)) > 0.9


def test_a_few_vowels_are_not_taken_for_clipping():
    for path in sorted(shared("speech", "en_librispeech", "wavs").iterdir())[:3]:
        samples, rate = read(path)
        for start in range(0, len(samples) - rate, rate // 5):
            assert measured(samples[start : start + round(0.4 * rate)], rate)["clipping"] < 0.003


def test_missing_measures_are_no_fault():
    verdict = judge([clip(), clip(**dict.fromkeys([*MEASURES, "signature", "misfit"]))])
    assert verdict == [[], []]
    assert judge([]) == []


def test_a_silent_clip_has_one_flag():
    [[flag]] = judge([clip(**of(np.zeros(80000), 16000))])
    assert (flag.cause, flag.severity) == ("level", 3)


def test_a_low_native_rate_is_no_flag_and_upsampling_is():
    native = [clip(sample_rate=22050, bandwidth=10500)] * 32 + [clip(sample_rate=16000, bandwidth=7600)]
    verdict = judge(
        [*native, clip(sample_rate=48000, bandwidth=7600), clip(sample_rate=48000, bandwidth=4000)]
    )
    assert [len(flags) for flags in verdict] == [0] * 33 + [1, 1]


def test_rate_and_level_are_judged_among_the_same_speaker_and_language():
    usual = [clip(speaking_rate=rate, speech=5, loudness=-20) for rate in np.linspace(3.6, 4.4, 12)]
    odd = {"speaking_rate": 7.5, "speech": 5, "loudness": -36}
    others = [clip(speaker="t", **odd), clip(language="zh", **odd), clip(speaking_rate=7.5, speech=0.8)]
    found = causes([*usual, *others, clip(language="ja", speaking_rate=11), clip(**odd)])
    assert found == [set()] * 16 + [{"speaking-rate", "level"}]


def test_a_misfit_names_its_word_and_comes_before_lesser_faults():
    [flags] = judge([clip(fit=0.05, misfit=True, worst_word="{x}", lead=2.5)])
    assert [flag.cause for flag in flags] == ["transcript", "silence"]
    assert "{x}" in flags[0].message


def test_only_the_later_copy_is_flagged():
    first, [flag] = judge([clip(name, signature=of(*demo())["signature"]) for name in ("b.wav", "a.wav")])
    assert (first, flag.cause, flag.other) == ([], "duplicate", "b.wav")
