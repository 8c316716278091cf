"""Mandarin readings, in both trainers' symbols."""

import subprocess
import sys

import pytest
from g2pM import G2pM
from pypinyin.constants import PINYIN_DICT

from tests.text.references import agreement, trusted_rows
from voxprep.targets.bert_vits2 import spelling as bert_vits2
from voxprep.targets.gpt_sovits import spelling as gpt_sovits
from voxprep.text import mandarin
from voxprep.text.chinese.conventions import ChineseConventions
from voxprep.text.choices import Chooser
from voxprep.text.lexicon import Lexicon
from voxprep.text.mandarin import g2pm
from voxprep.text.mandarin.clause import word_list
from voxprep.text.mandarin.readings import known_readings
from voxprep.text.mandarin.tones import ToneConventions
from voxprep.text.resources import Resources
from voxprep.text.words import UnpronounceableError

PLAIN = Resources()


def pinyin(text, extras=PLAIN):
    line = mandarin.pronounce(text, extras, ChineseConventions(), ToneConventions())
    return [syllable for word in line.words for syllable in word.pronunciation]


def sovits(text, version="v2", extras=PLAIN):
    return gpt_sovits.spell(text, "zh", version, extras)


def lexicon(**entries):
    return Resources(Lexicon({"zh": {word: tuple(spoken.split()) for word, spoken in entries.items()}}))


def check_marked(marked, expected):
    """The syllables of the part in brackets."""
    start = marked.index("[")
    found = pinyin(marked.replace("[", "").replace("]", ""))
    assert " ".join(found[start : marked.index("]") - 1]) == expected


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_agrees_with_gpt_sovits(version):
    rows = trusted_rows(f"gpt-sovits-{version}-zh")
    assert agreement((sovits(row["text"], version).phones, row["phones"]) for row in rows) >= 0.985


def test_agrees_with_bert_vits2_on_phones_with_their_tones():
    pairs = []
    for row in trusted_rows("bert-vits2-zh"):
        ours = bert_vits2.spell(row["text"], "zh", PLAIN)
        theirs = list(zip(row["phones"], row["tones"], strict=True))[1:-1]
        pairs.append((list(zip(ours.phones, ours.tones, strict=True)), theirs))
    assert agreement(pairs) >= 0.985


def test_gpt_sovits_symbols():
    spelled = sovits("鹅也吃四月烟！？")
    assert spelled.norm_text == "鹅也吃四月烟!"
    assert " ".join(spelled.phones) == "EE e2 y E3 ch ir1 s i04 y ve4 y En1 !"
    assert gpt_sovits.word2ph(spelled, "zh") == [2, 2, 2, 2, 2, 2, 1]


def test_bert_vits2_symbols():
    spelled = bert_vits2.spell("他问：“绿？！”", "zh", PLAIN)
    assert spelled.norm_text == "他问'绿?!'"
    assert " ".join(spelled.phones) == "t a w en ' l v ? ! '"
    assert spelled.tones == [1, 1, 4, 4, 0, 4, 4, 0, 0, 0]


