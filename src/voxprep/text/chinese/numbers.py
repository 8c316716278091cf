"""Write out numbers with their dates, times, money, units and signs.

The rules run in order, the most specific first. Each sees the line in simplified characters.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from voxprep.text.chinese import measures, scores
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.chinese.measures import COUNTED, CURRENCIES, MEASURE, MONEY, UNITS, is_counted
from voxprep.text.chinese.numerals import amount, digits
from voxprep.text.chinese.script import HAN, simplify
from voxprep.text.choices import or_else
from voxprep.text.notation import BUSINESS_MODEL, any_of, whole_money

_Match = re.Match[str]
_Rule = Callable[[_Match, ChineseConventions], str]

_START = r"(?<!\d)(?<!\d\.)"
_NUMBER = r"\d+(?:\.\d+)?"
_TO = " ?(?:--|——|[-~—]) ?"
_MINUS = r"(?<![\dA-Za-z%°)-])-"
_YEAR = r"(?:1\d|2[01])\d\d"
_RECENT = r"(?:19|20)\d\d"
_MONTH = r"(?:1[0-2]|0?[1-9])"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])"
_CLOCK = r"(?:2[0-4]|[01]?\d):[0-5]\d(?::[0-5]\d)?"
_UNIT = any_of(UNITS) + "(?![A-Za-z])"
_SCALE = "[十百千万亿]*"
_TEMPERATURE = "(?:°[CcF]|[摄华]氏度|度)"
_OPERATORS = {"+": "加", "-": "减", "*": "乘", "x": "乘", "×": "乘", "/": "除以", "÷": "除以"}
_COMPARISONS = {"<": "小于", ">": "大于", "<=": "小于等于", ">=": "大于等于"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789负")
_RECENT_YEAR = re.compile(_RECENT)
_EMERGENCY = ("110", "119", "120", "999")
_CONTEXT = 20


def write_out_numbers(text: str, conventions: ChineseConventions) -> str:
    """Replace every digit, and the signs that belong to it, with characters."""
    if not re.search("[0-9⁰¹²³⁴-⁹]", text):
        return text
    text = whole_money(text)
    simple = simplify(text)
    for pattern, rule in _rules():
        parts, end = [], 0
        for match in pattern.finditer(simple):
            if (spoken := rule(match, conventions)) != match[0]:
                parts += [text[end : match.start()], spoken]
                end = match.end()
        if parts:
            text = "".join(parts) + text[end:]
            simple = simplify(text)
    return text


@cache
def _rules() -> list[tuple[re.Pattern[str], _Rule]]:
    rules: list[tuple[str, _Rule]] = [
        (rf"(?<=[\d%]) (?=[{HAN}%])|(?<=[{HAN}]) (?=\d)", lambda m, c: ""),
        (r"(?<![\d,.])[1-9]\d{0,2}(?:,\d{3})+(?!,?\d)", _thousands),
        # Dates and times
        (rf"{_START}({_YEAR})([-/.])({_MONTH})\2({_DAY})(?!\.?\d)[日号]?({_TO}(?=\d))?", _date),
        (
            rf"{_START}({_MONTH})([-/.])({_DAY})\2({_YEAR})(?!\.?\d)",
            lambda m, c: _said_date(m[4], m[1], m[3]),
        ),
        (
            rf"{_START}({_DAY})([-/.])({_MONTH})\2({_YEAR})(?!\.?\d)",
            lambda m, c: _said_date(m[4], m[3], m[1]),
        ),
        (rf"{_START}({_YEAR})[-/](0[1-9]|1[0-2])(?![\d年/-])月?", lambda m, c: _said_date(m[1], m[2])),
        (
            rf"{_START}(?<![¥$€£])({_RECENT})\.(0[1-9])(?![\d.%A-Za-z]|{MEASURE})月?",
            lambda m, c: _said_date(m[1], m[2]),
        ),
        (
            rf"{_START}(0[1-9](?=[-/.])|1[0-2](?=/))[-/.]({_RECENT})(?![\d年])",
            lambda m, c: _said_date(m[2], m[1]),
        ),
        (rf"{_START}(?<![-/:])(0[1-9])[-/.]([0-2]\d|3[01])(?![-/.:]?\d|{MEASURE})[日号]?", _day),
        (rf"{_START}(?<!/)({_MONTH})/({_DAY})(?:[日号]|(?=\(?(?:周|星期|礼拜)|[当那]天|截止))", _day),
        (rf"{_START}({_YEAR}){_TO}({_YEAR}|\d\d)(?=年|学年|财年|赛季)", _years),
        (rf"{_START}\d{{2,4}}(?=年)", _year),
        (
            rf"{_START}(?:[05-9][05](?=后)|(?:19|20)\d[1-9](?=[款届级版])|{_YEAR}(?=赛季|[学财]年))",
            lambda m, c: digits(m[0]),
        ),
        (rf"{_START}0([1-9])(?=[月日号点时])", lambda m, c: m[1]),
        (rf"{_START}({_CLOCK}|1?\d) ?([AaPp])\.?[Mm](?![A-Za-z])", _half_of_day),
        (rf"{_START}(?<!\d:)({_CLOCK})(?:{_TO}({_CLOCK}))?(?!:?\d)分?", _time),
        (rf"{_START}{_NUMBER}(?: ?: ?{_NUMBER})+", _ratio),
        # Codes
        (BUSINESS_MODEL, lambda m, c: m[0].upper().replace("2", " to ")),
        (r"(?<![\d.])(\d\d?)V(?=\d\d?(?![\d.A-Za-z安]))", lambda m, c: f"{m[1]}v"),
        (r"(?<=[A-Za-z]{2})(?<!N[Oo])\.(?=\d)", lambda m, c: ""),
        (r"(?<![\d.])(?:\+?(86|85[23]|886)[ -]?)?(1[3-9]\d[ -]?\d{4}[ -]?\d{4})(?!\.?\d)", _mobile),
        (rf"{_START}(?:0\d{{2,3}}-\d{{7,8}}|\d{{3,4}}(?:-\d{{3,4}}){{2,}})(?!\d)", _code),
        (rf"{_START}\d{{3,}}(?:[ -]\d+)*(?!\.?\d)", _cued_code),
        (r"(?<!\d)\d{3,}(?=@|热线|客服|打[个一]?电话|\.(?:com|cn|net)(?![A-Za-z]))", _code),
        (r"(?<=\d)['′]([0-5]\d)(?:\"|′′|'')", _primes),
        (r"(?<=°)([0-5]?\d)['′]", lambda m, c: f"{m[1]}分"),
        (rf"(?<=[12一两]米)\d\d(?![\d.A-Za-z]|{MEASURE})", lambda m, c: digits(m[0])),
        (r"(?<=\d秒)\d[1-9](?![\d.A-Za-z])", lambda m, c: m[0] if is_counted(_after(m)) else digits(m[0])),
        (rf"{_START}\d+(?:\.\d+){{2,}}", lambda m, c: "点".join(map(_version, m[0].split(".")))),
        # Signs between numbers
        (rf"{_START}{_NUMBER}(?: ?[-+*x×/÷] ?{_NUMBER})+(?= ?=)", _sum),
        (r"(?<=\d) ?[*x] ?(?=\d)", lambda m, c: "乘"),
        (r"(?<=[\dA-Za-z]) ?([<>]=?) ?(?=-?\d)", lambda m, c: _COMPARISONS[m[1]]),
        (rf"(?<=\d)( ?(?:%|{_UNIT}|{MEASURE}|[月号时kKw]))({_TO})(?=-?[¥$€£]?\d)", _range_of_units),
        (rf"(?<=\d){_TO}(?=[¥$€£]\d)", lambda m, c: "到"),
        (rf"{_START}({_NUMBER})(?:{_TO}|到|至)({_NUMBER})([%‰])", _range_of_shares),
        (rf"{_START}(?<![A-Za-z-])({_MINUS})?({_NUMBER})( ?[-~—] ?)(-?{_NUMBER})(?![\d-])", _range),
        (rf"{_MINUS}(?={_NUMBER}(?:到-?{_NUMBER})? ?{_TEMPERATURE})", lambda m, c: c.below_zero),
        (rf"{_MINUS}(?=[¥$€£]?\d)", lambda m, c: "负"),
        (r"(?<=[A-Za-z])-(?=\d)", lambda m, c: ""),
        (rf"(?<=\d)\+(?={MEASURE})", lambda m, c: "多"),
        # Amounts
        (r"(?<=\d)(?:w(?![A-Za-z])|W(?=[+多人元块粉赞]|播放))", lambda m, c: "万"),
        (rf"{_START}(\d+)(?:st|nd|rd|th)(?![A-Za-z])", lambda m, c: f"第{m[1]}"),
        (rf"(?<![A-Za-z])({any_of(CURRENCIES)}) ?({_NUMBER}(?:到{_NUMBER})?多?{_SCALE})({MONEY})?", _money),
        (r"(?<=\d)([¥$€£])", lambda m, c: c.units.get(m[1], CURRENCIES[m[1]])),
        (rf"{_START}(?<![A-Za-z])({_NUMBER}多?{_SCALE}) ?({_UNIT})", _unit),
        (rf"{_START}({_NUMBER}(?:到{_NUMBER})?{_SCALE}{MEASURE})/({_UNIT}|{MEASURE}|月)", _rate),
        (r"(?<=[\dA-Za-z)])([⁰¹²³⁴-⁹⁻]+)|(?<=\d)\^(\d+)", _power),
        (rf"{_START}({_NUMBER})([%‰])", lambda m, c: _share(m[2]) + amount(m[1], c.liang_hundreds)),
        (rf"{_START}(\d+) ?/ ?(\d+)", lambda m, c: f"{amount(m[2])}分之{amount(m[1])}"),
        (r"(?:#|(?<![A-Za-z])N[Oo]\.? ?)(\d+)号?", lambda m, c: f"{m[1]}号"),
        (_NUMBER, _number),
    ]
    return [(re.compile(pattern, re.ASCII), rule) for pattern, rule in rules]


def _before(match: _Match) -> str:
    return match.string[max(match.start() - _CONTEXT, 0) : match.start()]


def _after(match: _Match) -> str:
    return match.string[match.end() : match.end() + _CONTEXT]


def _thousands(match: _Match, conventions: ChineseConventions) -> str:
    """Drop the commas. They show an amount, so write it out now unless a later rule needs the digits."""
    plain = match[0].replace(",", "")
    if re.search("[-~—到¥$€£A-Z] ?$", _before(match)) or re.match(r"\.\d| ?[-~—%°A-Za-z]", _after(match)):
        return plain
    return amount(plain, conventions.liang_hundreds)


def _date(match: _Match, conventions: ChineseConventions) -> str:
    until = conventions.until if match[5] else ""
    return _said_date(match[1], match[3], match[4]) + until


def _said_date(year: str, month: str, day: str = "") -> str:
    return f"{digits(year)}年{amount(month)}月" + (f"{amount(day)}日" if day else "")


def _day(match: _Match, conventions: ChineseConventions) -> str:
    return f"{amount(match[1])}月{amount(match[2])}{'号' if match[0].endswith('号') else '日'}"


def _years(match: _Match, conventions: ChineseConventions) -> str:
    return f"{digits(match[1])}到{digits(match[2])}"


def _year(match: _Match, conventions: ChineseConventions) -> str:
    year = match[0]
    return year if _calendar_year(match) == year else _chosen(year, digits(year), conventions)


def _calendar_year(match: _Match) -> str:
    """A calendar year goes digit by digit; a length of time is left to be read as an amount."""
    year, before, after = match[0], _before(match), _after(match)
    if year[0] == "0" or re.match(rf"年{_MONTH}月", after) or re.search("公元前?$", before):
        return digits(year)
    if re.search("(?:[了约近达有]|超过|距今)$", before) and (len(year) < 4 or year.endswith("00")):
        return year
    if re.fullmatch(_YEAR, year):
        return year if year.endswith("000") and re.match("年(?:前|的?历史)", after) else digits(year)
    recent = re.fullmatch("[7-9][1-9]", year) and not re.match("年(?:[前后来间]|的?历史)", after)
    return digits(year) if recent else year


def _half_of_day(match: _Match, conventions: ChineseConventions) -> str:
    said = re.search("[午晨早晚][上间]?$", _before(match))
    half = "" if said else "上午" if match[2] in "Aa" else "下午"
    return half + match[1] + ("" if ":" in match[1] else "点")


def _time(match: _Match, conventions: ChineseConventions) -> str:
    first, second, *more = match[0].split(":")
    if not more and scores.is_score_not_time(_before(match), first, second, _after(match)):
        return match[0]
    return conventions.until.join(_chosen_clock(time, conventions) for time in match.groups() if time)


def _chosen_clock(time: str, conventions: ChineseConventions) -> str:
    ways = [_clock(time, replace(conventions, half_past=half)) for half in (False, True)]
    ways += [ways[0].removesuffix("分"), "比".join(map(amount, time.split(":")))]
    return conventions.choose(time, or_else(_clock(time, conventions), *ways))


def _clock(time: str, conventions: ChineseConventions) -> str:
    hour, minute, second = (int(part) for part in f"{time}:0".split(":")[:3])
    spoken = ("两" if hour == 2 else amount(str(hour))) + "点"
    if minute == 30 and not second and conventions.half_past:
        return spoken + "半"
    if minute or second:
        spoken += _padded(minute) + "分"
    return spoken + (_padded(second) + "秒" if second else "")


def _padded(number: int) -> str:
    return ("零" if 0 < number < 10 else "") + amount(str(number))


def _ratio(match: _Match, conventions: ChineseConventions) -> str:
    return "比".join(amount(part.strip()) for part in match[0].split(":"))


def _mobile(match: _Match, conventions: ChineseConventions) -> str:
    groups = [match[1], re.sub("[ -]", "", match[2])]
    return "、".join(digits(group, conventions.one_in_codes) for group in groups if group)


def _code(match: _Match, conventions: ChineseConventions) -> str:
    """A hyphen in a telephone number is a pause, where the conventions have one for it."""
    pause = "、" if conventions.labels_by_digit else ""
    return digits(match[0].replace("-", pause), conventions.one_in_codes)


def _cued_code(match: _Match, conventions: ChineseConventions) -> str:
    is_code = re.search(measures.CODE_CUE, _before(match)) and not re.match(
        f"多|{MONEY}|[个次台部]", _after(match)
    )
    return _code(match, conventions) if is_code else match[0]


def _primes(match: _Match, conventions: ChineseConventions) -> str:
    """Read the end of 3'25" as minutes and seconds, or of a height as feet and inches."""
    is_height = int(match[1]) < 12 and "身高" in _before(match) + _after(match)
    return f"英尺{match[1]}英寸" if is_height else f"分{match[1]}秒"


