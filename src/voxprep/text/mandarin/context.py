"""The readings of common polyphones that no dictionary word settles, from what stands around them."""

from __future__ import annotations

import re
from typing import NamedTuple

from voxprep.text.mandarin.clause import Clause

_REACH = 12


class _Rule(NamedTuple):
    """Every pattern that is given must fit.

    `before` must end, and `after` begin, at the character. `word` is all of the word that holds it, and
    `word_before` all of the one before. The tags are the starts of jieba's tags for that word and its
    neighbours. `later` must begin the tags of all the words that follow, with a space after each.
    """

    reading: str
    before: str = ""
    after: str = ""
    word: str = ""
    word_before: str = ""
    tag: str = ""
    tag_before: str = ""
    tag_after: str = ""
    later: str = ""


_NUMBER = "[零一二两三四五六七八九十百千万几半]"
_COUNT = "[零一二两三四五六七八九十百千万几半每这那哪]"
_PERSON = "[我你您他她它咱们谁]"
_DEGREE = "(?:[很太真挺最更较超好多越不]|非常|特别|[这那多]么|比较|十分|有点儿?)"
_MODAL = "(?:[要会能想去来在再没不]|可以|喜欢|开始|正在|已经)"

# For each character the first rule that fits decides.
_RULES = {
    "地": [
        _Rule("di4", before="(?:^|[的块片亩扫种拖满遍此该各两某在落倒着]|[^一]一)", tag_before="(?![zil])"),
        _Rule("de5", word="地", after="(?![上下里的])."),
        _Rule("de5", word="地", after="[上下]", tag_before="[adzil]"),
        _Rule("de5", word="..+地", tag="[adzl]", after="(?!的)."),
        _Rule("de5", word=r".*(.)\1地", after="(?!的)."),
        _Rule("de5", word="地.", tag_before="ad|z|i", after="[被说看走去笑问对把向将]"),
    ],
    "得": [
        _Rule("de2", before="[获取赢难心所不应求博夺习自独可而]", word="..+"),
        _Rule("de2", word="得", after="了(?!$)|[过到]|.{0,3}[分奖]$|第", tag_before="(?![va])"),
        _Rule(
            "dei3", word="得", before=f"(?:^|{_PERSON}|[都还也就总可又才少]|必须|一定|可能|恐怕)", after="."
        ),
        _Rule("dei3", word="[就还可也都]得", after="."),
        _Rule("dei3", word="得", tag_before="[tr]", tag_after="[vpd]"),
        _Rule("de2", word="得", before="(?:^|[不])"),
        _Rule("de5", word="得|.+得.*"),
    ],
    "为": [
        _Rule("wei2", before="(?:[以称视]|[被把将][^为]+[评选定列封])[^为]{0,8}", word="为"),
        _Rule("wei4", word="为", word_before="[不就也还都只将正]?[别要会想在]|不[用必]|愿意"),
        _Rule("wei4", word="为", before="^", later="(?:(?:[ad]d? )?v |.+ (?:v|ad?) $)"),
        _Rule("wei2", after=f"{_NUMBER}(?![个位名些家下起])|百分之|负|.{{1,6}}所", word="为"),
        _Rule("wei2", word=".+为.*"),
        _Rule("wei4", after=f"{_PERSON}|自己|大家|.*(?:而|服务|准备|提供|做|感到|加油)"),
        _Rule("wei2", word="为", tag_before="v(?!n)", before="(?<![是要会能想来去在意有该续])"),
        _Rule("wei2", word="为", after=".{1,4}$", tag_after="(?!v)", later="(?!.* [va] $)"),
        # Before the clause's verb it is "for".
        _Rule("wei4", word="为", tag_before="(?!v$)", later=r".+ [va] "),
    ],
    "长": [
        _Rule("chang2", before=_DEGREE, after="(?![得大出高胖了])"),
        _Rule("chang2", after=f"{_NUMBER}|[约达度的]", word="长.?"),
        _Rule("zhang3", word="长", after="[得了着出在满成个]"),
        _Rule("zhang3", word="长", before="[会能在没才刚]", after="."),
        _Rule("zhang3", word="长", before=".[上里]", after=".", tag_after="(?!u)"),
        _Rule("chang2", word="长.*"),
    ],
    "只": [
        _Rule("zhi1", before=f"(?:{_COUNT}|{_NUMBER}多)", after="(?![是有能要会好不想得])"),
        _Rule("zhi1", before="[好很许]多", tag_after="[na]|$"),
    ],
    "还": [
        _Rule("huan2", word="还", after="[了的吧呀啊吗]?$"),
        _Rule("huan2", word="还", after=f"{_PERSON}们?(?:[的钱]|{_NUMBER}|$)"),
    ],
    "了": [
        _Rule("liao3", before="[^得]不", after="(?!解)", word=".*不了.*"),
        _Rule("liao3", before=".[不得]", word=".[不得]了"),
        _Rule("liao3", before=".不", word="了"),
    ],
    "行": [
        _Rule("hang2", before=f"(?:第{_NUMBER}+|[两三四五六七八九十几每]|[上下]一)", after="(?![为动驶走])")
    ],
    "种": [
        _Rule("zhong3", before=f"(?:{_COUNT}|[各某多品物])"),
        _Rule("zhong4", word="种", before=f"(?:{_MODAL}|{_PERSON}|[里上地前后])"),
        _Rule("zhong4", word="种", after="[的得过一些点]"),
    ],
    "数": [
        _Rule("shu3", word="数", after="[了着一过得]"),
        _Rule("shu3", word="数", before=f"(?:{_MODAL}|{_PERSON}|就)", after=f"(?!{_NUMBER}|[年月日次])"),
    ],
    "教": [_Rule("jiao1", word="教", after=".", tag_before="(?!n[srtz])")],
    "重": [_Rule("chong2", word="重", after="(?![达约了得有要是])", tag_after="v", before="(?<![很太最更])")],
    "调": [
        _Rule("tiao2", word="调[到至]?", after=f"[到至]了?(?:{_NUMBER}|最|静音)"),
        _Rule("diao4", word="调", after="[到至往去来走回任]"),
        _Rule("tiao2", word="调", after="."),
    ],
    "倒": [
        _Rule("dao3", word="倒", after="了?$"),
        _Rule("dao3", word=".倒", tag="v"),
        _Rule("dao3", word="倒", tag_before="v", after="[在了]"),
    ],
    "干": [
        _Rule("gan1", word="干", before="(?:[很太真挺越]|[变已]|头发|衣服|嘴唇?|嗓子|[水泪墨漆]|皮肤)"),
        _Rule("gan1", word="干", after="又.$"),
        _Rule("gan1", word="干..", tag="n", after="(?!.?[活事])"),
        _Rule(
            "gan1", word="干", tag_after="n(?![rs])", after="(?!.?[活事]|工作|革命|家务|[本老]行|买卖|生意)"
        ),
    ],
    "空": [_Rule("kong4", word="空", before="[有没]")],
    "假": [_Rule("jia4", word="假", before="(?:[请放休].{0,4}|天的?)")],
    "觉": [_Rule("jiao4", word="觉", before="睡.{0,5}")],
    "着": [_Rule("zhao2", word="着|.[不得]着", before=".[不得]"), _Rule("zhao2", word="着", after="了$")],
    "率": [
        _Rule("shuai4", word="率.", tag="[vd]"),
        _Rule("shuai4", word="率", tag_before="r|n[rt]", tag_after="[nm]"),
        _Rule("shuai4", word="率", after="[军兵部队众团]"),
    ],
    "系": [_Rule("ji4", word="系", after="[了个在]|一下|不[上住紧]", tag_before="(?!n[tz]?$|[jbm])")],
    "粘": [
        _Rule("zhan1", word="粘", after="[在了着住到上好起得不]|一[下起]"),
    ],
    "差": [
        _Rule("cha1", word="差", before="之"),
        _Rule("cha4", word="差", before=f"(?:^|[还就只才]|{_DEGREE})"),
    ],
    "闷": [_Rule("men1", word="闷", after="[在着得哼]")],
    "弄": [_Rule("long4", word="弄", before=f"{_NUMBER}{{2}}")],
    "转": [_Rule("zhuan4", word="转", after=f"[了个]?{_NUMBER}*圈")],
    "钉": [_Rule("ding4", word="钉", after="[在个了上到进好]", tag_before="(?![mq])")],
    "咯": [_Rule("lo5", word="咯", before="[^咯]", after="$")],
    "切": [_Rule("qie1", word="切")],
    "量": [_Rule("liang2", word="量", before=f"(?:{_MODAL}|{_PERSON}|先)")],
    "弹": [_Rule("tan2", word="弹", before="(?<![枚颗发中])")],
    "处": [_Rule("chu3", word="处", before=f"(?:{_MODAL}|[正好难])", after=".")],
    "盛": [_Rule("cheng2", word="盛", after=f"[了点些着]|{_NUMBER}")],
    "载": [_Rule("zai3", word="载|.+载", before=_NUMBER, after="(?![着有人客货重入])")],
    "卷": [
        _Rule("juan4", before=f"第{_NUMBER}+"),
        _Rule("juan4", word="卷", after=f"{_NUMBER}{{2}}"),
    ],
    "曲": [_Rule("qu3", word="曲|..+曲")],
    "都": [_Rule("du1", word="..+", tag="ns"), _Rule("du1", after="市(?!场)")],
    "子": [_Rule("zi5", word="子", before=".")],
}


def reading_in_context(clause: Clause, index: int, position: int) -> str | None:
    """Give the reading of the character at `position`, which is in token `index`, if a rule gives one."""
    character, token = clause.text[position], clause.tokens[index]
    rules = _RULES.get(character)
    if not rules:
        return None
    before = clause.text[max(position - _REACH, 0) : position]
    after = clause.text[position + 1 : position + 1 + _REACH]
    for rule in rules:
        if (
            (not rule.word or re.fullmatch(rule.word, token.text))
            and (not rule.word_before or re.fullmatch(rule.word_before, clause.token(index - 1).text))
            and re.search(rule.before + "$", before)
            and re.match(rule.after, after)
            and re.match(rule.tag, token.tag)
            and re.match(rule.tag_before, clause.token(index - 1).tag)
            and re.match(rule.tag_after, clause.token(index + 1).tag)
            and re.match(rule.later, "".join(f"{word.tag} " for word in clause.tokens[index + 1 :]))
        ):
            return rule.reading
    return None
