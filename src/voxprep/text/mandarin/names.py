"""Finds names that no dictionary lists. Their characters often have other readings than usual."""

from __future__ import annotations

import re

import rjieba

from voxprep.text.chinese import cedict
from voxprep.text.mandarin.clause import Clause

_TITLE = re.compile("某|先生|女士|小姐|老师|医生|教授|经理|师傅|同学")


def is_surname(clause: Clause, index: int, position: int) -> bool:
    """Tell whether a name begins at `position`, which is in token `index`."""
    token, before, after = clause.tokens[index], clause.token(index - 1), clause.token(index + 1)
    if position != token.start:
        return False
    if len(token.text) > 1:
        return token.tag.startswith("nr") and len(token.text) == 3 and not cedict.has(token.text[1:])
    if before.text == "姓" or _TITLE.match(clause.text, position + 1):
        return True
    # After a noun it rather ends that word, as 区 does the name of a district.
    if before.tag.startswith(("n", "m", "f")):
        return False
    if len(after.text) == 2 and (after.tag.startswith("nr") or (after.tag == "ns" and not before.text)):
        return True
    # jieba's guesser of new words knows what names look like.
    word, tag = rjieba.tag(clause.text[position : position + 6], True)[0]
    return bool(tag.startswith("nr") and len(word) > 1)


def stands_alone(clause: Clause, position: int) -> bool:
    """Tell whether the character is part of no name, by jieba's guesser of new words."""
    end = start = max(position - 8, 0)
    for word, tag in rjieba.tag(clause.text[start : position + 8], True):
        if (end := end + len(word)) > position:
            return len(word) == 1 or not tag.startswith("n")
    return True