def _version(part: str) -> str:
    return amount(part) if len(part) == 2 and part[0] != "0" else digits(part)


def _sum(match: _Match, conventions: ChineseConventions) -> str:
    parts = re.findall(f"{_NUMBER}|[^ ]", match[0])
    return "".join(_OPERATORS.get(part) or amount(part, conventions.liang_hundreds) for part in parts)


def _range_of_units(match: _Match, conventions: ChineseConventions) -> str:
    """`5kg-8kg` is a range, but in `温度-5℃` and `3日-5℃` the hyphen is a minus sign."""
    if match[1] in ("日", "号", "月", "点", "时") and re.match(_NUMBER + _TEMPERATURE, _after(match)):
        return match[0]
    return match[1] + conventions.until


def _range_of_shares(match: _Match, conventions: ChineseConventions) -> str:
    return f"{_share(match[3])}{amount(match[1])}{'至' if '至' in match[0] else '到'}{amount(match[2])}"


def _share(sign: str) -> str:
    return "百分之" if sign == "%" else "千分之"


def _range(match: _Match, conventions: ChineseConventions) -> str:
    is_score = scores.is_hyphenated_score if match[3] == "-" else scores.is_score
    if not match[1] and match[4][0] != "-" and is_score(_before(match), match[2], match[4], _after(match)):
        ways = (f"{amount(match[2])}{link}{amount(match[4])}" for link in "比到至杠")
        return conventions.choose(match[0], or_else(*ways))
    if re.fullmatch(f"{_YEAR}.{_YEAR}", match[0]) and not match[2].endswith("00"):
        return f"{digits(match[2])}到{digits(match[4])}"
    return f"{match[1] or ''}{match[2]}到{match[4]}"


