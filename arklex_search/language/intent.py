"""Recognising, without a model, the messages that need nothing looked up.

A question taken for small talk goes unanswered, while small talk taken for a question only costs
a search. So each kind needs a cue, and must then hold no word from outside its vocabulary:
"what's your name?" is small talk, and "what's your refund policy?" is not.
"""

import re
from dataclasses import dataclass

from arklex_search.core.types import Intent
from arklex_search.language.terms import stem, terms, words
from arklex_search.language.topic import FILLER, points_back, subjects

_LONGEST = 200
_REQUEST = re.compile(
    r"\b(?:(?:can|could|would|will) you(?! be\b| describe your)(?: care to)?(?! like| introduce)"
    r"|do you (?:happen to )?(?:know|mind|remember)(?= (?:wh|how|if|any|a |the|exactly))"
    r"|let me know|lemme know|tell me|please|(?:would )?like to know)\b"
)
_GOVERNED = re.compile(r"\b(?:in|about|of|for|on|at|with|your) (?:the |a |an )?(\w+)")
_SPELLINGS = {"u": "you", "ya": "you", "ur": "your", "r": "are", "hows": "how"}


@dataclass(frozen=True)
class _Kind:
    cue: re.Pattern[str]
    vocabulary: frozenset[str]
    strays: int

    def matches(self, text: str) -> bool:
        if not (cue := self.cue.search(text)):
            return False
        strays = set(terms(text)) - self.vocabulary - set(terms(cue[0]))
        # After the cue or a preposition, a word is the real subject: "your age limit", "in Paris".
        governed = [*text[cue.end() :].split()[:1], *_GOVERNED.findall(text)]
        return len(strays) <= self.strays and strays.isdisjoint(map(stem, governed))


def _kind(cue: str, vocabulary: str = "", strays: int = 0) -> _Kind:
    known = FILLER | set(terms(f"{vocabulary} ai exactly today friend buddy wanna gotta wish"))
    return _Kind(re.compile(rf"\b(?:{cue})\b"), frozenset(known), strays)


