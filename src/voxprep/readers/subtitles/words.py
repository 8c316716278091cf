"""Lists the words by which a sound, a speaker's label and a spoken aside are told apart."""

from __future__ import annotations

import re


def _either(words: str) -> str:
    return "|".join(words.split())


def _pattern(spaced: str, unspaced: str, endings: str = "") -> re.Pattern[str]:
    """Match any of the `spaced` as a whole word, and any of the `unspaced` anywhere. They are patterns."""
    return re.compile(rf"(?i)(?<![a-z])(?:{_either(spaced)})(?:{endings})?(?![a-z])|{_either(unspaced)}")


SOUND = _pattern(
    """
    alarm applau[ds] audio babbl background bang bark beat beep bell birdsong blar blast blow boo boom
    breath buzz chant chatter cheer chew chim chirp chok chuckl clang clank clap clatter clear click clink
    clos cough crack crackl crash creak cri cry ding distorted door doorbell echo engine exclaim exhal
    explosion fad fanfare footstep gasp giggl groan growl grunt gulp gunfire gunshot hiccup hiss honk horn
    howl humm? inhal instrumental jingl kiss knock laugh laughter meow mimick? moan muffled mumbl murmur
    music mutter narrat noise offscreen off-screen o\\.s pant paus phone rattl ring roar rumbl rustl scoff
    scream screech shatter shout shriek shush sigh silence sing siren slam slurp snicker sniff sniffl sneez
    snor snort sobb? song sound speak splash squeak squeal stammer static stutter swallow tapp? throat thud
    thump thunder tick v\\.o vocaliz voiceover voice-over wail weep wheez whimper whin whirr? whisper whistl
    whoop whoosh yawn yell softly quietly loudly nervously angrily sarcastically
    musik applaus beifall lacht lachen gelächter seufzt hustet weint schreit flüstert stöhnt klingelt klopft
    musique applaudissement rire soupire? tousse pleure chuchote sonnerie m[uú]sica aplausos risas r[ií]e
    suspir[ao] tose llora grita susurra risos risadas applausi risat[ae] sospira tossisce muziek gelach
    muzyka śmiech oklaski müzik alkış
    ^in\\s(?:[a-z]+(?:ish|ese|ian)|french|german|korean|mandarin|arabic|unison)$
    """,
    """
    (?<![玩搞可好])笑 哭 泣 [叹嘆歎] 咳 喘 鼓掌 拍手 [欢歡]呼 尖叫 喊 吼 呻吟 哼 唱 音[乐樂楽效] 配[乐樂]
    沉默 沈黙 静音 [喷噴]嚏 哈欠 呼吸 嗓 哽咽 [敲开開关關][门門] [铃鈴] [响響] [声聲音]$ 低[语語] BGM ため息
    溜め?息 吐息 息を 悲鳴 歓声 叫び 鳴[きくる] せき(?:払|込|ばら) くしゃみ あくび いびき 舌打ち ざわ どよめ
    ノック チャイム ベル$ サイレン ブザー 口笛 鼻歌 歌$ 着信 うめき 웃음 웃으며 웃는다 한숨 기침 박수 음악
    울음 울먹 흐느 훌쩍 비명 환호 신음 탄성 침묵 하품 재채기 노크 노래$ 소리$ 효과음 [신호결적동]음$ 속삭
    停[顿頓] [雷轰轟][鸣鳴] [吸呼吐][气氣] 声で$ ながら$ 목소리 [하라이쉬]며$
    музыка аплодисменты \\bсмех сме[её]тся вздыхает кашляет плачет кричит шепчет موسيقى تصفيق ضحك يتنهد يبكي
    संगीत तालि हँस हंसी ดนตรี หัวเราะ ปรบมือ
    """,
    "e|e?s|ed|ing",
)
"""A word that describes a sound, or a manner of speaking."""

UNHEARD = _pattern(
    "inaudible unintelligible indiscernible crosstalk bleep bleeped censored expletive",
    "[听聽]不清 [聽听]唔清 消音 聞き取れ 聞き取り不 불분명",
)
"""A note that stands for words which the text lacks."""

CREDIT = re.compile(
    r"(?i)\W*(?:downloaded from \S+\.\w|(?:subtitle[sd]|subs|caption(?:s|ed|ing)|sync(?:ed)?)"
    r"(?: (?:and|&) \w+| provided)? by\b"
    r"|untertitel(?:ung)?(?: ?:| (?:im auftrag|von|de[rs])\b)|sous-titr(?:es|age)(?: ?:| (?:par|réalisés?)\b)"
    r"|(?:subtítulos|legendas|sottotitoli|субтитры)"
    r"(?: ?:| (?:por|realizados|creati|a cura|сделал|создавал)\b)"
    r"|(?:字幕[组組]?|翻[译譯訳]|校[对對]|[时時][间間][轴軸]|자막|번역) ?[:：])"
)
"""How the subtitlers' own credit begins."""

