"""Numbers and signs in Chinese lines."""

import random

import pytest

from voxprep.targets.bert_vits2 import spelling as bert_vits2
from voxprep.targets.gpt_sovits import spelling as gpt_sovits
from voxprep.text.chinese.numerals import amount
from voxprep.text.resources import Resources


def written_out(text):
    extras = Resources()
    return gpt_sovits.spell(text, "zh", "v2", extras).norm_text, bert_vits2.spell(
        text, "zh", extras
    ).norm_text


@pytest.mark.parametrize(
    ("text", "spoken"),
    [
        ("涨了7.5%", "涨了百分之七点五"),
        ("涨了10-20%", "涨了百分之十到二十"),
        ("只要￥3688", "只要三千六百八十八元"),
        ("卖¥1,350.00元", "卖一千三百五十元"),
        ("花了$45", "花了四十五美元"),
        ("融资€1.5亿", "融资一点五亿欧元"),
        ("$3-$5", "三美元到五美元"),
        ("有36,800人", "有三万六千八百人"),
        ("一共1,234,567", "一共一百二十三万四千五百六十七"),
        ("厚8mm", "厚八毫米"),
        ("面积60㎡", "面积六十平方米"),
        ("走了365公里", "走了三百六十五公里"),
        ("要3-5天", "要三到五天"),
        ("2个人住2楼排第2名", "两个人住二楼排第二名"),
        ("2月2日2点", "二月二日两点"),
        ("２０３１年３月８日", "二零三一年三月八日"),
        ("2031/3/8", "二零三一年三月八日"),
        ("1937-1945年", "一九三七到一九四五年"),
        ("住了10年", "住了十年"),
        ("5000年历史", "五千年历史"),
        ("98年的90后", "九八年的九零后"),
        ("7:05:09", "七点零五分零九秒"),
        ("9:00pm", "下午九点"),
        ("以21:15获胜", "以二十一比十五获胜"),
        ("屏幕是16:9", "屏幕是十六比九"),
        ("占3/4", "占四分之三"),
        ("9-4=5", "九减四等于五"),
        ("10⁻³", "十的负三次方"),
        ("版本3.11.4", "版本三点十一点四"),
        ("打139 1234 5678", "打幺三九幺二三四五六七八"),
        ("验证码是4081", "验证码是四零八幺"),
        ("3W粉丝", "三万粉丝"),
        ("5G和iPhone5s", "五G和iPhone五s"),
        ("他買了2張票", "他买了两张票"),
        ("他1米78", "他一米七八"),
        ("11/28号和3/9那天", "十一月二十八号和三月九日那天"),
        ("融资$3.5M", "融资三百五十万美元"),
        ("发到5012@126.com", "发到五零幺二艾特幺二六点com"),
        ("学C#的××同学", "学C sharp的某某同学"),
        ("①开门，再看第②条", "一,开门,再看第二条"),
        ("他*真的*走了", "他真的走了"),
        ("β射线", "贝塔射线"),
        ("北京-上海", "北京-上海"),
        ("他/她", "他,她"),
        ("这件399", "这件三百九十九"),
        ("身高175体重130", "身高一百七十五体重一百三十"),
        ("996和985", "九九六和九八五"),
        ("花了996", "花了九百九十六"),
        ("中国队21:19拿下首局", "中国队二十一比十九拿下首局"),
        ("第二局11:13", "第二局十一比十三"),
        ("双方15:15平", "双方十五比十五平"),
        ("按1:10稀释", "按一比十稀释"),
        ("10:15输液", "十点十五分输液"),
        ("邮局9:15开门", "邮局九点十五分开门"),
        ("以3-5人为宜", "以三到五人为宜"),
        ("做b2b2c", "做B to B to C"),
        ("来个1V1", "来个一v一"),
        ("跑了9秒58", "跑了九秒五八"),
        ("2室2厅", "两室两厅"),
        ("a@b.com", "a艾特b点com"),
    ],
)
def test_both_trainers_say_what_was_said(text, spoken):
    assert written_out(text) == (spoken, spoken)


@pytest.mark.parametrize(
    ("text", "in_gpt_sovits", "in_bert_vits2"),
    [
        ("卖260元", "卖二百六十元", "卖两百六十元"),
        ("7:30-9:00", "七点半至九点", "七点三十分到九点"),
        ("-8℃~-2℃", "零下八度至零下二度", "负八摄氏度到负二摄氏度"),
        ("周二~周六", "周二至周六", "周二到周六"),
        ("80km/h", "八十千米每小时", "每小时八十公里"),
        ("住516号房", "住五幺六号房", "住五百一十六号房"),
        ("住在302", "住在三零二", "住在三百零二"),
        ("021-6543210", "零二幺,六五四三二幺零", "零二幺六五四三二幺零"),
        ("100，200，300", "一百,二百,三百", "一百,两百,三百"),
        ("啊～（笑）——好；走……", "啊…笑好,走…", "啊-'笑'--好走……"),
    ],
)
def test_each_trainer_keeps_its_conventions(text, in_gpt_sovits, in_bert_vits2):
    assert written_out(text) == (in_gpt_sovits, in_bert_vits2)


@pytest.mark.parametrize(
    ("number", "spoken"),
    [
        ("0", "零"),
        ("15", "十五"),
        ("115", "一百一十五"),
        ("1005", "一千零五"),
        ("100010", "十万零一十"),
        ("100001000", "一亿零一千"),
        ("0.05", "零点零五"),
        ("1" * 5000, "一" * 5000),
    ],
    ids=lambda value: value[:12].encode("ascii", "ignore").decode(),
)
def test_amounts(number, spoken):
    assert amount(number) == spoken


def value_of(numeral):
    for name, size in (("亿", 10**8), ("万", 10**4), ("千", 1000), ("百", 100), ("十", 10)):
        high, found, low = numeral.partition(name)
        if found:
            return value_of(high or "一") * size + value_of(low)
    return "零一二三四五六七八九".index(numeral[-1]) if numeral else 0


def test_amounts_read_back():
    rng = random.Random(0)
    for _ in range(2000):
        number = int("".join(rng.choices("0000123456789", k=rng.randint(1, 16))))
        assert value_of(amount(str(number))) == number
