"""Rewrites what OpenJTalk would misread: times, dates, money, units, codes and signs.

Plain numbers stay in digits. OpenJTalk reads them with their counters (1本, 4日, 10分), and kanji would
lose what the digits tell it: 十分 is also "enough".
"""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

from voxprep.text.notation import BUSINESS_MODEL, Rewriter, any_of, is_round_time, names, whole_money

DIGIT_BY_DIGIT = "\ue000"
"""Stands before digits that are read one at a time."""

_NUMBER = r"[0-9]+(?:\.[0-9]+)?"
_DASH = "[-‐‑‒–−－]"
_CURRENCIES = {
    "$": "ドル",
    "¥": "円",
    "€": "ユーロ",
    "£": "ポンド",
    "₩": "ウォン",
    "₹": "ルピー",
    "¢": "セント",
}
_CURRENCY_CODES = names(
    "USD:米ドル HKD:香港ドル CAD:カナダドル AUD:豪ドル EUR:ユーロ GBP:ポンド JPY:円 CNY:人民元"
)
_UNITS = names(
    """
    nm:ナノメートル μm:マイクロメートル mm:ミリメートル cm:センチメートル m:メートル km:キロメートル
    μg:マイクログラム mg:ミリグラム g:グラム kg:キログラム Kg:キログラム t:トン ha:ヘクタール
    ml:ミリリットル mL:ミリリットル dl:デシリットル dL:デシリットル l:リットル L:リットル cc:シーシー
    ms:ミリ秒 sec:秒 min:分 h:時間 Hz:ヘルツ kHz:キロヘルツ MHz:メガヘルツ GHz:ギガヘルツ dB:デシベル
    KB:キロバイト kB:キロバイト MB:メガバイト GB:ギガバイト TB:テラバイト Mbps:メガビーピーエス
    Gbps:ギガビーピーエス W:ワット kW:キロワット kWh:キロワット時 V:ボルト mA:ミリアンペア Ω:オーム
    mAh:ミリアンペアアワー cal:カロリー kcal:キロカロリー Pa:パスカル hPa:ヘクトパスカル
    """
)
_UNIT = any_of(_UNITS)
_SIGNS = {
    **_CURRENCIES,
    **names(
        """
        %:パーセント ‰:パーミル &:アンド @:アット +:プラス ±:プラスマイナス =:イコール ≠:ノットイコール
        ≒:ニアリーイコール ÷:わる ×:バツ 〇:マル √:ルート ∞:無限大 〒:郵便番号 〆:締 α:アルファ β:ベータ
        γ:ガンマ δ:デルタ Δ:デルタ ε:イプシロン θ:シータ λ:ラムダ μ:マイクロ π:パイ σ:シグマ Σ:シグマ
        φ:ファイ ω:オメガ Ω:オメガ
        """
    ),
}
_KANJI_DIGITS = str.maketrans("〇一二三四五六七八九", "0123456789")
_NUMERALS = "一二三四五六七八九十"
_ROUGH = ("イチ", "ニー", "サン", "シ", "ゴ", "ロク", "シチ", "ハチ", "ク")
_COUNTER = "[日人回度個年時分秒本枚歩軒歳週件冊台杯泊円万]"
_YEAR = "(?:19|20)[0-9]{2}"
_RANGED = f"(?:{_COUNTER}|[ァ-ヺ%]|[月倍点才名階割代章話巻位億千])"
_MATCH = re.compile("試合|結果|スコア|[前後]半|セット|対戦|決勝")
_RESULT = re.compile(
    "の(?:同点|[勝敗]|比(?!較)|割合)"
    "|(?:で[^。、]{0,8}?|と.?)(?:勝(?![手負])|負け|(?<![失腐])敗|下[しす]|破[っりる]|逆転|引き分|リード)"
)
_FACE = re.compile(r"[(（](?=[^()（）]*[´`｀^＾・･∀ﾟ゜≧≦_＿;；])(?:[^\w()（）]|[_＿ωДдεσﾟoО]){2,12}[)）]")


