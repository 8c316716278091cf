"""Which syllables lose their tone."""

from __future__ import annotations

import re
from collections.abc import Iterator

from voxprep.text.mandarin.clause import Clause, Token, is_word


def _with_ending(endings: str) -> set[str]:
    """`头:石木` stands for 石头 and 木头."""
    groups = (group.split(":") for group in endings.split())
    return {first + ending for ending, firsts in groups for first in firsts}


_WORDS = frozenset(
    _with_ending(
        """
        头:石木骨舌馒枕拳念丫指锄斧罐码苗甜苦盼奔来兴跟后前里外上浪榔芋 巴:尾嘴下哑结泥锅篱
        气:力脾运福客和小秀阔神义名志俗洋娇 实:老结扎踏壮厚皮瓷 快:凉痛爽勤松 和:暖软热随掺搀
        家:人亲娘婆东冤行庄 量:商打思掂 服:衣舒佩 处:好坏用害长短 匠:木铁石皮 夫:丈大姐妹工功
        钱:价工本 人:爱丈媒 乎:在热近玄邪 当:稳妥顺勾行便 落:利数 道:厚地门霸 么:什怎这那多要
        息:休消出 情:事交 静:动 思:意心 腾:折闹倒扑 叨:唠念 呼:招称 发:头打 拉:扒耷 悠:晃转忽
        """
    )
    | set(
        """
        先生 学生 朋友 兄弟 弟兄 姑娘 师傅 师父 徒弟 媳妇 女婿 老婆 老爷 少爷 大爷 亲戚 伙计 裁缝 和尚 道士
        护士 秀才 奴才 状元 上司 财主 街坊 寡妇 闺女 小姐 妖精 喇嘛 特务 祖宗 畜生 牲口
        眼睛 耳朵 眉毛 脑袋 胳膊 指甲 屁股 巴掌 脊梁 疙瘩 鼻涕 唾沫 哈欠 咳嗽 喉咙
        豆腐 萝卜 葡萄 石榴 核桃 芝麻 蘑菇 黄瓜 甘蔗 高粱 庄稼 粮食 点心 烧饼 月饼 煎饼 馄饨 葫芦 枇杷 玫瑰 棉花
        狐狸 骆驼 刺猬 蛤蟆 苍蝇 跳蚤 蚂蚱 月亮 太阳 云彩 星星 窟窿 早上 晚上 时候 时辰 岁数 地方 东西 底下 乡下
        窗户 玻璃 钥匙 灯笼 风筝 喇叭 琵琶 扫帚 笤帚 簸箕 扁担 算盘 包袱 口袋 衣裳 补丁 首饰 胭脂 行李 铺盖
        家伙 帐篷 栅栏 胡同 作坊 衙门 棺材 招牌 嫁妆 秧歌 相声 故事 笑话 名字 名堂 本事 差事 官司 生意 买卖
        主意 见识 知识 学问 关系 规矩 毛病 麻烦 动弹 记性 忘性 合同 队伍 记号 部分 困难 便宜 交道 缘故
        喜欢 认识 告诉 明白 清楚 打听 打算 打扮 打点 收拾 照应 答应 吆喝 张罗 琢磨 折磨 糊弄 摆弄 吓唬 欺负
        耽误 耽搁 提防 对付 应付 应酬 伺候 使唤 叫唤 嘱咐 吩咐 埋怨 抬举 巴结 挑剔 佩服 稀罕 哆嗦 嘀咕 嘟囔
        溜达 比方 比划 凑合 将就 算计 拾掇 编辑 委屈 冤枉 舒坦 知道 听见 看见 愿意 照顾 位置 味道
        漂亮 聪明 糊涂 马虎 热闹 厉害 利索 机灵 伶俐 精神 大方 活泼 快活 自在 苗条 干净 邋遢 别扭 含糊 模糊 迷糊
        啰嗦 窝囊 踉跄 富余 宽敞 亮堂 硬朗 结巴 正经 新鲜 讲究 本分 多少 似的
        觉得 记得 认得 晓得 懂得 值得 舍得 显得 免得 省得 懒得 使得 怪不得 恨不得 巴不得
        """.split()
    )
)
_DOUBLED_NOUNS = "爸妈爹爷奶姥哥姐弟妹叔婶伯舅姑嫂公婆太娃宝星猩狒蝈蛐饽谢"
_VERB_AND_OBJECT = "画数扇钉种盖包锁点"
_FULL_ZI = re.compile(
    "(?:[电原分离粒质中量光因孢精卵男女父母弟王太天君公孔孟老庄墨荀孙莲瓜松棋学才赤游浪独养长次幼爱孝逆甲世"
    "犬臣诸夫童仙骄之生教得]|五味|枸杞|韩非)子$"
)
_NEUTRAL_ZI = re.compile("(?:[儿孙老]|[日面里])子$")
_PARTICLES = "吧呢啊呐嘛吗呀啦呗哟喽啰哦喔"
_NOT_PARTICLES = re.compile("(?:[酒网贴氧书迪]吧|[毛花]呢|唢呐|[哎咿]呀|[哗呼]啦|吟哦)$")
_EXPERIENCES = "去来看见听吃喝说想学做读写用玩住试爱提谈买教当到有问讲"


def neutral_positions(clause: Clause, neutral_guo: bool) -> Iterator[int]:
    for index, token in enumerate(clause.tokens):
        before = clause.token(index - 1)
        yield from (token.start + offset for offset in _in_word(token))
        if _is_grammar(before, token) or (neutral_guo and _is_aspect(before, token)):
            yield token.end - 1


def _in_word(token: Token) -> Iterator[int]:
    """The offsets that are neutral in a word wherever it stands."""
    word = token.text
    for offset in range(1, len(word)):
        pair = word[offset - 1 : offset + 1]
        # A listed word also counts as the head or the tail of a longer one: 葡萄酒, 小朋友.
        at_edge = offset == len(word) - 1 or (offset == 1 and not is_word(word[1:]))
        if (
            (pair in _WORDS and at_edge and token.tag != "i")
            or (offset > 1 and word[: offset + 1] in _WORDS)
            or (pair[0] == pair[1] and pair[0] in _DOUBLED_NOUNS)
            or (pair[1] == "个" and pair[0] in "一二三四五六七八九十百千万几两半多各整每这那哪有是")
        ):
            yield offset


def _is_grammar(before: Token, token: Token) -> bool:
    """Whether the word ends in a particle, a suffix or a repeat."""
    word, last = token.text, token.text[-1]
    if last in _PARTICLES:
        return not _NOT_PARTICLES.search(word)
    if len(word) == 1:
        repeated = word == before.text and token.tag == "v" and word not in _VERB_AND_OBJECT
        return word == "个" or repeated
    if word == last * 2:
        return token.tag == "v" and last not in _VERB_AND_OBJECT
    if last == "子":
        return bool(_NEUTRAL_ZI.fullmatch(word)) or (token.tag[0] in "nmqr" and not _FULL_ZI.search(word))
    if last in "上下里":
        return token.tag in ("s", "f") and word[-2] not in "以之向上" and word not in ("地下", "天下")
    return last in "来去" and word[-2] in "上下进出回过起开"


def _is_aspect(before: Token, token: Token) -> bool:
    if token.text == "过":
        return before.tag.startswith("v") and before.text not in ("要", "会", "能", "想", "是", "可以")
    return len(token.text) == 2 and token.text[1] == "过" and token.text[0] in _EXPERIENCES
