"""The Japanese front end, and both trainers' spellings of it."""

import re
import subprocess
import sys
from importlib import metadata
from types import SimpleNamespace

import pytest

from tests.shared_data import shared
from tests.text.references import agreement, trusted_rows
from voxprep.errors import ClipError, MissingExtraError
from voxprep.targets.bert_vits2 import spelling as bert_vits2
from voxprep.targets.gpt_sovits import spelling as gpt_sovits
from voxprep.text import japanese
from voxprep.text.lexicon import Lexicon
from voxprep.text.resources import Resources
from voxprep.text.words import UnpronounceableError

try:
    PLUS = japanese.require().startswith("pyopenjtalk-plus")
except MissingExtraError:
    pytest.skip("the ja extra is not installed", allow_module_level=True)

NOTHING = Resources()


def gsv(text, version="v2", extras=NOTHING):
    return gpt_sovits.spell(text, "ja", version, extras)


def bv2(text, extras=NOTHING):
    return bert_vits2.spell(text, "ja", extras)


def marked(text, extras=NOTHING):
    return "".join(gsv(text, extras=extras).phones).replace("UNK", "#")


def said(text, extras=NOTHING):
    """The phones of a line, on which the two trainers must agree."""
    phones = re.sub("[^A-Za-z]", "", marked(text, extras)).replace("N", "n").replace("cl", "q")
    assert phones == re.sub("[^a-z]", "", "".join(bv2(text, extras).phones))
    return phones


def lexicon(language="ja", **entries):
    return Resources(Lexicon({language: {word: tuple(entry.split()) for word, entry in entries.items()}}))


def test_agreement_with_gpt_sovits():
    rows = trusted_rows("gpt-sovits-v2-ja")
    ours = [gsv(row["text"]) for row in rows]
    pairs = [(spelling.phones, row["phones"]) for spelling, row in zip(ours, rows, strict=True)]
    assert agreement(pairs) >= 0.94
    assert (
        agreement([[p for p in side if p not in ("[", "]", "UNK")] for side in pair] for pair in pairs)
        >= 0.99
    )
    assert [spelling.norm_text for spelling in ours] == [row["norm_text"] for row in rows]


def test_agreement_with_bert_vits2():
    rows = [(bv2(row["text"]), row) for row in trusted_rows("bert-vits2-ja")]
    assert agreement((ours.phones, row["phones"][1:-1]) for ours, row in rows) >= 0.99
    with_tones = [
        (
            list(zip(ours.phones, ours.tones, strict=True)),
            list(zip(row["phones"], row["tones"], strict=True))[1:-1],
        )
        for ours, row in rows
    ]
    assert agreement(with_tones) >= 0.94
    assert agreement((ours.phones_per_character(), row["word2ph"][1:-1]) for ours, row in rows) >= 0.98
    assert [ours.norm_text for ours, _ in rows] == [row["norm_text"] for _, row in rows]


def test_recorded_sentences_all_spell():
    lines = shared("speech", "ja_commonvoice", "list.list").read_text(encoding="utf-8").splitlines()
    assert lines
    for line in lines:
        text = line.split("|")[3]
        assert len(said(text)) > len(text)


@pytest.mark.parametrize(
    "text",
    [
        "箸と橋と端が違う",
        "東京特許許可局の局長",
        "ファッションショーのチケット",
        "赤い屋根の小さな家が見えます",
    ],
)
def test_phones_and_pitch_match_openjtalks_own_labels(text):
    import pyopenjtalk

    labels = [
        re.search(r"-(\w+)\+.*/A:(-?\d+)\+(\d+)\+", label).groups()
        for label in pyopenjtalk.make_label(pyopenjtalk.run_frontend(text))[1:-1]
    ]
    expected = []
    for (phone, from_nucleus, position), (_, _, following) in zip(
        labels, [*labels[1:], (0, 0, 0)], strict=True
    ):
        moves_on = int(following) == int(position) + 1
        step = -1 if moves_on and from_nucleus == "0" else int(moves_on and position == "1")
        expected.append((phone.lower() if phone in "AIUEO" else phone, step))
    words = japanese.read(text, Lexicon()).words
    assert [pair for word in words for pair in zip(word.pronunciation, word.steps, strict=True)] == expected