@lru_cache(maxsize=16384)
def _fold(character: str) -> str:
    """A character's plain form. Punctuation keeps its own, since trainers tell ！ from !."""
    if "Ⅰ" <= character <= "ⅻ" and unicodedata.numeric(character) <= 12:
        return str(int(unicodedata.numeric(character)))
    if character in "゛゜":
        return chr(ord(character) - 2)
    plain = unicodedata.normalize("NFKC", character)
    category = unicodedata.category(character)
    if category in ("Cf", "Cs", "Co") or character == "™":
        return ""
    if "⁄" in plain[1:]:
        return f" {plain.replace('⁄', '/')}"
    if character in "²³":
        return character
    if "①" <= character <= "⑳":
        return f"{plain} "
    spoken = category[0] in "LN" or plain in _SIGNS or plain in "#/" or any(c.isalnum() for c in plain)
    return plain if spoken else character


def fold(text: str) -> str:
    """Plain letters, digits and kana, without invisible characters or the letters that draw a face."""
    text = _FACE.sub(lambda face: face[0][0] + face[0][-1], text)
    text = unicodedata.normalize("NFC", "".join(map(_fold, text)))
    text = re.sub(r"[À-ɏḀ-ỿ]", lambda letter: unicodedata.normalize("NFD", letter[0]), text)
    return "".join(c for c in text if unicodedata.category(c) not in ("Mn", "Me"))


def _positional(match: re.Match[str]) -> str:
    """二〇二四 is a number. 〇〇 is "maru maru", and 二三 is "two or three"."""
    return match[0].translate(_KANJI_DIGITS) if "〇" in match[0] and match[0].strip("〇") else match[0]


def _clock(match: re.Match[str]) -> str:
    """Write out a time. A score such as 21:19 is left for a later rule."""
    before, after = _around(match)
    may_be_score = not (match["second"] or match["half"] or is_round_time(match["minute"]))
    if may_be_score and (_RESULT.match(after) or re.search("比率?は$", before)):
        return match[0]
    half = {"a": "午前", "p": "午後", "": ""}[(match["half"] or "").lower()]
    parts = zip(match.group("hour", "minute", "second"), "時分秒", strict=True)
    return half + "".join(f"{int(n)}{unit}" for n, unit in parts if n and (int(n) or unit == "時"))


def _measure(match: re.Match[str]) -> str:
    speed = {"h": "時速", "s": "秒速"}.get(match["per"], "")
    power = {"2": "平方", "²": "平方", "3": "立方", "³": "立方"}.get(match["power"], "")
    return f"{speed}{match['amount']}{power}{_UNITS[match['unit']]}"


def _code(match: re.Match[str]) -> str:
    return "-".join(DIGIT_BY_DIGIT + group for group in re.findall("[0-9]+", match[0]))


def _code_abroad(match: re.Match[str]) -> str:
    return "プラス" + _code(match)


def _around(match: re.Match[str]) -> tuple[str, str]:
    return match.string[max(match.start() - 12, 0) : match.start()], match.string[match.end() :][:16]


def _between_numbers(match: re.Match[str]) -> str:
    """Read the dash between two numbers as a range or a score. In an address it stays."""
    low, high = match[1], match[2]
    before, after = _around(match)
    if re.search("(?:丁目|[町市区村])$", before) or re.match("番|号", after):
        return match[0]
    counted = re.match(f"{_RANGED}|平方|立方|ほど|くらい|ぐらい|程度", after)
    if "." not in match[0] and len(low) < 4 and len(high) < 4:
        small = len(low) < 3 and len(high) < 3
        scored = _RESULT.match(after) or (small and not counted and _MATCH.search(before))
        if scored or (small and int(low) >= int(high)):
            return f"{low}タイ{high}"
    # After a kanji, which may end the name of a place, only a counter shows a range.
    ranged = counted or not re.search("(?!第)[一-龥]$", before)
    return f"{low}から{high}" if ranged and float(low) < float(high) else match[0]


def _slash(match: re.Match[str]) -> str:
    first, second = int(match[1]), int(match[2])
    dated = re.match(r"\s*[(（][月火水木金土日]|から|まで|[〜～~]", match.string[match.end() :])
    fraction = (
        0 < first < second and (second <= 5 or (first == 1 and second in (8, 10))) and match[1][0] != "0"
    )
    if 1 <= first <= 12 and 1 <= second <= 31 and (dated or not fraction):
        return f"{first}月{second}日"
    return f"{second}ぶんの{first}"


def _roughly(match: re.Match[str]) -> str:
    """Two digits in a row are "two or three", which OpenJTalk would read as twenty-three."""
    low, high = (int(digit.translate(_KANJI_DIGITS)) for digit in match.group(1, 2))
    if high != low + 1:
        return match[0]
    if match[3] == "日" and high != 4:
        return _ROUGH[low - 1] + _ROUGH[high - 1].rstrip("ー") + "ニチ"
    return _ROUGH[low - 1] + match[2] + match[3]