_GREETING = _kind(
    r"^(?:(?:hi|hey|hello|yo|so|well|ai|and|there|good \w+) )*(?:(?:how(?:s| is| are| has| have"
    r"| was)? (?:you|it going|it hanging|things|life|everything|goes it))|(?:how \w* ?|is )your day"
    r"|is (?:any|some)(?:one|body) there"
    r"|how do you do$|whats? (?:is )?(?:up|new|going on|happening|good)(?= with you|$| today| ai))"
    r"|(?:are|how|hope|what) (?:are |do )?you (?:are )?(?:doing|feeling|feel|well|ok|okay|good"
    r"|alright|all right|fine|there|up to|been)|(?:things|everything) .{0,20}(?:with|for) you",
    "day morning evening afternoon night going doing doin feeling treating lately hope alright far",
)
_ADDRESSED = re.compile(
    r"\b(?:your?|yourself|(?:the|this) (?:ai|bot)|am i \w+ing"
    r"|is this (?:a |an )?(?:real )?(?:bot|robot|ai|human|person|computer|machine))\b"
)
# The "you" of "how do you make tea?" is anyone, and that of "do you take dogs?" is the business.
_NOT_THE_BOT = re.compile(
    r"\bhow (?:\w+ )?(?:do|can|should) you (?!like|spend|help|assist|have fun|\w+ your)"
    r"|\byou (?:have to|need|must)\b|\b(?:hours|time|days) do you work"
    r"|\b(?:should|do) you (?:take|sell|offer|allow|accept|recommend|suggest|hire|give|make)\b"
    r"|\b(?:my|him|her|them|founded|established|for (?:pets|dogs|cats)|you call an?"
    r"|know about \w+|old is your)\b"
)
_PERSONAL = """
    bot robot human person people machine computer program software real actual life live alive
    artificial intelligence automated synthetic identify classify speak chat name call first last
    full given preferred refer address age old young year date day birth born turn next current
    currently long time place city state country town planet home house origin originally original
    come somewhere company organization firm entity responsible design create build develop code
    work job employ boss different somebody activity type spend favorite enjoy fun free leisure
    hobby interest pet cat dog animal prefer keep subject topic area stuff able allowed answer
    assist familiar knowledgeable best example capable possible domestic previously moment together
    form someone human race location serve engineer instruction choice own creature
    owner exist ago around skill ability expertise task perform respond list pastime weekend region
    nationality
"""
_ABOUT_THE_BOT = (
    # Cues that are seldom about anything else can carry one unknown word.
    _kind(
        r"(?:are|be|if|is this|yourself|you|ing to|ing with) (?:you |your |a |an |as |not "
        r"|\w+ly )*(?:real |actual |live )?(?:bot|chatbot|robot|human|person|ai|machine|computer"
        r"|real|alive)|your (?:real |full |first |last )?(?:name|age|birth\w*|home ?town|creator"
        r"|creation|maker|programm(?:er|ing)"
        r"|design(?:er)?|developer|boss|employer|supervisor|manager|superior|pets|interests)"
        r"|call you|hobb(?:y|ies)|how (?:old|young)|born|programmed|employed"
        r"|(?:free|spare|leisure) time|for fun|(?:ask|use|using) you|(?:have|own) (?:any )?pets"
        r"|pets (?:do |that )?you|^(?:who|wh\w+ (?:company|firm"
        r"|organization)) (?:\w+ ){0,3}\w+(?:ed|s) you$|(?:were you|you were) \w+ed$|years old",
        _PERSONAL,
        strays=1,
    ),
    _kind(
        r"(?:nick)?names?|named|called|(?:address|refer to) you|you go by|(?:introduce )?yourself"
        r"|programming|age|birth\w*|years|grow up|from|home|origin\w*|you live|made|built|created"
        r"|designed|developed|invented|responsible|work(?:ing)? for|paid by|your job|employees?"
        r"|serve me|do you work|put together|make you|report to|(?:another|a) job|charge of|boss"
        r"|enjoy|fun|you like (?:to do|doing)|pets?|cats?|dogs?|animals?|ask|help|assist|capable"
        r"|capabilities|you (?:\w+ ){0,3}answers?|subjects?|topics?|bot|robot|human|person|life"
        r"|exist\w*|your (?:\w+ )?(?:skills|abilities|expertise|pastimes|nationality|favorite)"
        r"|(?:tasks|questions) (?:\w+ ){0,2}you|interests you|you have (?:any )?interests|grew up"
        r"|(?:who|what) (?:are you|you are)(?: exactly)?$"
        r"|what .*you (?:\w+ ){0,3}(?:do|know)(?: for me)?$",
        _PERSONAL,
    ),
)
# Grammar alone shows these to be about the bot or its business, whatever the words.
_ABOUT_YOU = re.compile(
    r"\b(?<!if )(?<!when )(?:(?:are|were|did|have|had) you|you (?:are|were|did|have been))\b"
    r"|^(?:wh\w+ (?:is |are |was )?|(?:\w+ ){0,2}(?:me|state|list|know) )?your(?: \w+){1,3}$"
    r"|^(?:who|wh\w+ (?:team|company))\b(?! (?:can|should|could)).* (?:your?|this ai)\b"
    r"|\byou (?:\w+ ){0,2}(?:like|prefer|own|do(?! not)|work|reside|relax)\b|\bam i your\b"
)
_ERRAND = re.compile(
    r"\b(?:supposed|allowed|hear|heard|got|find|say|saying|mean|sure|recommend\w*|suggest\w*|advice"
    r"|opinion|open\w*|hours|prices?|polic\w+|fees?|ship\w*|number|address|located|can you|should"
    r"|hiring)\b"
)
_WANTS_HELP = _kind(
    r"^help(?: me)?$|^who am i \w+ing|(?:what|can) (?:\w+ ){0,6}i (?:\w+ ){0,2}ask", _PERSONAL
)
_JOKE = _kind(
    r"^(?!who|why|when|where|what (?:is|was|does)|explain)(?:\w+ )*?(?<!the )(?:jokes?|puns?"
    r"|riddle)|(?:some|any)thing (?:\w+ ){0,3}(?:funny|amusing|hilarious)|me laugh|amuse me"
    r"|a (?:good )?laugh|^be funny|a funny (?:story|joke|one)",
    "funny share best favorite knock mood",
    strays=1,
)
_JOKE_SUBJECT = re.compile(r" (?:about|on|involving|regarding) .*")
_COURTESY = _kind(
    r"hi+|he+y+a?|hello+|hiya|howdy|yo|hola|aloha|greetings|salutations|wassup|sup|thanks?|thx|ty"
    r"|cheers|appreciated?|grateful|gratitude|thankful|obliged|helpful|(?:a \w+|the|your) help"
    r"|helped|(?:good ?)?bye|farewell|later|(?:see|catch|owe) you|take (?:care|it easy)|regards|ok"
    r"|okay|k|(?:have|got|need) to (?:go|run|leave)|gotta (?:go|run)|goodnight|peace|cya|ta ?ta"
    r"|adios|ciao|alright|good|great|nice|cool|perfect|excellent|awesome|wonderful|lovely|pleasure"
    r"|pleasant|glad|happy|enjoy(?:ed|able)|fun|wow|lol|(?:ha)+|got it|i see|makes sense"
    r"|never ?mind|nope|no|sorry|yes|yeah|sure|that (?:is |will be )?all|i have a question"
    r"|(?:talk|speak|chat) (?:soon|again)|until next|so long|signing off|that helps|well done|super"
    r"|^i (?:am |will be |must be )?(?:off|out of here|leaving|going|done)|(?:time to|must) go",
    "answer response reply assistance chat conversation conversing speak meet time day morning "
    "afternoon evening night soon next around tomorrow big best bunch million job work bye later "
    "helpful appreciate good great nice excellent perfect pleasure fun able enjoy glad care "
    "goodbye sweet effort sincere kindly ton pal friend leave joy support appreciation",
)
_FORM_OF_ADDRESS = re.compile("ai|bot|(?:my )?friend|buddy|mate|man|please")
_ACCEPTING = re.compile(r"(?:(?:yes|yeah|sure|ok|okay|please|do|go ahead) ?)+")
_PRAISE = re.compile(r"^(?!.*\byou\b).*\b(?:good|great|nice|fun|helpful|later|no)$")  # "Any good?"
_THANKS_FOR = re.compile(
    r"^(?:\w+ ){0,3}(?:thanks?|appreciate|grateful) (?:\w+ ){0,3}(?:for|your) "
)
_ASKING = re.compile(
    r"\b(?:wh(?:at|o|en|ere|y(?! thank)|ich)s?|how|can|could|tell|explain|more"
    r"|but(?! it was| thank)|another|else|go on)\b|^(?:\w+ )?(?:is|are|does|do|did|will"
    r"|should) (?:it|that|they|this|there|he|she|i)\b|\b(?:now|also|and) (?:i |is |the |tomorrow)"
)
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
_REWORD = _kind(
    r"^(?!wh(?!at do you mean)|how|(?:is|are|was|does|do|any) )(?:\w+ )*?(?:shorte[nr]|short"
    r"|brief\w*|concise\w*|summar\w+|tl ?dr|simpl\w+|rephrase|reword|rewrite|repeat|translate"
    r"|bullets?|table|formal\w*|eli5|like i (?:am )?(?:five|5)|(?:say|explain) (?:that|it) again"
    r"|fewer words|plain english|one (?:sentence|line)|as a list|too long"
    r"|in (?:english|spanish|french|german|portuguese|italian|dutch|chinese|japanese|korean"
    r"|russian|arabic|hindi))|what do you mean$|i (?:dont|do not) understand$|mas corto"
    r"|traduce(?:lo)?|resume(?:lo)?|plus court|traduis\w*|kurzer|ubersetze?|mais curto"
    r"|en (?:espanol|francais)|auf deutsch",
    "answer reply response last previous version put write keep turn format point list word term "
    "sentence less english spanish french german portuguese italian dutch chinese japanese korean "
    "russian arabic hindi language two three bitte hazlo eso favor ca ingles anglais englisch",
)
_SHOW_SOURCES = _kind(
    r"(?<!its )(?<!their )(?<!other )(?:sources?|citations?|references?|links?|cite)|says who"
    r"|where (?:did|do) you (?:get|find|read|see|hear|learn)|how do you know|who told you"
    r"|where (?:is|did|does) (?:that|this) (?:\w+ ){0,2}from|fuentes?|quellen?|fontes?"
    r"|donde (?:lo )?(?:sacaste|sale)|woher (?:hast|weisst) du",
    "show share list send info answer claim figure number based come cuales son tus tu sont tes "
    "vos quelles eso deine",
)
_DISPUTE = _kind(
    r"wrong|incorrect|false|mistaken?|outdated|out of date|nonsense|are you (?:sure|certain)"
    r"|(?:not|isnt|cant be) (?:right|true|correct|accurate)|double check|check (?:that |it )?again"
    r"|dont (?:think so|believe)|is that (?:right|true|correct)|incorrecto|faux|falsch"
    r"|stimmt nicht",
    "answer completely totally eso",
)
_SPECIFIC = re.compile(r"\w .*\b[A-Z]\w|[A-Z]{2}|\d|[\"“]|(?:time|day|date|year) is it")
_PEOPLE = frozenset({"he", "she", "they"})
_THINGS = frozenset({"it", "its", "that", "this", "them", "those", "these", "one"})