def test_gpt_sovits_conventions():
    assert marked("雨が強い。") == "a]mega#tsu[yo]i."
    assert marked("見ることが") == "mi]ru#ko[to]ga"
    assert marked("掃除している") == "so[oji#shi[te#i[ru"
    assert marked("「猫」は赤・青…！") == "#ne]ko#wa#a]ka_a]o…!"
    assert gsv("はい!?\t猫|犬\n").norm_text == "はい! 猫 犬"
    assert gsv("雨が強い", "v1").phones == [re.sub(r"[][]", "UNK", phone) for phone in gsv("雨が強い").phones]


@pytest.mark.parametrize(
    ("text", "stock"),
    [("逃げた", "ni[ge]ta"), ("誕生日", "ta[Njoo]bi"), ("読みたい", "yo[mita]i"), ("見た", "mi]ta")],
)
def test_regular_accents_are_marked_as_stock_openjtalk_marks_them(text, stock):
    assert marked(text) == stock


def test_bert_vits2_conventions():
    spelling = bv2("「天気」が、３つ…")
    assert spelling.norm_text == spelling.text == "'天気'が,三つ..."
    assert spelling.phones[:7] == ["'", "t", "e", "n", "k", "i", "'"]
    assert spelling.tones[:7] == [0, 1, 1, 0, 0, 0, 0]
    assert spelling.phones_per_character()[:6] == [1, 3, 2, 1, 2, 1]
    assert "q" in spelling.phones


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        # What the trainers get wrong.
        ("答えは2.75だ", "niitennanagoo"),
        ("1,300円の本", "sensanbyakuen"),
        ("8:45に出る", "hachijiyonjuugofunni"),
        ("開店は2031/3/8です", "nisensanjuuichinensangatsuyooka"),
        ("税は8%です", "paasento"),
        ("税は８％です", "paasento"),
        ("¥700です", "nanahyakuendesu"),
        ("$30です", "sanjuudoru"),
        ("外は31℃だ", "sanjuuichido"),
        ("幅は45cmだ", "yonjuugosenchimeetoru"),
        ("番号は06-9871-3043", "zerorokukyuuhachinanaichisanzeroyonsan"),
        ("ｶﾞﾗｽのﾄﾞｱ", "garasunodoa"),
        ("髙木さんと山﨑さん", "takagisantoyama"),
        ("犬を𠮟らないで", "inuoshikaranaide"),
        ("〇か×で書く", "marukabatsude"),
        ("もうお腹が空いてきた", "onakagasuite"),
        ("辛いラーメンが好き", "karairaamen"),
        ("朝の市場で野菜を選ぶ", "ichibade"),
        ("あの方が社長です", "anokataga"),
        ("Tシャツと NHK", "tiishatsutoenueichikee"),
        ("Good morningと言う", "guqdomooningu"),
        ("新しいcomputerは速い", "konpyuutaawa"),
        ("Wi-Fiがない", "waifaiga"),
        # Other notations.
        ("4日の10分", "yoqkanojuqpun"),
        ("二〇一九年", "nisenjuukyuunen"),
        ("12/24(火)", "juunigatsunijuuyoqkakayoobi"),
        ("2/3を食べた", "sanbunnoni"),
        ("7:00 pmから", "gogoshichijikara"),
        ("-3℃", "mainasusando"),
        ("80km/hで", "jisokuhachiju"),
        ("5m²", "goheehoomeetoru"),
        ("9時〜5時", "kujikaragoji"),
        ("2+3=5", "nitasusanikoorugo"),
        ("何を、何で", "nanionande"),
        ("私 は 学生", "watashiwagakusee"),
        ("いい(´・ω・`)ね", "iine"),
        ("あゝ", "aa"),
        ("二三日かかる", "niisannichi"),
        ("5、6回", "goroqkai"),
        ("4-1で勝った", "yontaiichi"),
        ("20-30人", "nijuukarasanjuunin"),
        ("火曜〜木曜", "kayookaramokuyoo"),
        ("6時の間", "rokujinoaida"),
        ("$2Mの家", "nihyakumandoru"),
        ("Ver.3", "baajonsan"),
        ("うけるwww、ね", "ukerune"),
        ("wwwで始まる", "daburyuu"),
    ],
)
def test_reading(text, expected):
    assert expected in said(text)


