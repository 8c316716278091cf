"""Writes out numbers, times, dates, money, units, signs and initialisms in Hangul."""

from __future__ import annotations

import re
import unicodedata
from string import ascii_lowercase

from voxprep.text.choices import Choose, likeliest, or_else
from voxprep.text.korean import hanja, numbers
from voxprep.text.notation import Rewriter, any_of, names, whole_money

_NAMES = (
    "에이 비 시 디 이 에프 지 에이치 아이 제이 케이 엘 엠 "
    "엔 오 피 큐 아르 에스 티 유 브이 더블유 엑스 와이 제트"
)
LETTERS = dict(zip(ascii_lowercase, _NAMES.split(), strict=True))
_JAMO_NAMES = {
    "ㄱ": "기역",
    "ㄴ": "니은",
    "ㄷ": "디귿",
    "ㄹ": "리을",
    "ㅁ": "미음",
    "ㅂ": "비읍",
    "ㅅ": "시옷",
}
_NUMBER = r"[0-9]+(?:\.[0-9]+)*"
_REACH = 16
_CURRENCIES = {"₩": "원", "$": "달러", "€": "유로", "£": "파운드", "¥": "엔", "₹": "루피", "¢": "센트"}
_UNITS = names(
    """
    nm:나노미터 μm:마이크로미터 mm:밀리미터 cm:센티미터 m:미터 km:킬로미터 ha:헥타르 μg:마이크로그램
    mg:밀리그램 g:그램 kg:킬로그램 Kg:킬로그램 t:톤 ml:밀리리터 mL:밀리리터 l:리터 L:리터 cc:시시 ms:밀리초
    sec:초 min:분 Hz:헤르츠 kHz:킬로헤르츠 MHz:메가헤르츠 GHz:기가헤르츠 dB:데시벨 KB:킬로바이트
    kB:킬로바이트 MB:메가바이트 GB:기가바이트 TB:테라바이트 Mbps:메가비피에스 Gbps:기가비피에스 W:와트
    kW:킬로와트 kWh:킬로와트시 V:볼트 mA:밀리암페어 mAh:밀리암페어시 Ω:옴 cal:칼로리 kcal:킬로칼로리
    Pa:파스칼 hPa:헥토파스칼
    """
)
_SIGNS = _CURRENCIES | names(
    """
    %:퍼센트 ‰:퍼밀 &:앤 @:골뱅이 +:플러스 ±:플러스마이너스 ×:곱하기 ÷:나누기 √:루트 ∞:무한대 α:알파 β:베타
    γ:감마 δ:델타 Δ:델타 θ:세타 λ:람다 μ:마이크로 π:파이 σ:시그마 Σ:시그마 Ω:오메가
    """
)
_IN_ENGLISH = ("제로", "원", "투", "쓰리", "포", "파이브", "식스", "세븐", "에이트", "나인")
_GLOSS = re.compile(rf"([가-힣]+)[(（]([{hanja.HANJA}]+)[)）]")
_FOLDED = re.compile(r"[^ -~ㄱ-ㅣ가-힣²³]")


def _plain(match: re.Match[str]) -> str:
    character, category = match[0], unicodedata.category(match[0])
    if category in ("Cf", "Cs", "Co") or character == "™":
        return ""
    if category == "Nl" and "Ⅰ" <= character <= "ⅻ":
        return str(int(unicodedata.numeric(character)))
    plain = unicodedata.normalize("NFKD", character)
    if category == "No" and plain != character:
        return f" {plain.replace('⁄', '/')} "
    # Punctuation keeps its form, since trainers tell ： from :. So do hanja, whose form picks the reading.
    spoken = plain in _SIGNS or plain in "=#/" or any(c.isalnum() for c in plain)
    return plain if spoken and not "\uf900" <= character <= "\ufaff" else character


def fold(text: str) -> str:
    """Whole syllables, plain letters and digits, single spaces, and nothing invisible or only for the eye."""
    text = _FOLDED.sub(_plain, text)
    text = re.sub("[가-힣\u1100-\u11ff]+", lambda run: unicodedata.normalize("NFC", run[0]), text)
    text = " ".join("".join(c for c in text if unicodedata.category(c) not in ("Mn", "Me")).split())
    # Hanja in brackets after a word, one to a syllable, show its spelling and are not read out.
    return _GLOSS.sub(lambda m: m[1] if len(m[1]) >= len(m[2]) else m[0], text)