def test_a_caret_makes_every_comma_a_silence():
    assert [p for p in sovits("来^走，停").phones if p in ("SP3", ",")] == ["SP3", "SP3"]
    assert "SP3" not in sovits("好^_^，走").phones


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("把音量[调]小些", "tiao2"),
        ("他被[调]到上海", "diao4"),
        ("她高兴[地]笑了", "de5"),
        ("他细心[地]擦桌子", "de5"),
        ("这块[地]很肥", "di4"),
        ("我们的目[的]是学习", "di4"),
        ("他[数]了三遍", "shu3"),
        ("她戴着假[发]", "fa4"),
        ("弟弟[得]了冠军", "de2"),
        ("我[得]回家了", "dei3"),
        ("他跑[得]很快", "de5"),
        ("他获[得]了奖金", "de2"),
        ("这根绳子很[长]", "chang2"),
        ("地里[长]了草", "zhang3"),
        ("明天把书[还]给他", "huan2"),
        ("他[还]在家", "hai2"),
        ("这么多我吃不[了]", "liao3"),
        ("想法终于一致[了]", "le5"),
        ("他被选[为]班长", "wei2"),
        ("我[为]你高兴", "wei4"),
        ("请看第三[行]", "hang2"),
        ("树上有三[只]鸟", "zhi1"),
        ("我[只]喝茶", "zhi3"),
        ("爷爷在院里[种]菜", "zhong4"),
        ("她[教]我唱歌", "jiao1"),
        ("[都]市里很吵", "du1"),
        ("[单]先生来了", "shan4"),
        ("他的腰[椎]受了伤", "zhui1"),
        ("放点[干]辣椒", "gan1"),
        ("他们住在[莘]县", "shen1"),
        ("我昨天见到[解]晓峰了", "xie4"),
        ("[查]文斌说得对", "zha1"),
        ("他[曾]留学日本", "ceng2"),
        ("这座楼建了十[载]", "zai3"),
        ("她[挑]了一件红的", "tiao1"),
        ("他把信[塞]进门缝", "sai1"),
        ("终于[逮]住它了", "dai3"),
        ("螃蟹的[壳]很硬", "ke2"),
        ("学校[为]新生发放课本", "wei4"),
        ("他面对[着]一个难题", "zhe5"),
        ("今天的空[调]低于往年", "tiao2"),
        ("饭做[好]了", "hao3"),
        ("这题太[难]了", "nan2"),
        ("他还[没]回来", "mei2"),
        ("我[更]紧张", "geng4"),
        ("菜[凉]了", "liang2"),
        ("[过]海关要排队", "guo4"),
        ("桌上有一[只]虫子", "zhi1"),
        ("看了一[场]比赛", "chang3"),
        ("拿条[干]毛巾", "gan1"),
        ("岳飞[率]兵北上", "shuai4"),
        ("转化[率]不高", "lv4"),
        ("不要[为]小事生气", "wei4"),
        ("性别[为]男", "wei2"),
        ("[为]民除害", "wei4"),
        ("[为]国争光", "wei4"),
        ("主要[为]山地", "wei2"),
        ("很多[只]看不买", "zhi3"),
        ("好多[只]小猫", "zhi1"),
        ("还[差]五分钟", "cha4"),
        ("咳出[粘]痰", "nian2"),
        ("[粘]在墙上", "zhan1"),
        ("他[屏]住呼吸", "bing3"),
        ("他是[单]县人", "shan4"),
        ("他住在黄[陂]区", "pi2"),
        ("多美[的]风景", "de5"),
        ("[曾]局长来了", "zeng1"),
        ("他[任]所长十年", "ren4"),
        ("队长[仇]伟说", "qiu2"),
        ("[朴]国庆请假了", "piao2"),
    ],
)
def test_polyphones(marked, expected):
    check_marked(marked, expected)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("我[不去]", "bu2 qu4"),
        ("我[不来]", "bu4 lai2"),
        ("我[听不懂]", "ting1 bu5 dong3"),
        ("你[去不去]", "qu4 bu5 qu4"),
        ("他[绝不会]走", "jue2 bu2 hui4"),
        ("喝[一杯]茶", "yi4 bei1"),
        ("走[一段]路", "yi2 duan4"),
        ("来[一个]", "yi2 ge5"),
        ("你[听一听]", "ting1 yi5 ting1"),
        ("[一步一步]走", "yi2 bu4 yi2 bu4"),
        ("[第一]天", "di4 yi1"),
        ("[星期一]见", "xing1 qi1 yi1"),
        ("今天是[一月一日]", "yi1 yue4 yi1 ri4"),
        ("五月三十[一日]", "yi1 ri4"),
        ("高[一点一]米", "yi1 dian3 yi1"),
        ("[雨伞]", "yu2 san3"),
        ("[展览馆]", "zhan2 lan2 guan3"),
        ("[纸老虎]", "zhi3 lao2 hu3"),
        ("天气[很冷]", "hen2 leng3"),
    ],
)
def test_tone_sandhi(marked, expected):
    check_marked(marked, expected)


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("[姐姐]来了", "jie3 jie5"),
        ("你[看看]", "kan4 kan5"),
        ("他爱[画画]", "hua4 hua4"),
        ("[葡萄酒]", "pu2 tao5 jiu3"),
        ("[椅子]", "yi3 zi5"),
        ("[电子]", "dian4 zi3"),
        ("他[出来]了", "chu1 lai5"),
        ("我去[过]西安", "guo5"),
        ("假期[过]得太快", "guo4"),
        ("我才不[在乎]", "zai4 hu5"),
        ("去[酒吧]", "jiu3 ba1"),
        ("走[吧]", "ba5"),
        ("拉开[抽屉]", "chou1 ti5"),
        ("买[东西]", "dong1 xi5"),
        ("这片[土地]", "tu3 di4"),
        ("好得不得[了]", "liao3"),
        ("[耳朵]", "er3 duo5"),
        ("那位[小]姐", "xiao2"),
        ("[粒子]", "li4 zi3"),
    ],
)
def test_neutral_tones(marked, expected):
    check_marked(marked, expected)


