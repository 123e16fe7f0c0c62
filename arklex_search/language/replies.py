"""What is certain, without a model, about the reply to a question. The rest is asked again."""

import re

from arklex_search.language.lexicon import NUMBERS
from arklex_search.language.terms import words
from arklex_search.language.topic import subjects

_YES = r"yes|yeah|yep|yup|si|oui|ja|sim|是|是的|はい"
_AGREES = (
    rf"{_YES}|sure|ok|okay|correct|right|true|accurate|confirm(?:ed)?|agreed?|approved?|perfect"
    r"|absolutely|exactly|definitely|certainly|indeed|of course|affirmative|proceed|works?"
    r"|go (?:ahead|on)|(?:please|lets?) do|do it|you got it|^that (?:is )?it$"
    r"|(?:sounds?|looks?|seems) (?:good|great|fine)|that(?: is| would be)? (?:good|great)"
)
_PADDING = (
    r"that|thats|this|it|is|i|an?|all|everything|the (?:details|information)|and|then|now|please"
    r"|very|just|totally|really|so|much|thanks|thank you|good|great|fine|better|would|will|be"
    r"|sounds?|got it|(?:for|to|with) me|what i (?:want|said)|you (?:are )?(?:right|correct|can)"
)
_CLEAR_YES = re.compile(
    rf"(?!(?:\w+ )?(?:is|would|will|do) (?:that|this|it|i)\b \w|.*\bi (?:will|would)\b)"
    rf"(?=.*\b(?:{_AGREES})\b)(?:\b(?:{_AGREES}|{_PADDING})\b ?)+"
)
_NO = r"no|nope|nah|non|nein|nao|不|不要|いいえ"
_STOPS = r"cancel|stop|abort|halt|quit|never ?mind|forget (?:it|that)"
_DENIES = re.compile(
    rf"\b(?:{_NO}|not|never|cannot|wrong|incorrect|false"
    r"|(?:do|does|did|is|are|was|ca|wo|would|could|should|have)nt)\b"
)
_CHANGES = re.compile(r"\b(?:change|instead|rather|actually|make (?:it|that)|meant?|only|except)\b")
_HESITATES = re.compile(r"\b(?:maybe|perhaps|unsure|wait|hold on|later|if|unless|repeat|again)\b")
_UNSURE = re.compile(r"\b(?:maybe|sure|know\w*|idea|clue|certain|understand|hear|catch|say)\b")
_OPENER = r"(?:(?:and|but|so|also|actually|wait|oh|hey|sorry|by the way|first|please) )*"
_ASKS_WHAT = re.compile(
    rf"{_OPENER}(?:(?:wh(?:at|o|en|ere|y|ich)|how)\b(?! (?:about|you|i)\b)"
    r"|(?:c\w+ you )?tell me|i (?:\w+ )?(?:want|like) to know)"
)
_ASKS_WHETHER = re.compile(
    rf"{_OPENER}(?:can|could|do|does|is|are|will|would|should|did) "
    r"(?:i|you|we|it|there|the|this|that|my|they|an?) "
)
_WANTS_PERSON = re.compile(
    r"\b(?:(?:talk|speak|chat)\w* (?:to|with)|(?:connect|transfer|put) me (?:through )?(?:to|with))"
    r" (?:an? |the |your )?(?:(?:real|live|actual|human|support|customer service) )*"
    r"(?:person|human|agent|operator|representative|staff|some(?:one|body)(?= *$| please| real))"
    r"|\b(?:want|need|like|get me|give me) an? (?:(?:real|live|actual) (?:person|agent|human)"
    r"|human)(?= *$| please| now| being| to )"
    r"|^(?:an? )?(?:real person|human|live agent|agent|operator|representative)(?: please)?$"
)
_LEAD_IN = re.compile(r"(?i)^(?:no[,.]? )?(?:it['’]?s|it is|(?:make|change) (?:it|that)(?: to)?) ")


def is_clear_yes(message: str, doing: str = "") -> bool:
    """Nothing but agreement. After a yes it may name what it agrees to: "Yes, cancel it"."""
    if not re.fullmatch(r"[\w\s,.!'’。！，-]{1,200}", message) or ".." in message:
        return False
    return bool(_CLEAR_YES.fullmatch(_without_echo(message, doing)))