def intent_of(message: str, last_answer: str = "") -> Intent:
    """What a message wants, by its own words. Anything doubtful is a `lookup`."""
    if len(message) > _LONGEST or is_dispute(message):
        return "lookup"
    clauses = [plain for clause in re.split(r"[.,;!?]", message) if (plain := _plain(clause))]
    clauses = [clause for clause in clauses if not _FORM_OF_ADDRESS.fullmatch(clause)]
    rest = [clause for clause in clauses if not _is_courtesy(clause)]
    if not rest or _UNSPACED_COURTESY.fullmatch(message):
        accepts_offer = last_answer.rstrip().endswith("?") and _ACCEPTING.fullmatch(_plain(message))
        asks = last_answer and message.rstrip().endswith("?") and _PRAISE.search(_plain(message))
        return "lookup" if accepts_offer or asks else "small_talk"
    text = " ".join(rest)
    if _SHOW_SOURCES.matches(text):
        return "show_sources"
    if _REWORD.matches(_without_request(text)):
        return "reword"
    return "small_talk" if _is_chatting(text) or all(map(_is_chatting, rest)) else "lookup"


def is_about_the_bot(message: str) -> bool:
    """A looser test for small talk, for a bot that has only the open web to ask about itself."""
    if len(message) > _LONGEST or _SPECIFIC.search(message) or points_back(message):
        return False
    text = _without_request(_plain(message))
    unknown = set(terms(text)) - _ABOUT_THE_BOT[0].vocabulary
    governed = _GOVERNED.findall(text.replace("your ", ""))
    return (
        bool(_ABOUT_YOU.search(text))
        and not (_NOT_THE_BOT.search(text) or _ERRAND.search(text) or is_dispute(message))
        and len(unknown) <= 2
        and unknown.isdisjoint(map(stem, governed))
    )