def test_only_gpt_sovits_makes_guo_neutral():
    assert sovits("我去过").phones[-1] == "uo5"
    assert bert_vits2.spell("我去过", "zh", PLAIN).tones[-1] == 4


def test_erhua_takes_the_tone_before_it_from_v2():
    assert sovits("冰棍儿").phones[-2:] == ["EE", "er4"]
    assert sovits("冰棍儿", "v1").phones[-2:] == ["EE", "er2"]
    assert sovits("婴儿").phones[-1] == "er2"


def test_traditional_characters():
    assert sovits("他看著那本著名的書，問為什麼").norm_text == "他看着那本著名的书,问为什么"
    assert pinyin("頭髮乾了") == ["tou2", "fa5", "gan1", "le5"]
    assert pinyin("什麼")[-1] == "me5"
    assert sovits("鲁迅著").norm_text == "鲁迅著"


def test_english_is_pronounced_and_keeps_its_place():
    spelled = sovits("我爱 hello world 和GPU。")
    assert spelled.norm_text == "我爱hello world和GPU."
    english = [piece for piece in spelled.pieces if piece.language == "en"]
    assert (
        " ".join(p for piece in english for p in piece.phones) == "HH AH0 L OW1 W ER1 L D JH IY1 P IY1 Y UW1"
    )
    assert (english[0].start, english[0].end) == (2, 7)
    assert spelled.phones_per_character()[7] == 0


def test_english_has_its_own_tones_in_bert_vits2():
    spelled = bert_vits2.spell("看book（pen）", "zh", PLAIN)
    assert " ".join(spelled.phones) == "k an b uh k ' p eh n '"
    assert spelled.tones == [4, 4, 3, 2, 3, 0, 3, 2, 3, 0]


