"""Recognising, without a model, the messages that plainly need nothing looked up.

A question taken for small talk goes unanswered, while small talk taken for a question only costs
a search. So each kind needs a cue, and must then hold no word from outside its vocabulary.
"""

import re

from arklex_search.core.types import Intent
from arklex_search.language.detection import LANGUAGE_NAMES
from arklex_search.language.terms import terms, words
from arklex_search.language.topic import FILLER, subjects

_LONGEST = 200
_REQUEST = re.compile(r"\b(?:(?:can|could|would|will) you|do you know|tell me|please) ")


class _Kind:
    def __init__(self, cue: str, vocabulary: str) -> None:
        self._cue, self._vocabulary = re.compile(rf"\b(?:{cue})\b"), FILLER.union(terms(vocabulary))

    def matches(self, text: str) -> bool:
        rest, cues = self._cue.subn(" ", text)
        return cues > 0 and self._vocabulary.issuperset(terms(rest))


_COURTESY = _Kind(
    r"hi+|he+y+|hello+|greetings|good (?:morning|afternoon|evening|night)|thanks?|thx|cheers"
    r"|appreciated?|helpful|(?:good ?)?bye|see you|take care|ok|okay|alright|good|great|nice|cool"
    r"|perfect|awesome|wow|lol|got it|i see|never ?mind|no|nope|sorry|yes|yeah|sure"
    r"|that (?:is )?all|i have a question",
    "answer reply chat day later soon u",
)
_OPENING = re.compile(
    r"(?:(?:hi|hey|hello) )?(?:how (?:are you|is it going|it going)(?: doing)?(?: today)?"
    r"|(?:who|what) are you|what can you do|what (?:is )?your name|(?:can you )?help(?: me)?|please"
    r"|are you (?:a |an )?(?:real )?(?:bot|robot|human|person|ai))"
)
_ACCEPTING = re.compile(r"(?:(?:yes|yeah|sure|ok|okay|please|do|go ahead) ?)+")
_PRAISE = re.compile(r"^(?!.*\byou\b).*\b(?:good|great|nice|helpful|no)$")  # "Any good?"
_THANKS_FOR = re.compile(r"^(?:\w+ ){0,3}thanks? (?:\w+ ){0,3}for ")
_ASKING = re.compile(
    r"\b(?:wh(?:at|o|en|ere|y|ich)s?|how|can|could|tell|explain|more|but|another|else|go on)\b"
    r"|^(?:\w+ )?(?:is|are|does|do|did|will|should) (?:it|that|they|this|there|he|she|i|you)\b"
    r"|\b(?:now|also|and) (?:i |is |the |tomorrow)"
)
_SOCIAL = re.compile(r"\b(?:your?|yourself|jokes?|thanks?|hello|bye)\b")
_OTHER_LANGUAGES = re.compile(
    r"\b(?:hola|buen[oa]s (?:dias|tardes|noches)|(?:muchas |mil )?gracias|adios|hasta \w+|vale"
    r"|como (?:estas?|te llamas|vai|stai)|que tal|quien eres|perfecto|por (?:tu|su|la) ayuda"
    r"|bonjour|bonsoir|salut|merci(?: beaucoup| bien)?|au revoir|(?:comment )?ca va|d accord"
    r"|comment allez vous|qui es tu|hallo|guten (?:tag|morgen|abend)|danke(?: ?schon| sehr)?"
    r"|vielen dank|tschuss|auf wiedersehen|wie geht(?: es)?(?: dir| ihnen)?|wer bist du|ola|oi"
    r"|bom dia|boa (?:tarde|noite)|(?:muito )?obrigad[oa]|tchau|tudo bem|ciao|buongiorno|buonasera"
    r"|grazie(?: mille)?|arrivederci|bedankt|dank (?:je|u)(?: wel)?|привет|здравствуите|пока|ok"
    r"|(?:большое )?спасибо|до свидания|как дела|مرحبا|شكرا|السلام عليكم|नमस्ते|धन्यवाद)\b"
)
_UNSPACED_COURTESY = re.compile(
    r"(?:[你您]好吗?|(?:非常)?[谢多感]谢[你您]?|謝謝|再[见見]|早上好|晚安|好的|你是谁|こんにちは|こんばんは"
    r"|(?:どうも)?ありがとう|おはよう|ございま(?:す|した)|さようなら|안녕(?:하세요)?|감사합니다|고마워요?|\W)+"
)
_LANGUAGES = [name.lower() for name in LANGUAGE_NAMES.values()]
_REWORD = _Kind(
    r"^(?!wh(?!at do you mean)|how|(?:is|are|was|does|do|any) )(?:\w+ )*?(?:shorte[nr]|short"
    r"|brief\w*|concise\w*|summar\w+|tl ?dr|simpl\w+|rephrase|reword|rewrite|repeat|translate"
    r"|bullets?|table|formal\w*|eli5|like i (?:am )?(?:five|5)|(?:say|explain) (?:that|it) again"
    r"|fewer words|plain english|one (?:sentence|line)|as a list|too long"
    rf"|in (?:{'|'.join(_LANGUAGES)}))|what do you mean$|i (?:dont|do not) understand$|mas corto"
    r"|traduce(?:lo)?|resume(?:lo)?|plus court|traduis\w*|kurzer|ubersetze?|mais curto"
    r"|en (?:espanol|francais)|auf deutsch",
    "answer reply response last previous version put write keep turn format point list word term "
    "sentence less language two three bitte hazlo eso favor ca ingles anglais englisch "
    + " ".join(_LANGUAGES),
)
_SHOW_SOURCES = _Kind(
    r"(?<!its )(?<!their )(?<!other )(?:sources?|citations?|references?|links?|cite)|says who"
    r"|where (?:did|do) you (?:get|find|read|see|hear|learn)|how do you know|who told you"
    r"|where (?:is|did|does) (?:that|this) (?:\w+ ){0,2}from|fuentes?|quellen?|fontes?"
    r"|donde (?:lo )?(?:sacaste|sale)|woher (?:hast|weisst) du",
    "show share list send info answer claim figure number based come cuales son tus tu sont tes "
    "vos quelles eso deine",
)
_DISPUTE = _Kind(
    r"wrong|incorrect|false|mistaken?|outdated|out of date|nonsense|are you (?:sure|certain)"
    r"|(?:not|isnt|cant be) (?:right|true|correct|accurate)|double check|check (?:that |it )?again"
    r"|dont (?:think so|believe)|is that (?:right|true|correct)|incorrecto|faux|falsch"
    r"|stimmt nicht",
    "answer completely totally eso",
)
_SPECIFIC = re.compile(r"\w .*\b[A-Z]\w|[A-Z]{2}|\d|[\"“]|(?:time|day|date|year) is it")
_PRONOUN = re.compile(r"\b(?:(?:he|she|they)(?: \w+$)?|its?|that|this|them|those|these|one)\b")