def _money(match: _Match, conventions: ChineseConventions) -> str:
    number = re.sub(r"\.00?$|(?<=\.\d)0$", "", match[2])
    return number + (match[3] or conventions.units.get(match[1], CURRENCIES[match[1]]))


def _unit_name(sign: str, conventions: ChineseConventions) -> str:
    return conventions.units.get(sign) or UNITS.get(sign, sign)


def _unit(match: _Match, conventions: ChineseConventions) -> str:
    if match[0] in ("4g", "5g") and re.match("网|信号|手机|时代|基站|流量", _after(match)):
        return match[0].upper()
    return match[1] + _unit_name(match[2], conventions)


def _rate(match: _Match, conventions: ChineseConventions) -> str:
    per = "每" + _unit_name(match[2], conventions)
    return per + match[1] if conventions.rate_first and not _before(match).endswith("每") else match[1] + per


def _power(match: _Match, conventions: ChineseConventions) -> str:
    exponent = (match[1] or match[2]).translate(_SUPERSCRIPTS)
    return {"2": "的平方", "3": "的立方"}.get(exponent, f"的{exponent}次方")


def _number(match: _Match, conventions: ChineseConventions) -> str:
    """Whatever number is left, by what stands around it."""
    return _chosen(match[0], _likeliest_number(match, conventions), conventions)


