"""Sentences a second on one core for every language and trainer, and the English guesser's accuracy.

Run: python benchmarks/phonemes.py
"""

from __future__ import annotations

import argparse
import itertools
import random
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial

from voxprep.errors import MissingExtraError
from voxprep.targets.bert_vits2 import spelling as bert_vits2
from voxprep.targets.gpt_sovits import spelling as gpt_sovits
from voxprep.text.english import guesser
from voxprep.text.english.dictionary import unstressed
from voxprep.text.resources import Resources

# A sentence takes one phrase from each row. {n} is a number, and {name} an invented English word.
PHRASES = {
    "en": (
        "Last year |On March 3, |After lunch |At 9:45 |In {n} days |Before dawn |Once again |By then ",
        "my sister |Dr. {name} |the old farmer |our cook |a BBC reporter |the boys |nobody |the pilot ",
        "read |carried |didn't want |will record |had ordered |counted |paid ${n} for |looked for ",
        "{n} letters |the live show |a box |fresh bread |{n} kg of rice |the map |some tools |two songs ",
        "at home.|near the bank.|for a friend!|in the rain.|without a word.|on the train?|again.|upstairs.",
    ),
    "zh": (
        "昨天下午，|三月八号，|开完会以后，|早上9:45，|过了{n}天，|天还没亮，|不一会儿，|听说",
        "我姐姐|王医生|那位老农民|我们的邻居|银行的行长|孩子们|一个记者|小李",
        "在重庆|在车站旁边|在家里|冒着大雨|用iPhone|花了{n}元|高高兴兴地|不得不",
        "买了|找到了|数了数|带走了|准备好了|看了一看|卖掉了|收到了",
        "{n}封信。|一个很重的箱子。|新鲜的水果！|{n}kg大米。|那张地图。|一些工具吗？|两本好书。|30%的货。",
    ),
    "yue": (
        "尋日下晝，|三月八號，|開完會之後，|朝早9:45，|過咗{n}日，|天都未光，|冇幾耐，|聽講",
        "我家姐|黃醫生|嗰個伯伯|我哋隔籬屋|銀行經理|啲細路|一個記者|阿明",
        "喺旺角|喺車站附近|喺屋企|落緊雨都|用iPhone|使咗{n}蚊|好開心噉|終於",
        "買咗|搵到|數過|攞走咗|準備好|睇過|賣咗|收到",
        "{n}封信。|一個好重嘅箱。|啲生果！|{n}斤米。|嗰張地圖。|啲工具呀？|兩本書。|三成嘅貨。",
    ),
    "ja": (
        "昨日の午後、|三月の初めに、|会議のあとで、|朝9時45分に、|{n}日後、|夜明け前に、|しばらくして、|実は",
        "姉は|田中先生は|年老いた農夫は|隣の人が|銀行員が|子供たちは|記者が|彼女は",
        "東京で|駅の近くで|家で|雨の中で|スマホで|{n}円で|嬉しそうに|ようやく",
        "{n}通の手紙を|重い箱を|新鮮な果物を|お米を|その地図を|道具を|二冊の本を|切符を",
        "買いました。|見つけた。|数えました。|運んだ！|用意したの？|眺めていた。|売りました。|受け取った。",
    ),
    "ko": (
        "어제 오후에 |삼월 초에 |회의가 끝나고 |아침 9시 45분에 |{n}일 뒤에 |해가 뜨기 전에 |잠시 후 |사실 ",
        "우리 언니는 |김 선생님은 |늙은 농부가 |옆집 사람이 |은행원이 |아이들은 |KBS 기자가 |그 학생은 ",
        "종로에서 |역 앞에서 |집에서 |빗속에서 |같이 |{n}원에 |기쁘게 |결국 ",
        "편지 {n}통을 |무거운 상자를 |신선한 과일을 |쌀을 |그 지도를 |국물을 |책 두 권을 |꽃잎을 ",
        "샀습니다.|찾았어요.|세었다.|옮겼다!|준비했나요?|보고 있었다.|팔았습니다.|받았어요.",
    ),
}


def sentences(language: str, count: int) -> list[str]:
    """Different sentences, so that no cache of lines can help. Every invented word is new too."""
    rng = random.Random(0)
    templates = [
        "".join(parts) for parts in itertools.product(*(row.split("|") for row in PHRASES[language]))
    ]
    return [
        template.format(
            n=rng.randint(2, 999),
            name="".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(4)).title(),
        )
        for template in rng.sample(templates, count)
    ]


def speed(spell: Callable[[str], object], lines: Sequence[str]) -> float:
    """Sentences per second of CPU time, after a tenth of them have loaded the dictionaries."""
    warm_up = len(lines) // 10
    for line in lines[:warm_up]:
        spell(line)
    start = time.process_time()
    for line in lines[warm_up:]:
        spell(line)
    return (len(lines) - warm_up) / (time.process_time() - start)


def edit_distance(a: Sequence[str], b: Sequence[str]) -> int:
    above = list(range(len(b) + 1))
    for x in a:
        row = [above[0] + 1]
        for y, diagonal, up in zip(b, above, above[1:], strict=False):
            row.append(min(up + 1, row[-1] + 1, diagonal + (x != y)))
        above = row
    return above[-1]


def guesser_accuracy(method: str, key: Callable[[str], str]) -> None:
    """Hold out the words whose key hashes into a fortieth of the range, train on the rest, and score."""
    words = guesser.training_words()
    held_out = {word: phones for word, phones in words if zlib.crc32(key(word).encode()) % 40 == 7}
    model = guesser.Guesser.train([entry for entry in words if entry[0] not in held_out])
    pairs = [(model.guess(word), phones) for word, phones in held_out.items()]
    total = sum(len(right) for _, right in pairs)
    stressed = 1 - sum(edit_distance(*pair) for pair in pairs) / total
    bare = 1 - sum(edit_distance(*map(unstressed, pair)) for pair in pairs) / total
    print(f"guesser, {len(pairs)} {method}: {bare:.1%} of phones right, {stressed:.1%} with stress")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, default=2000, help="for each language and trainer")
    count = parser.parse_args().sentences
    extras = Resources()
    for language in PHRASES:
        spellers = {
            "GPT-SoVITS v2": partial(gpt_sovits.spell, language=language, version="v2", extras=extras)
        }
        if language in bert_vits2.LANGUAGES:
            spellers["Bert-VITS2"] = partial(bert_vits2.spell, language=language, extras=extras)
        lines = sentences(language, count * len(spellers))
        for index, (trainer, spell) in enumerate(spellers.items()):
            try:
                result = f"{speed(spell, lines[index * count : (index + 1) * count]):6.0f} sentences/s"
            except MissingExtraError as error:
                result = str(error)
            print(f"{language:4}{trainer:15}{result}")
    guesser_accuracy("words held out at random", lambda word: word)
    guesser_accuracy("words held out with all that share their first five letters", lambda word: word[:5])


if __name__ == "__main__":
    main()
