"""Made-up speech whose boundaries are known: each sound is a steady buzz or hiss with a colour of its own."""

import zlib

import numpy as np
import soundfile

from tests.sets import write_list
from voxprep.models.aligner.sounds import FAMILY
from voxprep.stages.pronounce import spell, spoken_words
from voxprep.text.lexicon import Lexicon

RATE = 16000
VOCABULARY = {
    "en": "see moon fish lake soon mass leaf shame knee coffee sun keep loose cash",
    "zh": "妈妈 西瓜 上山 发现 米饭 考试 森林 色素 沙漠 苦力",
    "yue": "心 山 花 飛 媽 三 書 雞 新 米 十 四",
    "ja": "さかな すし みかん かさ なつ しま くも はな",
    "ko": "사람 나무 소리 바다 하늘 시간 마음 수박",
}
_HISSED = {"stop", "closure", "affricate", "sibilant", "fricative", "breath"}


def _sound(sound, samples, random, pitch):
    own = np.random.default_rng(zlib.crc32(sound.encode()))
    hertz = np.fft.rfftfreq(samples, 1 / RATE)
    if FAMILY[sound] in _HISSED:
        source, level = random.standard_normal(samples), 0.05 if FAMILY[sound] == "sibilant" else 0.01
        peaks = own.uniform([2000, 4500], [4500, 7000])
    else:
        source = (np.arange(samples) % round(RATE / pitch) == 0) + 0.01 * random.standard_normal(samples)
        level = 0.04 if FAMILY[sound] == "nasal" else 0.15
        peaks = own.uniform([200, 900, 2300], [700, 2200, 3500])
    colour = sum(1 / (1 + ((hertz - peak) / (0.12 * peak)) ** 2) / n for n, peak in enumerate(peaks, 1))
    wave = np.fft.irfft(np.fft.rfft(source) * colour, samples)
    return level * wave / wave.std()


def say(path, text, language="en", seed=0, pitch=120, tones=None):
    """Write the recording, and return each phone as (label, start, end). `tones` scale the pitch."""
    random = np.random.default_rng(seed)
    parts, phones = [np.zeros(random.integers(1600, 4000))], []
    for word in spoken_words(spell(text, language, Lexicon())):
        for phone in word.phones:
            start = sum(map(len, parts))
            own = pitch * (tones or {}).get(phone.label[-1], 1)
            parts += [_sound(sound, random.integers(900, 2000), random, own) for sound in phone.sounds]
            phones.append((phone.label, start / RATE, sum(map(len, parts)) / RATE))
        if random.random() < 0.25:
            parts.append(np.zeros(random.integers(2400, 4800)))
    wave = np.concatenate([*parts, np.zeros(2400)])
    soundfile.write(path, wave + 3e-4 * random.standard_normal(len(wave)), RATE)
    return phones


def corpus(folder, language="en", clips=12):
    """The lines of a list in `folder`, and the true phones by clip name."""
    folder.mkdir(parents=True, exist_ok=True)
    random, lines, truth = np.random.default_rng(0), [], {}
    for seed in range(clips):
        name = f"{language}{seed}"
        text = " ".join(random.choice(VOCABULARY[language].split(), 6, replace=False))
        truth[name] = say(folder / f"{name}.wav", text, language, seed)
        lines.append(f"{name}.wav|anna|{language}|{text}")
    write_list(folder / "in.list", lines)
    return lines, truth
