"""Finds names that no dictionary lists. Their characters often have other readings than usual."""

from __future__ import annotations

import re

import rjieba

from voxprep.text.chinese import cedict
from voxprep.text.mandarin.clause import Clause, TaggedWord, tag_of

_TITLE = re.compile("某.?|同学|先生|医生|老板|书记|经理|教[授练]|主[任席]")
# A noun for a person's post or kin, by its last character: 局长, 律师, 阿姨.
_POST = re.compile(".{1,2}[长师傅官士姐哥姨叔奶爷]")
# These are surnames far less often than they are words, or parts of them: 见过王明.
_RATHER_WORDS = "过还都累观角舍召祭扁冠澹"
_PLACES = tuple("庄村镇乡县市")


def is_surname(clause: Clause, index: int, position: int) -> bool:
    """Tell whether a name begins at `position`, which is in token `index`."""
    token, before, after = clause.tokens[index], clause.token(index - 1), clause.token(index + 1)
    if position != token.start:
        return False
    if clause.text[position] in _RATHER_WORDS and before.text != "姓":
        return False
    if len(token.text) > 1:
        return token.tag.startswith("nr") and len(token.text) == 3 and not cedict.has(token.text[1:])
    if before.text == "姓":
        return True
    if after.text.startswith(_PLACES):
        return False
    if _is_title(after):
        # After a subject or an adverb it is the verb: 他任所长.
        return not before.tag.startswith(("r", "d", "nr")) or not cedict.verb_readings(token.text)
    # After a noun it rather ends that word, as 区 does the name of a district.
    if before.tag.startswith(("n", "m", "f")) and not (_is_title(before) or before.text[-1] in "人者员"):
        return False
    kind = tag_of(after.text) if len(after.text) == 2 else ""
    # A character that jieba knows as no word, or only as a name, may have any word as its given name.
    if kind.startswith("nr") or (kind == "ns" and not before.text) or (kind and token.tag in ("nr", "zg")):
        return True
    # jieba's guesser of new words knows what names look like.
    word, tag = rjieba.tag(clause.text[position : position + 6], True)[0]
    return bool(tag.startswith("nr") and len(word) > 1)


def _is_title(word: TaggedWord) -> bool:
    return bool(_TITLE.fullmatch(word.text) or (word.tag.startswith("n") and _POST.fullmatch(word.text)))


def stands_alone(clause: Clause, position: int) -> bool:
    """Tell whether the character is part of no name, by jieba's guesser of new words."""
    end = start = max(position - 8, 0)
    for word, tag in rjieba.tag(clause.text[start : position + 8], True):
        if (end := end + len(word)) > position:
            return len(word) == 1 or not tag.startswith("n")
    return True