PERSONAL = _pattern(
    "i me my we us our you your he she it they this that which who what there here is are was were not",
    """
    [我你您咱这這那] [他她佢][们們哋是说說] [吧吗嗎呢啊呀嘛啦了的喇嘅咗]$ [就也但而都不]是 其[实實] [顺順]便
    [当當]然 例如 比如 可能 也[许許] 大概 私 僕 俺 あなた たぶん 多分 もちろん つまり 実は ちなみに 例えば
    特に 本当 です ます でした ました けど [だねよ]$
    (?<![가-힣])(?:[나저너][는도]|[내제네]가|우리|사실|물론|아마|특히) (?:니다|[요죠]|지만|는데)$
    """,
)
"""A word that people say, and that neither names nor descriptions hold."""

LINKING = re.compile(
    r"(?i)\b(?:a|an|the|and|or|but|of|in|on|at|to|by|for|with|from|as|if|so|no|yes|also|even|just|like|only"
    r"|very|too|really|maybe|perhaps|please|sorry|thanks?|well|okay)\b"
)
"""An English word that is no sound and no part of a name."""

ROLE = re.compile(
    r"(?i)(?:(?:speaker|spk|voice|person|[说說][话話]人|[发發]言[人者]|[讲講]者|話者|スピーカー"
    r"|화자|발화자|참석자)"
    r"(?:[ _-]?\d+|[ _-][a-z?]|(?<![a-z])[a-z])|(?:(?:young|old|male|female) )?(?:(?:wo)?man|boy|girl|child"
    r"|narrator|announcer|host|guest|interviewer|interviewee|reporter|moderator|speaker|旁白|主持人"
    r"|[记記]者|[男女][声聲性]|ナレーション|ナレーター"
    r"|司会|내레이션|해설|진행자|남자|여자)(?: ?#?\d+)?)"
)
"""What is a label wherever it stands like one."""

CROWD = re.compile(
    r"(?i)all|both|together|everyone|crowd|[众眾]人|合|一同|全員|[2２二]人|모두|함께|.+(?: and | ?[&＆/] ?).+"
)
"""The label of voices that speak together."""

LEAD_IN = re.compile(
    "(?i)(?:"
    + _either("""
    action actually advice again agenda alert also answer attention attempt basically behold benefit bonus
    breaking careful case caution caveat challenge chapter clue conclusion cons correction danger date day
    dear definition disclaimer edit episode error example exception exercise fact fifth figure finally first
    five four fourth fun fyi goal hello hey hint honestly however idea imagine important ingredients instead
    item key last lastly lesson level listen look meaning method moral name news next note notes notice now
    number objective okay ok one option overall page part phase plan please plus point problem pros ps
    p\\.s\\.? nb question quote reason remember reminder repeat result results round rule say scene second
    secondly section see seriously side simple solution source spoiler stage status step subject summary
    target task then theorem think third three time tip title tl;dr today tomorrow tonight topic total
    translation truth two update verdict verse wait warning watch week why how when where yes no
    achtung antwort beispiel erstens fazit frage hinweis tipp vorsicht wichtig zweitens attenzione atención
    atenção cuidado ejemplo exemple exemplo nota pregunta remarque réponse respuesta внимание вопрос ответ
    """)
    + r")(?![a-z]).*|(?:"
    + _either("""
    注意 警告 提示 提醒 [记記]住 [备備][注註] 注 [问問][题題] 答案 [结結][论論果] 原因 理由 重[点點要] 首先
    其次 最[后後] [总總][之结結] 第.+ [时時][间間] 地[点點] 目[标標的] 方法 例 [规規][则則] 今[天日]
    明[天日] 補足 質問 答え ヒント ポイント まず 次に ステップ 주의 참고 경고 질문 정답 결론 결과 이유 예
    [첫둘셋]째 팁 중요 문제 공지
    """)
    + r").{0,2}|.*(?:[说說道问問答是有讲講話话写寫曰]|如下|[はがをにとも]|[은는을를]|하면)"
    + r"|.*(?:कहा|पूछा|قالت?|يقول|گفت|אמרה?|ว่า)"
)
"""What people say before a colon."""