def may_be_yes(message: str, doing: str, shown: str) -> bool:
    """False if the message denies, changes or hesitates, or has a figure that was not `shown`."""
    text = _without_echo(message, doing)
    objects = _DENIES.search(text) or _CHANGES.search(text) or _HESITATES.search(text)
    figures = {NUMBERS.get(word, word) for word in text.split() if word != "one"}
    new = {word for word in figures if re.search(r"\d", word)} - set(words(shown))
    return len(message) < 400 and not (objects or new or re.search(rf"\b(?:{_STOPS})\b", text))


def is_no(message: str) -> bool:
    """A refusal that offers nothing in its place."""
    text = _plain(message)
    refuses = (_DENIES.search(text) and not _UNSURE.search(text)) or is_stop(message)
    return bool(refuses) and not (
        _CHANGES.search(text) or figures_in(message) or _has_name(message)
    )


def is_stop(message: str) -> bool:
    """A request to leave it, as "never mind" is and "cancel A-17" is not."""
    text = _plain(message)
    stops = re.search(rf"\b(?:{_STOPS})\b|^(?:{_NO})(?: thanks| thank you)?$", text)
    return bool(
        stops and len(text.split()) < 9 and not figures_in(message) and not _has_name(message)
    )


def gives_up(message: str) -> bool:
    """What cannot be the reply to any question."""
    return bool(
        re.fullmatch(r"(?:\w+ )?(?:never ?mind|forget (?:it|that))(?: \w+)?", _plain(message))
    )


def is_yes_or_no(message: str) -> bool:
    return bool(re.fullmatch(rf"(?:{_YES}|{_NO}|confirm)(?: please)?", _plain(message)))


def may_change_subject(message: str) -> bool:
    """Whether it is put as a question of its own. Anything else is a reply."""
    text = _plain(message)
    if re.match(rf"(?:{_AGREES}|{_NO}|that (?:is )?(?:right|correct))\b", text):
        return False
    asks = (
        message.rstrip().endswith(("?", "？")) and len(text.split()) > 3 and not figures_in(message)
    )
    return bool(_ASKS_WHAT.match(text) or _ASKS_WHETHER.match(text) or asks)


def changes_subject(message: str) -> bool:
    """The guess where no model reads it. A name or figure may be what was asked for."""
    text = _plain(message)
    if _HESITATES.search(text) or _CHANGES.search(text) or not subjects(message):
        return False
    return bool(_ASKS_WHAT.match(text)) or not (
        is_stop(message) or figures_in(message) or _has_name(message)
    )


def wants_person(message: str) -> bool:
    text = _plain(message[:400])
    found = _WANTS_PERSON.search(text)
    return bool(
        found
        and not re.search(r"\b(?:dont|not|no need|am i)\b(?: \w+){0,2} $", text[: found.start()])
    )


def is_question(message: str) -> bool:
    return bool(_ASKS_WHAT.match(_plain(message)))


def figures_in(message: str) -> list[str]:
    """Numbers, and codes such as `A-17`."""
    tokens = (token.strip(".,;:!?()\"'#$€£") for token in message.split())
    return [
        NUMBERS.get(t.lower(), t) for t in tokens if re.search(r"\d", t) or t.lower() in NUMBERS
    ]


def bare_value(message: str) -> str:
    return _LEAD_IN.sub("", message.strip()).removesuffix(".")


def _plain(message: str) -> str:
    spelt_out = re.sub(
        r"(?i)\bI['’](?:ll|d)\b", "I will", re.sub(r"(?i)\bI['’]m\b", "I am", message)
    )
    return " ".join(words(spelt_out))


def _has_name(message: str) -> bool:
    return bool(re.search(r"[a-z,] [A-Z][a-z]|@", message))


def _without_echo(message: str, doing: str) -> str:
    said, own = _plain(message).split(), {*words(doing), "the", "my"}
    if said and re.fullmatch(_YES, said[0]):
        said = [word for word in said if word not in own]
    return " ".join(said)