def _chosen(number: str, likeliest: str, conventions: ChineseConventions) -> str:
    ways = [amount(number), amount(number, liang_hundreds=True), "两" if number == "2" else likeliest]
    if "." not in number and len(number) > 1:
        ways += [digits(number), digits(number, "幺")]
    return conventions.choose(number, or_else(likeliest, *ways))


def _likeliest_number(match: _Match, conventions: ChineseConventions) -> str:
    number, before, after = match[0], _before(match), _after(match)
    is_rooms = after.startswith("厅") and before.endswith(("室", "房"))
    if number == "2" and (is_rooms or COUNTED.match(after)) and not _is_ordinal(before, after):
        return "两"
    if re.fullmatch(r"1\d{3}", number) and _is_old_year(number, before, after):
        return digits(number)
    if "." not in number and _is_code(number, before, after, conventions):
        return digits(number, conventions.one_in_codes if len(number) > 2 else "一")
    if _RECENT_YEAR.fullmatch(number) and not _is_amount(number, before, after):
        return digits(number)
    return amount(number, conventions.liang_hundreds)


def _is_old_year(number: str, before: str, after: str) -> bool:
    """Tell whether four digits without 年 are a year: 公元1368, 1840鸦片战争."""
    if before.endswith("公元"):
        return True
    is_other = _is_amount(number, before, after) or re.search(measures.LABEL_CUE, before)
    return number > "1400" and not is_other and _names_noun(before, after)