def _clock(match: re.Match[str]) -> str:
    hour, minute, second = (int(part or 0) for part in match.group(1, 2, 3))
    half = {"a": "오전 ", "p": "오후 "}.get((match[4] or "").lower(), "")
    return f"{half}{hour}시" + f" {minute}분" * bool(minute) + f" {second}초" * bool(second)


def _measure(match: re.Match[str]) -> str:
    amount, unit, power, per = match.groups("")
    speed = {"h": "시속 ", "s": "초속 ", "": ""}[per]
    solid = power and ("제곱" if power in "2²" else "세제곱")
    return speed + amount + solid + _UNITS[unit]


def _slash(match: re.Match[str]) -> str:
    top, bottom = int(match[1]), int(match[2])
    is_date = 1 <= top <= 12 and 1 <= bottom <= 31
    if is_date and (bottom > 10 or top >= bottom or re.match(r" ?\([월화수목금토일]|부터|까지", match[3])):
        return f"{top}월 {bottom}일"
    return f"{bottom}분의 {top}"


def _range(match: re.Match[str]) -> str:
    """Both ends take a native counter: 3~4개 is 세 개에서 네 개."""
    counter = match[3][0] if match[3][0] in "월번" else numbers.native_counter(match[3])
    return f"{match[1]}{counter}에서 {match[2]}" if counter else match[0]


def _day_of_event(match: re.Match[str]) -> str:
    """5·18 is 오일팔."""
    return numbers.sino(match[1]) + (numbers.sino if match[1] == match[2] else numbers.digits)(match[2])


def _number(match: re.Match[str], choose: Choose) -> str:
    line = match.string
    before, after = (
        line[max(match.start() - _REACH, 0) : match.start()],
        line[match.end() : match.end() + _REACH],
    )
    if match[0] == "1" and re.match("[백천만]", after) and not re.search("[천만억조] ?$", before):
        return ""
    return choose(match[0], or_else(numbers.counted(match[0], before, after), *numbers.ways(match[0])))


def _equals(match: re.Match[str]) -> str:
    return "는 " if match[1] in "2459" else "은 "