@pytest.mark.skipif(not PLUS, reason="needs the dictionary of pyopenjtalk-plus")
def test_readings_that_the_stock_dictionary_misses():
    assert "tanabata" in said("七夕の夜")
    assert "shuukatsu" in said("終活を始める")
    assert "kiiro" in said("黄色の傘を差す")


@pytest.mark.skipif(not PLUS, reason="needs the dictionary of pyopenjtalk-plus")
def test_a_rare_kanji_is_a_reported_guess():
    assert gsv("その仿は").guessed == ("仿",)


@pytest.mark.parametrize(
    ("word", "arpabet", "kana"),
    [
        ("strike", "S T R AY1 K", "ストライク"),
        ("cat", "K AE1 T", "キャット"),
        ("box", "B AA1 K S", "ボックス"),
        ("music", "M Y UW1 Z IH0 K", "ミュージック"),
        ("park", "P AA1 R K", "パーク"),
        ("lemon", "L EH1 M AH0 N", "レモン"),
        ("apple", "AE1 P AH0 L", "アップル"),
        ("king", "K IH1 NG", "キング"),
        ("sports", "S P AO1 R T S", "スポーツ"),
    ],
)
def test_english_in_katakana(word, arpabet, kana):
    from voxprep.text.japanese.loanwords import from_english

    assert from_english(word, arpabet.split()) == kana


def test_romaji_is_read_as_japanese_and_reported():
    assert said("mottainaiです") == "moqtainaidesu"
    assert gsv("mottainaiです").guessed == ("mottainai",)


def test_bert_text_holds_only_what_the_trainer_keeps():
    assert bv2("PCは5kg、20%引き😊").text == "ピーシーは五キログラム,二十パーセント引き"


def test_words_cover_the_text():
    line = japanese.read("今日は 3冊のbook、買った。", Lexicon())
    assert line.text == "今日は 三冊のbook、買った。"
    assert all(line.text[word.start : word.end] == word.text for word in line.words)
    assert "".join(word.text for word in line.words) == line.text.replace(" ", "")


def test_lexicon():
    assert marked("日本橋は", lexicon(日本="ヤマト 1", 日本橋="ニッポンバシ 4")) == "ni[clpoN]bashiwa"
    assert marked("猫が", lexicon(猫="ニャンコ 0")) == "nya[Nkoga"
    assert marked("猫です", lexicon(猫="ニャンコ 0")) == "nya[Nkode]su"
    assert said("VOXとvoxel", lexicon(vox="ボイス")).startswith("boisutobo")
    assert "boisu" not in said("voxel", lexicon(vox="ボイス"))
    assert said("Жは", lexicon(ж="ジェー")) == "jeewa"
    assert said("catは", lexicon("en", cat="D AO1 G Z")) != said("catは")


@pytest.mark.parametrize(
    ("text", "characters"), [("猫はкот", "кот"), ("好吗", "吗"), ("₿で買う", "₿"), ("猫と고양", "고양")]
)
def test_unreadable_text_is_named(text, characters):
    for spell in (gsv, bv2):
        with pytest.raises(UnpronounceableError) as caught:
            spell(text)
        assert "".join(caught.value.characters) == characters