def is_vague(message: str) -> bool:
    """Whether the message names nothing to search for, as "how much is it?" does."""
    if len(message) > _LONGEST or _SPECIFIC.search(message):
        return False
    said = words(message)
    if not _PEOPLE.isdisjoint(said[2:] or said):
        return len(subjects(message)) < 1 or (len(subjects(message)) == 1 and said[-2] in _PEOPLE)
    if not _THINGS.isdisjoint(said):
        return not subjects(message)
    return not set(terms(message)) - FILLER - {"cost", "price"}


def is_dispute(message: str) -> bool:
    """Whether the message only doubts the last answer, as "that's wrong" does."""
    return len(message) <= _LONGEST and _DISPUTE.matches(_plain(message))


def _plain(text: str) -> str:
    return " ".join(_SPELLINGS.get(word, word) for word in words(re.sub("['’]re\\b", " are", text)))


def _without_request(text: str) -> str:
    return " ".join(_REQUEST.sub(" ", text).split())


def _is_courtesy(clause: str) -> bool:
    if _GREETING.matches(clause) or not _OTHER_LANGUAGES.sub("", clause).strip():
        return True
    if _ASKING.search(clause):
        return False
    return bool(_THANKS_FOR.match(clause)) or _COURTESY.matches(clause)


def _is_chatting(text: str) -> bool:
    # "Can you" opens a request, but in "what can you do" it is the subject.
    request = text if re.match(r"(?:\w+ )?(?:wh\w+|how) ", text) else _without_request(text)
    to_the_bot = bool(_ADDRESSED.search(request)) and not _NOT_THE_BOT.search(request)
    return (
        _GREETING.matches(request)
        or _JOKE.matches(_JOKE_SUBJECT.sub("", request))
        or _WANTS_HELP.matches(request)
        or (to_the_bot and any(kind.matches(request) for kind in _ABOUT_THE_BOT))
    )