_FRESH, _WHOLE = r"(?<![0-9.])", r"(?![0-9])"
_OF_A_MATCH = "(?:[완대압신역]?전?[승패](?:[리배했하한를로]|(?![가-힣]))|[이비][기겼긴](?!적)|[졌꺾]|무승부)"
_EVENT = "(?:절|운동|전쟁|혁명|민주화)"
_REWRITE = Rewriter(
    (f"[{hanja.HANJA}]+", lambda m: hanja.read(m[0], starts_word=not m.string[: m.start()][-1:].isalnum())),
    (r"(?<=[0-9])[．：，－](?=[0-9])", lambda m: unicodedata.normalize("NFKC", m[0])),
    (rf"{_FRESH}[0-9]{{1,3}}(?:,[0-9]{{3}})+{_WHOLE}", lambda m: m[0].replace(",", "")),
    (
        rf"{_FRESH}([12][0-9]{{3}})([-/.]) ?(1[0-2]|0?[1-9])\2 ?([12][0-9]|3[01]|0?[1-9])"
        rf"{_WHOLE}(?:\.(?=.))?",
        lambda m: f"{m[1]}년 {int(m[3])}월 {int(m[4])}일",
    ),
    (rf"{_FRESH}([0-2]?[0-9]):([0-5][0-9])(?::([0-5][0-9]))?{_WHOLE}(?: ?([AaPp])[Mm](?![A-Za-z]))?", _clock),
    (
        rf"{_FRESH}([0-9]{{1,3}})(?:대(?=[0-9]+(?![0-9명개]))|-(?=[0-9]{{1,3}}(?:으?로 | ){_OF_A_MATCH}))",
        lambda m: f"{numbers.sino(m[1])} 대 ",
    ),
    (
        r"([0-9]+) ?(?::|대) ?(?=[0-9]+(?![0-9,.]* ?[가-힣])|[0-9]+(?:으?로|[이의입]))",
        lambda m: f"{numbers.sino(m[1])} 대 ",
    ),
    (
        rf"{_FRESH}(?:[0-9]{{2,4}}-[0-9]{{3,4}}-[0-9]{{4}}|1[5-8][0-9]{{2}}-(?!1[5-9])[0-9]{{4}}|[0-9]{{3}}-[0-9]{{4}}){_WHOLE}",
        lambda m: " ".join(numbers.digits(group, "공") for group in m[0].split("-")),
    ),
    (rf"{_FRESH}11[249](?=에|로|[을를] | ?(?:신고|구급|구조))", lambda m: numbers.digits(m[0])),
    (
        rf"(?<![0-9.·])([0-9]{{1,2}})(?:·|\.(?=[0-9]+ ?{_EVENT}))([0-9]{{1,2}})(?![0-9·])",
        _day_of_event,
    ),
    (rf"{_FRESH}([0-9]{{1,9}})/([0-9]{{1,9}}){_WHOLE}(?=(.{{0,3}}))", _slash),
    (rf"([{''.join(_CURRENCIES)}]) ?({_NUMBER}(?:[천만억조]+[0-9]*)*)", lambda m: m[2] + _CURRENCIES[m[1]]),
    (rf"(?<![A-Za-z0-9가-힣])[-−](?={_NUMBER} ?(?:°C|도))", "영하 "),
    (rf"{_FRESH}({_NUMBER}) ?°F(?![A-Za-z])", r"화씨 \1도"),
    (r" ?°C(?![A-Za-z])|(?<=[0-9])°", "도"),
    (r"%[pP](?![A-Za-z])", "퍼센트포인트"),
    (
        rf"(?<![A-Za-z0-9.])({_NUMBER}[만억]?) ?({any_of(_UNITS)})"
        r"(?:(?<=m)([23²³]))?(?:(?<=m)/([hs]))?(?![A-Za-z])",
        _measure,
    ),
    (r"[²³]", lambda m: "제곱" if m[0] == "²" else "세제곱"),
    (r"(?<=[0-9]) ?[-−] ?(?=[0-9.]+ ?=)", " 빼기 "),
    (
        rf"{_FRESH}({_NUMBER}) ?[-~～〜∼–] ?({_NUMBER})(?= ?([가-힣]+))",
        _range,
    ),
    (r"([0-9][가-힣%]{0,5}) ?[~～〜∼] ?(?=[0-9]|오[전후] ?[0-9])", r"\1에서 "),
    (r"(?<=요일) ?[-~～〜∼–] ?(?=[월화수목금토일]요일)", "에서 "),
    (r"(?<![A-Za-z0-9가-힣])[-−](?=[0-9])", "마이너스 "),
    (r"(?<=[0-9]) ?\+ ?(?=[0-9.]+ ?[-+=×÷])", " 더하기 "),
    (r"(?<=[0-9]) ?[×x*] ?(?=[0-9])", " 곱하기 "),
    (r"(?<=([0-9])) ?= ?", _equals),
    (r"(?<=[A-Za-z]) ?= ?", "는 "),
    (r"(?:(?<![A-Za-z])No(?:\. ?)?|#)(?=[0-9])", "넘버 "),
    (r"(?<=[A-G])[#♯]", "샵"),
    (r"(?<=www)\.|(?<=[A-Za-z0-9])\.(?=(?:com|net|org|co|kr|io)(?![A-Za-z]))", " 닷 "),
    # One digit in a name such as MP3 or 5G is said in English.
    (
        rf"(?:(?<=[A-Za-z]{{2}})|(?<=[A-Z]))[0-9](?![0-9.])|{_FRESH}[2-6](?=[DG](?![A-Za-z]))",
        lambda m: _IN_ENGLISH[int(m[0])],
    ),
    (rf"{_FRESH}0(?=[1-9][월일시분초])", ""),
)
_REWRITE_SIGNS = Rewriter(
    (f"[{re.escape(''.join(_SIGNS))}]", lambda m: _SIGNS[m[0]]),
    (f"(?<![ㄱ-ㅣ가-힣])[{''.join(_JAMO_NAMES)}](?=[가-힣])", lambda m: _JAMO_NAMES[m[0]]),
)


def expand(text: str, choose: Choose = likeliest) -> str:
    """Write out the numbers and signs of a folded text."""
    return _REWRITE_SIGNS(re.sub(_NUMBER, lambda m: _number(m, choose), _REWRITE(whole_money(text))))