def test_a_chinese_line_loads_no_english_and_no_model():
    script = (
        "import sys; from voxprep.targets.gpt_sovits.spelling import spell, Resources;"
        "spell('\\u4f60 5', 'zh', 'v2', Resources());"
        "sys.exit(any(m in sys.modules for m in ('voxprep.text.english', 'onnxruntime', 'ToJyutping')))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_lexicon_wins_across_words_scripts_and_sandhi():
    assert pinyin("去重庆", lexicon(重慶="zhong4 qing4"))[1] == "zhong4"
    assert pinyin("去重慶", lexicon(重庆="zhong4 qing4"))[1] == "zhong4"
    assert pinyin("银行长城", lexicon(行长="xing2 zhang3"))[1:3] == ["xing2", "zhang3"]
    assert pinyin("你好", lexicon(你好="ni3 hao3")) == ["ni3", "hao3"]
    assert pinyin("乐亭县", lexicon(乐="yue4", 乐亭="lao4 ting2"))[0] == "lao4"


def test_lexicon_tones_act_on_their_neighbours():
    assert pinyin("不行", lexicon(行="xing4")) == ["bu2", "xing4"]


def test_lexicon_reads_what_is_not_in_any_dictionary():
    extras = lexicon(**{"\U00030ede": "biao2", "の": "de5", "996": "jiu2 jiu3 liu4", "c位": "xi1 wei4"})
    assert pinyin("\U00030ede面の茶", extras) == ["biao2", "mian4", "de5", "cha2"]
    assert pinyin("站C位", extras) == ["zhan4", "xi1", "wei4"]
    assert sovits("996和1996个", extras=extras).norm_text == "996和一千九百九十六个"


@pytest.mark.parametrize(
    ("text", "characters"),
    [
        ("他说привет", "привет"),
        ("好の茶", "の"),
        ("去你*的", "*"),
        ("求∫", "∫"),
        ("花了₮", "₮"),
        ("坏\ufffd字", "\ufffd"),
        ("好𰻞", "𰻞"),
    ],
)
def test_what_cannot_be_read_is_named(text, characters):
    with pytest.raises(UnpronounceableError) as error:
        sovits(text)
    assert error.value.characters == tuple(characters)


def test_every_common_character_has_phones_in_both_tables():
    common = "".join(chr(code) for code in range(0x4E00, 0x9FA6, 3) if code in PINYIN_DICT)
    text = "".join(c for c in common if known_readings(c))
    assert len(text) > 0.999 * len(common)
    assert set(sovits(text, "v1").phones) <= set(gpt_sovits.symbols("v1"))
    assert set(bert_vits2.spell(text, "zh", PLAIN).phones) <= set(bert_vits2.symbols())


def test_listed_readings_are_readings_of_their_characters():
    for character, reading, *words in word_list("polyphones.txt"):
        assert reading in known_readings(character), character
        assert all(character in word for word in words if word != "*"), character


def test_the_network_gives_the_readings_that_its_package_does():
    text = "他还在银行里为长子还贷款,重新调整了行程"
    theirs = G2pM()(text, char_split=True)
    asked = {i: odds for i in range(len(text)) if len(odds := g2pm.odds(text, i)) > 1}
    assert len(asked) > 8
    assert {i: max(odds, key=odds.get) for i, odds in asked.items()} == {i: theirs[i] for i in asked}


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("328减119", "三百二十八减一百一十九"),
        ("客厅有450呎", "客厅有四百五十呎"),
        ("516号房", "五幺六号房"),
        ("11/2027到期", "二零二七年十一月到期"),
        ("巴西3-1德国", "巴西三比一德国"),
        ("双方战成21:21", "双方战成二十一比二十一"),
        ("需要3-5天", "需要三到五天"),
        ("P2P平台", "P to P平台"),
    ],
)
def test_amounts_scores_and_codes_are_told_apart(written, said):
    assert sovits(written).norm_text == said


@pytest.mark.parametrize(
    ("text", "given", "syllables"),
    [
        ("多少", {}, "duo1 shao5"),
        ("多少", {"少#1": "shao3"}, "duo1 shao3"),
        ("多少", {"少#1": "shao4"}, "duo1 shao4"),
        ("多少", {"少#1": "shao5"}, "duo1 shao5"),
        ("多少", {"少#1": "ma1"}, "duo1 shao5"),
        ("多少和多少", {"少#2": "shao3"}, "duo1 shao5 he2 duo1 shao3"),
        ("长满", {"长#1": "zhang3"}, "zhang2 man3"),
    ],
)
def test_a_chosen_reading_keeps_its_tone_but_for_two_third_tones(text, given, syllables):
    words = mandarin.read(text, Lexicon().for_line(Chooser(given))).words
    assert [syllable for word in words for syllable in word.pronunciation] == syllables.split()


def test_a_listed_doubling_keeps_its_tones():
    assert [pinyin(text)[2] for text in ("他偷偷走了", "你看看")] == ["tou1", "kan5"]


def test_a_word_of_two_readings_is_light_as_an_adjective():
    assert [pinyin(text)[2] for text in ("他精神多了", "很精神", "有精神病")] == ["shen5", "shen5", "shen2"]