def test_a_lengthening_mark_alone_is_no_word():
    with pytest.raises(ClipError) as caught:
        gsv("ー")
    assert caught.value.reason == "empty-text"


def test_long_lines_lose_nothing(capfd):
    assert said("猫が鳴く" * 1000).count("neko") == 1000
    assert said("ア" * 5000) == "a" * 5000
    assert said("7" * 5000) == "nana" * 5000
    assert capfd.readouterr() == ("", "")


def test_require_imports_nothing_and_starting_prints_nothing():
    script = (
        "import sys; sys.modules['onnxruntime'] = None\n"
        "from voxprep.text import japanese, lexicon\n"
        "japanese.require(); assert 'pyopenjtalk' not in sys.modules\n"
        "japanese.read('\\u4f55', lexicon.Lexicon())"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_require_names_the_remedy(monkeypatch, tmp_path):
    installed = {}

    def distribution(name):
        if name not in installed:
            raise metadata.PackageNotFoundError(name)
        return installed[name]

    monkeypatch.setattr(metadata, "distribution", distribution)
    monkeypatch.delenv("OPEN_JTALK_DICT_DIR", raising=False)
    with pytest.raises(MissingExtraError, match=r"\.\[ja\]"):
        japanese.require()
    installed["pyopenjtalk"] = SimpleNamespace(version="0.4.1", locate_file=tmp_path.joinpath)
    with pytest.raises(MissingExtraError, match="without its dictionary"):
        japanese.require()
    monkeypatch.setenv("OPEN_JTALK_DICT_DIR", str(tmp_path))
    assert japanese.require() == "pyopenjtalk 0.4.1"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("5対4で勝った", "5タイ4で勝った"),
        ("前半は0-1だった", "前半は0タイ1だった"),
        ("3-5キロ走る", "3から5キロ走る"),
        ("9:00-17:30です", "9時から17時30分です"),
        ("07.25秒", "7.25秒"),
        ("090-87654321", "090-8765-4321"),
        ("10p.m.に", "午後10時に"),
        ("USD300です", "300米ドルです"),
        ("手と手を", "てとてを"),
        ("時々嗤った", "ときどき笑った"),
        ("別れは辛かった", "別れはつらかった"),
        ("10cm-20cm", "10センチメートルから20センチメートル"),
        ("3人-5人", "3人から5人"),
        ("10%-20%", "10%から20%"),
        ("1万-2万円", "1万から2万円"),
        ("第1-3章", "第1から3章"),
        ("月-金", "月曜から金曜"),
        ("108-102で勝利", "108タイ102で勝利"),
        ("21:19で勝った", "21タイ19で勝った"),
        ("12:30で負担が減る", "12時30分で負担が減る"),
        ("18:30の割引", "18時30分の割引"),
        ("20:15で失敗した", "20時15分で失敗した"),
        ("100均で買う", "ヒャッキンで買う"),
        ("廊下を行ったり来たり", "廊下をいったり来たり"),
        ("辛い時に食べる", "つらい時に食べる"),
        ("意味もなく辛い", "意味もなくつらい"),
        ("三対二", "3タイ2"),
        ("Lv.50", "レベル50"),
        ("実験を行って", "実験をおこなって"),
        ("学校に通った", "学校にかよった"),
        ("嘘を吐く", "嘘をつく"),
        ("金がない", "かねがない"),
        ("件の話", "くだんの話"),
        ("この件の話", "このけんの話"),
        ("陰キャ", "インキャ"),
        ("カレーが辛かった", "カレーがからかった"),
    ],
)
def test_ranges_scores_and_kanji_are_read_as_said(written, said):
    def sounds(text):
        return [phone for word in japanese.read(text, Lexicon()).words for phone in word.pronunciation]

    assert sounds(written) == sounds(said)