def _is_ordinal(before: str, after: str) -> bool:
    named = re.search("(?:[第初周A-Za-z]|星期|礼拜|零下|负)$", before)
    return bool(named or re.match(rf"(?:到\d+)?{measures.ORDINAL_NOUN}", after))


def _is_code(number: str, before: str, after: str, conventions: ChineseConventions) -> bool:
    if number[0] == "0":
        return True
    if len(number) < 3:
        return False
    if re.search("[A-Z]$", before) and not number.endswith("00"):
        return True
    if number in _EMERGENCY and not COUNTED.match(after) and re.search("[打叫报]了?$", before):
        return True
    if _is_amount(number, before, after) or _RECENT_YEAR.fullmatch(number):
        return False
    if len(number) > 9 or (re.fullmatch(measures.NICKNAME, number) and not is_counted(after)):
        return True
    return conventions.labels_by_digit and _is_label(number, before, after)


def _is_label(number: str, before: str, after: str) -> bool:
    """Tell whether the number names something: 516号房, 住在302."""
    if re.match(measures.LABEL_NOUN, after):
        return True
    if is_counted(after):
        return False
    is_model = not number.endswith("99") and measures.ends_in_brand(before)
    cued = len(number) > 6 or is_model or re.search(measures.LABEL_CUE, before)
    return bool(cued) or _names_noun(before, after)


def _names_noun(before: str, after: str) -> bool:
    """An amount needs a measure word before its noun, so 502胶水 is a name. 身高175体重130 is a list."""
    is_noun = measures.first_tag(after).startswith("n") and not re.match(
        f"{measures.LABEL_NOUN}|{measures.SUM_NOUN}", after
    )
    is_list = measures.QUANTITY.search(before) or measures.last_tag(before).startswith("n")
    return is_noun and not is_counted(after) and not is_list


def _is_amount(number: str, before: str, after: str) -> bool:
    return bool(
        number.endswith("00")
        or COUNTED.match(after)
        or re.match(
            r"[多余]|[到至加减乘除比+×÷=]以?上?去?\d|[涨降升跌增减][到至]|[等大小]于|左右|以[上下内]", after
        )
        or re.search(rf"{measures.AMOUNT_CUE}|(?:[第负]|\d[到至+×÷=])$", before)
    )