def intent_of(message: str, last_answer: str = "") -> Intent:
    """What a message wants, by its own words. Anything doubtful is a `lookup`."""
    if len(message) > _LONGEST or is_dispute(message):
        return "lookup"
    clauses = [plain for clause in re.split(r"[.,;!?]", message) if (plain := _plain(clause))]
    if _ACCEPTING.fullmatch(whole := " ".join(clauses)):
        return "lookup" if last_answer.rstrip().endswith("?") else "small_talk"
    rest = " ".join(clause for clause in clauses if not _is_courtesy(clause))
    if not rest or _UNSPACED_COURTESY.fullmatch(message):
        asks = last_answer and message.rstrip().endswith("?") and _PRAISE.search(whole)
        return "lookup" if asks else "small_talk"
    if _SHOW_SOURCES.matches(rest):
        return "show_sources"
    return "reword" if _REWORD.matches(_REQUEST.sub("", rest)) else "lookup"


def may_be_small_talk(message: str) -> bool:
    """Whether it is worth a model's call to tell."""
    return len(message) <= _LONGEST and bool(_SOCIAL.search(_REQUEST.sub("", _plain(message))))


def is_vague(message: str) -> bool:
    """Whether the message names nothing to search for, as "what do they eat?" does."""
    if len(message) > _LONGEST or _SPECIFIC.search(message) or len(said := words(message)) > 10:
        return False
    rest, pronouns = _PRONOUN.subn("", " ".join(said))
    return not (subjects(rest) if pronouns else set(terms(rest)) - FILLER - {"cost", "price"})


def is_dispute(message: str) -> bool:
    """Whether the message only doubts the last answer, as "that's wrong" does."""
    return len(message) <= _LONGEST and _DISPUTE.matches(_plain(message))


def _plain(text: str) -> str:
    return " ".join(words(text))


def _is_courtesy(clause: str) -> bool:
    if _OPENING.fullmatch(clause) or not _OTHER_LANGUAGES.sub("", clause).strip():
        return True
    return not _ASKING.search(clause) and bool(
        _THANKS_FOR.match(clause) or _COURTESY.matches(clause)
    )
