"""Finds the syllables that have the neutral tone, by CC-CEDICT and by rules of grammar."""

from __future__ import annotations

import re
from collections.abc import Iterator

from voxprep.text.chinese import cedict
from voxprep.text.mandarin.clause import Clause, TaggedWord, is_word, tag_of

_DOUBLED_NOUNS = "爸妈爹爷奶姥哥姐弟妹叔婶伯舅姑嫂公婆太娃宝星猩狒蝈蛐饽谢"
_NO_RAISING = re.compile(r"(.)\1|耳朵|马虎|指甲")
_VERB_AND_OBJECT = "画数扇钉盖包锁是有来去"
_FULL_ZI = re.compile(
    "(?:[电原分离粒质中量光因孢精卵男女父母弟王太天君公孔孟庄墨荀莲瓜松棋学才赤游浪独养长次幼爱孝逆甲世"
    "犬臣诸夫童仙骄之生教得]|五味|枸杞|韩非)子$"
)
_PARTICLES = "吧呢啊呐嘛吗呀啦呗哟喽啰哦喔"
_NOT_PARTICLES = re.compile("(?:[酒网贴氧书迪]吧|[毛花]呢|唢呐|[哎咿]呀|[哗呼]啦|吟哦)$")
_DEGREES = ("很", "太", "真", "挺", "更", "特别", "非常")
_EXPERIENCES = "去来看见听吃喝说想学做读写用玩住试爱提谈买教当到有问讲"


def neutral_positions(clause: Clause, neutral_guo: bool) -> Iterator[int]:
    """Yield the positions of the clause's neutral syllables."""
    for index, token in enumerate(clause.tokens):
        before = clause.token(index - 1)
        describes = before.text in _DEGREES or clause.text.startswith(("多了", "得很", "极了"), token.end)
        offsets = _in_word(token, clause.syllables[token.start : token.end], describes)
        yield from (token.start + offset for offset in offsets)
        if _is_grammar(before, token) or (neutral_guo and _is_aspect(before, token)):
            yield token.end - 1


def _in_word(token: TaggedWord, syllables: list[str], describes: bool) -> Iterator[int]:
    """Yield the offsets that are neutral in a word. `describes` says that it stands as an adjective."""
    word = token.text
    is_idiom = token.tag == "i" and len(word) > 3
    for offset in range(1, len(word)):
        pair = word[offset - 1 : offset + 1]
        # A listed word also counts as the head or the tail of a longer one: 葡萄酒, 小朋友.
        at_edge = offset == len(word) - 1 or (offset == 1 and not is_word(word[1:]))
        # The suffixes 儿 and 子 are left to rules.
        listed = pair[1] not in "儿子" and cedict.neutral_ending(pair, describes) == syllables[offset][:-1]
        # A light third tone still raises the one before it, as in 小姐, so sandhi must see it.
        raises = syllables[offset - 1][-1] == syllables[offset][-1] == "3" and not _NO_RAISING.match(pair)
        if (
            (listed and at_edge and not is_idiom and not raises)
            or (pair[0] == pair[1] and pair[0] in _DOUBLED_NOUNS)
            or (pair[1] == "个" and pair[0] in "一二三四五六七八九十百千万几两半多各整每这那哪有是")
        ):
            yield offset


def _is_grammar(before: TaggedWord, token: TaggedWord) -> bool:
    """Tell whether the word ends in a particle, a suffix or a repeat."""
    word, last = token.text, token.text[-1]
    if last in _PARTICLES:
        return not _NOT_PARTICLES.search(word)
    if len(word) == 1:
        return word == "个" or (word == before.text and _is_light_verb(word))
    if word == last * 2:
        # A doubling that CC-CEDICT lists as no verb, such as 偷偷, keeps its tones.
        is_other_word = token.tag[0] in "dzm" or (cedict.has(word) and not cedict.verb_readings(word))
        return not is_other_word and _is_light_verb(last)
    if last == "子":
        is_name = len(word) > 2 and token.tag in ("nr", "nrt", "nrfg", "i")
        return not (is_name or _FULL_ZI.search(word))
    if last in "上下里":
        return token.tag in ("s", "f") and word[-2] not in "以之向上" and word not in ("地下", "天下")
    return last in "来去" and word[-2] in "上下进出回过起开"


def _is_light_verb(character: str) -> bool:
    """Tell whether doubling it means "a little", as in 看看. In 画画 the second is the object."""
    return character not in _VERB_AND_OBJECT and (character in "试尝歇等逛" or tag_of(character) == "v")


def _is_aspect(before: TaggedWord, token: TaggedWord) -> bool:
    if token.text == "过":
        return before.tag.startswith("v") and before.text not in ("要", "会", "能", "想", "是", "可以")
    return len(token.text) == 2 and token.text[1] == "过" and token.text[0] in _EXPERIENCES