_START, _END = r"(?<![0-9.])", r"(?![0-9])"
_REWRITE = Rewriter(
    (r"(?<=[0-9])．(?=[0-9])", "."),
    (r"(?<=[0-9])[○◯]|[○◯](?=[○◯×✕])|(?<=[○◯×])[○◯]", "〇"),
    (r"(?<=〇)✕", "×"),
    # A trailing "www" stands for laughter, like an emoji.
    (r"(?<![A-Za-z0-9/])w{2,}(?![\w.])|(?<=[ぁ-ん])w(?![\w.])", ""),
    (r"(?<![A-Za-z])[Vv]er\.? ?(?=[0-9])", "バージョン"),
    # With the same counter or unit on both sides, a dash is a range.
    (rf"(?<=[0-9])([^\W0-9]{{1,7}}?|%|°C)([^\W0-9]?) ?{_DASH} ?(?=[0-9][0-9,.]*\1)", r"\1\2から"),
    (r"(?<=[A-Za-z])-(?=[0-9])", ""),
    (BUSINESS_MODEL, lambda m: m[0].upper().replace("2", "トゥー")),
    ("(?<![0-9一-龥])(?:100|百)均(?![一等])", "ヒャッキン"),
    (r"(?<![A-Za-z])L[Vv]\.? ?(?=[0-9])", "レベル"),
    (r"(?<=[0-9]) ?(?:vs|VS)\.? ?(?=[0-9])", "対"),
    (
        rf"(?<![A-Za-z])({any_of(_CURRENCY_CODES)}) ?([0-9][0-9,.]*[0-9千万億兆]|[0-9])",
        lambda m: m[2] + _CURRENCY_CODES[m[1]],
    ),
    (r"[〇一二三四五六七八九]{2,}", _positional),
    (rf"(?<![一二三四五六七八九])([一二三四五六七八])[、,]?([二三四五六七八九])({_COUNTER})", _roughly),
    (rf"{_START}([1-8])[、,，]([2-9])({_COUNTER})", _roughly),
    (rf"{_START}[0-9]{{1,3}}(?:[,，][0-9]{{3}})+{_END}", lambda m: re.sub("[,，]", "", m[0])),
    (
        rf"{_START}([12][0-9]{{3}})([-/.])(0?[1-9]|1[0-2])\2(0?[1-9]|[12][0-9]|3[01]){_END}",
        lambda m: f"{m[1]}年{int(m[3])}月{int(m[4])}日",
    ),
    (
        rf"{_START}({_YEAR})(?:/(0?[1-9]|1[0-2])|[-.](0[1-9])){_END}(?![-.%])",
        lambda m: f"{m[1]}年{int(m[2] or m[3])}月",
    ),
    (
        rf"{_START}(0[1-9](?=[-./])|1[0-2](?=/))[-./]({_YEAR}){_END}(?!{_DASH})",
        lambda m: f"{m[2]}年{int(m[1])}月",
    ),
    (r"(?<![-0-9.:])0([1-9])-([0-2][0-9]|3[01])(?![-0-9:])", lambda m: f"{m[1]}月{int(m[2])}日"),
    (r"(?<![0-9.:：])(1?[0-9]) ?([AaPp])\.?[Mm](?![A-Za-z])\.?", r"\1:00\2m"),
    (
        rf"{_START}(?P<hour>[0-2]?[0-9])[:：](?P<minute>[0-5][0-9])(?:[:：](?P<second>[0-5][0-9]))?{_END}"
        r"(?: ?(?P<half>[AaPp])[. ]?[Mm](?![A-Za-z])\.?)?",
        _clock,
    ),
    (r"(?<=[0-9])[:：対](?=[0-9])", "タイ"),
    (rf"(?<=[{_NUMERALS}])(?<!一(?=対一))対(?=[零{_NUMERALS}])", "タイ"),
    (rf"(?<=[0-9][時分秒日月年円]) ?{_DASH} ?(?=(?:午[前後])?[0-9]+[時分秒日月年円])", "から"),
    (r"(?<![0-9])\+[0-9]{1,3}[- ][0-9][-0-9]{7,}", _code_abroad),
    (rf"{_START}(0[5789]0){_DASH}([0-9]{{4}})([0-9]{{4}}){_END}", r"\1-\2-\3"),
    (rf"{_START}0[0-9]{{1,3}}{_DASH}[0-9]{{6,8}}{_END}", _code),
    (rf"(?<![0-9.{DIGIT_BY_DIGIT}])[0-9]{{2,4}}{_DASH}[0-9]{{1,4}}{_DASH}[0-9]{{3,4}}{_END}", _code),
    (rf"(?<![0-9.{DIGIT_BY_DIGIT}])[0-9]{{3}}{_DASH}[0-9]{{4}}(?![0-9円個人年])", _code),
    (rf"{_START}([0-9]{{1,9}}) ?/ ?([0-9]{{1,9}}){_END}", _slash),
    (r"(?<=[0-9]日) ?[(（]([月火水木金土日])[)）]", r"\1曜日"),
    (rf"([{''.join(_CURRENCIES)}]) ?({_NUMBER}(?:[千万億兆]+[0-9]*)*)", lambda m: m[2] + _CURRENCIES[m[1]]),
    (rf"{_START}({_NUMBER}) ?°F(?![A-Za-z])", r"華氏\1度"),
    (r" ?°C(?![A-Za-z])|(?<=[0-9])°", "度"),
    (
        rf"(?<![A-Za-z0-9.])(?P<amount>{_NUMBER}[万億]?) ?(?P<unit>{_UNIT})(?P<power>(?<=m)[23²³](?![0-9]))?"
        r"(?:(?<=m)/(?P<per>[hs]))?(?![A-Za-z])",
        _measure,
    ),
    (r"[²³]", lambda m: "の2乗" if m[0] == "²" else "の3乗"),
    (r"([0-9][^\W0-9]{0,8}|[0-9]%) ?[〜～~] ?(?=[-−]?[0-9])", r"\1から"),
    (rf"(曜日?)(?:[〜～~]|{_DASH})(?=[月火水木金土日]曜)", r"\1から"),
    (rf"(?<![0-9一-龥])([月火水木金土])(?:[〜～~]|{_DASH})([火水木金土日])(?![一-龥])", r"\1曜から\2曜"),
    (rf"(?<=[0-9]) ?{_DASH} ?(?=[0-9.]+ ?[=≥≤<>+×÷])", "ひく"),
    (
        rf"{_START}(1?[0-9])-([1-3]?[0-9])から(1?[0-9])-([1-3]?[0-9]){_END}(?!に|へ)",
        r"\1月\2日から\3月\4日",
    ),
    (
        rf"(?<![-0-9.{DIGIT_BY_DIGIT}A-Za-z])({_NUMBER}){_DASH}({_NUMBER})(?![0-9]|{_DASH})",
        _between_numbers,
    ),
    (r"(?<![A-Za-z0-9時分日月年円])[-−－](?=[0-9])", "マイナス"),
    (r"(?<=[0-9]) ?\+ ?(?=[0-9])", "たす"),
    (r"(?<=[0-9]) ?[×x*＊] ?(?=[0-9])|×(?=[0-9])", "かける"),
    (r" ?(?:>=|[≥≧]) ?(?=[0-9])", "大なりイコール"),
    (r" ?(?:<=|[≤≦]) ?(?=[0-9])", "小なりイコール"),
    (r"(?<=[0-9]) ?[<＜] ?(?=[0-9])", "小なり"),
    (r"(?<=[0-9]) ?[>＞] ?(?=[0-9])", "大なり"),
    (r"(?:(?<![A-Za-z])No(?:\. ?)?|#)(?=[0-9])", "ナンバー"),
    (r"(?<=[A-G])[#♯]", "シャープ"),
    (r"(?<=www)\.|(?<=[A-Za-z0-9])\.(?=(?:com|net|org|jp|co|ne|or|ac|io)(?![A-Za-z]))", "ドット"),
    (rf"{_START}[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}{_END}", lambda m: _code(m).replace("-", "テン")),
    (rf"{_START}[0-9]+(?:\.[0-9]+){{2,}}", lambda m: m[0].replace(".", "テン")),
    (rf"{_START}0+(?=[1-9][月日時分秒]|[0-9]\.[0-9])", ""),
    (rf"(?<![0-9.{DIGIT_BY_DIGIT}])(?:0[0-9]+|[0-9]{{17,}})", _code),
    (f"[{re.escape(''.join(_SIGNS))}]", lambda m: _SIGNS[m[0]]),
)


def expand(text: str) -> str:
    """Write out the signs and notations of a folded text."""
    return _REWRITE(whole_money(text))
