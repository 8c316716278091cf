"""The words and signs that stand next to a number and decide how it is read."""

from __future__ import annotations

import re

from voxprep.text.chinese import cedict
from voxprep.text.notation import names

# A lone capital is mostly a name (5G, 4K, 3M), and so is left to be read as a letter.
UNITS = names(
    """
    km,KM,Km:公里 m:米 dm:分米 cm,CM:厘米 mm,MM:毫米 μm:微米 nm:纳米
    km²,km2:平方公里 m²,m2:平方米 cm²,cm2:平方厘米 mm²,mm2:平方毫米 m³,m3:立方米 cm³,cm3:立方厘米
    kg,KG,Kg:千克 g:克 mg:毫克 μg:微克 t:吨 lb,lbs:磅 oz:盎司 L,l:升 ml,mL,ML:毫升
    h:小时 min:分钟 s:秒 ms:毫秒 °C,°c:摄氏度 °F:华氏度 °:度 dB,db:分贝
    Hz,hz:赫兹 kHz,KHz,khz:千赫 MHz:兆赫 GHz:吉赫 V:伏 kV:千伏 mA:毫安 mAh:毫安时 Ω:欧姆
    W:瓦 kW,kw,KW:千瓦 kWh,kwh:千瓦时 Pa:帕 kPa:千帕 hPa:百帕 MPa:兆帕 kcal:千卡 kJ:千焦
    """
)

CURRENCIES = names(
    """
    ¥,RMB,CNY:元 $,US$,USD:美元 HK$,HKD:港元 NT$:新台币 €,EUR:欧元 £,GBP:英镑 JPY,JP¥:日元
    ₩:韩元 ₽:卢布 ₹:卢比 ฿:泰铢 A$,AUD:澳元 C$,CAD:加元 S$,SGD:新加坡元
    """
)

MONEY = "(?:[美港欧日韩澳加]?元|[块蚊]|美金|港币|英镑|卢[布比]|泰铢|人民币|新?台币)"

MEASURE = (
    "(?:小时|[分秒]钟|钟头|星期|礼拜|世纪|海里|英[里尺寸]"
    "|公[里斤分顷尺升]|[厘毫微纳][米克升秒]|千[米克瓦]|[平立]方(?:公里|[厘毫]?米)?"
    f"|[摄华]氏度|赫兹|盎司|加仑|像素|光年|{MONEY}"
    "|[个位名人口只头匹条根支枝张片块颗粒枚本册页篇首句段章字封份件套双对副把台部辆架艘列栋幢座间家所户层"
    "棵株朵束杯瓶碗盘碟盒箱包袋桶罐壶锅勺笼串堆群批组队排行种类样项门节堂场次回遍趟顿轮局圈步声下笔票股例起"
    "道幅面扇盏顶床处款集期卷届代倍成折点年天日周夜晚秒分岁米里尺寸丈亩斤两吨克磅升度瓦伏卡帧兆平"
    "角毛百千万亿啖樽嚿]|餐(?!厅)|[室房](?=[1-3一两三]厅)|厅(?=[1-3一两三][卫厨]))"
)
"""A measure word or a unit. The number before one is an amount."""

ORDINAL_NOUN = "(?:[月日号楼两]|年级|次方|次元|分之|世纪)"
"""After these a 2 stays 二."""

CODE_CUE = (
    "(?:电话|手机|号码|热线|拨打?|致电|打给|分机|传真|编号|代号|[编代验证密件误]码|邮编|区号|端口|车次"
    "|[尾单账帐卡工学证]号|车牌|航班|QQ)号?码?[是为系:]? ?$"
)
"""Ends the text before digits that are a name and not an amount."""

_ROOM = "[病客]房|房间|宿舍|寝室|包[厢间]|教室"

LABEL_CUE = (
    rf"(?:住在?|(?:^|[我你他她们就,，])[在去]|[搭坐走打叫]|{_ROOM}|门牌|号是?|[国省]道|股票|订单|尾数是?|生日是?"
    r"|[\d零幺一二三四五六七八九]转|[A-Za-z][- ]?|\d[ -])$"
)
"""Ends the text before the number of a room, a route or a model."""

LABEL_NOUN = rf"[号房室路型线]|{_ROOM}|[国省]道|公交|巴士|P(?![A-Za-z])|[ -]\d{{3}}"
"""Begins the text after such a number."""

SUM_NOUN = "红包|工资|.{1,2}[金费款券]"
"""Begins the text after a sum of money that has no unit: 350押金."""

NICKNAME = r"6{3,}|23{2,}|985|211|996|520|618|360|404|1314|123(?:06|15|45)|100(?:10|86)"
"""Numbers that are words of their own, unless they count something."""

AMOUNT_CUE = (
    "(?:[约达共近仅剩值卖花赚付欠加减乘除比了咗有得]|[涨降升跌增减达][到至]|超过|[等大小高低多少]于|乘以|除以|增加|减少|增长|上涨|下跌|突破"
    "|价格?|价钱|工资|[月年]薪|收入|房租|租金|预算|成本|[金余总]额|人口|[人总分]数|[数销产]量|海拔|[一总]共)"
    "[了有是为系]?$"
)
"""Ends the text before digits that are an amount."""

QUANTITY = re.compile("[龄数重高度率压速价格量]$")
"""Ends the name of something that is measured: 年龄, 身高."""

COUNTED = re.compile(rf"(?:到\d+(?:\.\d+)?)?[多余几]?{MEASURE}")
"""Begins the text after an amount."""


def is_counted(after: str) -> bool:
    """Tell whether the text begins with any measure word that CC-CEDICT knows, and not with a name: 日本."""
    if begins_with_name(after):
        return False
    return bool(COUNTED.match(after)) or any(cedict.is_measure(after[:size]) for size in (1, 2, 3))


def first_tag(text: str) -> str:
    """Give jieba's part of speech for the first word, or nothing."""
    return next(iter(_tags(text)), "")


def last_tag(text: str) -> str:
    return next(reversed(_tags(text)), "")


def _tags(text: str) -> list[str]:
    import rjieba

    return [tag for _, tag in rjieba.tag(text)]


def ends_in_brand(text: str) -> bool:
    """Tell whether the last word can be a proper name, and is no place's: 波音, 奔驰."""
    words = (text[-size:] for size in (2, 3, 4) if len(text) >= size)
    return any(cedict.has(w) and not cedict.is_common_word(w) for w in words) and last_tag(text) != "ns"


def begins_with_name(text: str) -> bool:
    return any(cedict.is_name(text[:size]) for size in (2, 3, 4)) and not re.match(MONEY, text)
