"""What is certain, without a model, about the reply to a question. The rest is asked again."""

import re

import regex

from arklex_search.language.lexicon import NUMBERS
from arklex_search.language.terms import words
from arklex_search.language.topic import subjects

_YES = r"yes|yeah|yep|yup|si|oui|ja|sim|是|是的|はい"
_AGREES = (
    rf"{_YES}|sure|ok|okay|absolutely|exactly|definitely|certainly|indeed|of course|you got it"
    r"|(?<!please )(?:i )?(?:confirm(?:ed)?|agreed?|approved?)(?: it| that| this)?"
    r"|(?:you can )?(?:proceed|go ahead|go on)|(?:please|lets?) do(?: it| that)?|do it"
    r"|(?:(?:that|thats|this|it|you|all|everything|the information)(?: is| are| would be)? )?"
    r"(?:(?:all|very|just|totally) )?(?:correct|right|true|accurate|perfect|affirmative)"
    r"|(?:that |this |it )?(?:works|(?:would|will) work|(?:sounds?|looks) (?:good|great|fine))"
    r"|that(?: is| would be)? (?:good|great)|^that (?:is )?it$|that (?:is )?a yes"
)
# These go with a yes, but alone they may be a polite no.
_COURTESY = (
    r"please|thanks|thank you|very much|then|better|got it|(?:for|to|with) me|that (?:is )?it"
    r"|(?:(?:that|thats|it)(?: is)? )?(?:good|great|fine)|what i want"
    r"|(?<=yes )i (?:am|do)|(?<!^)it(?: is)?(?! \w)"
)
# After the word yes itself, words like these can only add to it.
_APPROVING = (
    r"that|thats|this|it|its|is|are|be|would|will|i|you|me|for|to|a|the|all|and|so|very|really|just"
    r"|totally|everything|have|can|like|info|information|details|sounds?|seems?|looks?|work|do"
    r"|nice|awesome|excellent|lovely|wonderful|correctly|definitely|said|wanted|now|much"
)
# (?p) takes the longest phrase at each place, so a reply is cut up once and never backtracked.
_PHRASE = regex.compile(rf"(?p)\b(?:{_AGREES}|{_COURTESY})\b")
_AFTER_YES = regex.compile(rf"(?p)\b(?:{_AGREES}|{_COURTESY}|{_APPROVING})\b")
_NO = r"no|nope|nah|non|nein|nao|不|不要|いいえ"
_GIVES_UP = r"never ?mind|forget (?:it|that)"
_STOPS = re.compile(rf"\b(?:cancel|stop|abort|halt|quit|{_GIVES_UP})\b")
_DENIES = re.compile(
    rf"\b(?:{_NO}|not|never|cannot|wrong|incorrect|false"
    r"|(?:do|does|did|is|are|was|ca|wo|would|could|should|have)nt)\b"
)
_CHANGES = re.compile(r"\b(?:change|instead|rather|actually|make (?:it|that)|meant?|only|except)\b")
_HESITATES = re.compile(
    r"\b(?:maybe|perhaps|unsure|wait|hold on|moment|later|if|unless|repeat|again)\b"
)
_NO_REFUSAL = re.compile(rf"^(?:{_YES})\b|no problem|(?<!dont )(?<!not )go ahead")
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
    r"\b(?:(?:talk|speak|chat) (?:to|with)|(?:connect|transfer|put) me (?:through )?(?:to|with))"
    r" (?:an? |the |your )?(?:(?:support|customer service) )?(?:person|human|agent|operator|manager"
    r"|representative|staff|support|customer service|some(?:one|body)(?=$| please| about my))\b"
    r"|\b(?:real|live|actual) (?:person|human|agent)\b(?! in| behind)"
    r"|\b(?:want|need|like|get me|give me) a human(?=$| please| now| being| to )"
    r"|^(?:an? )?(?:human|agent|operator|representative)(?: please)?$"
)
_NOT_WANTED = re.compile(
    r"\b(?:dont|not|no need|was|were|am i|are you|is (?:this|it)|do i|did|who)\b"
)
_REQUEST = re.compile(
    r"(?:(?:hi|hello|ok|so|also|and|now|please|just|help me|lets?|(?:can|could|would) (?:you|i|we)"
    r"|(?:i|we) (?:\w+ )?(?:want|need|like|wish|have) to) )*"
)
_LEAD_IN = re.compile(
    r"(?i)^(?:no[,.] )?(?:(?:it['’]?s|it is|(?:make|change) (?:it|that)(?: to)?) )?"
)


def is_clear_yes(message: str, doing: str = "") -> bool:
    """Nothing but agreement. After a yes it may name what it agrees to: "Yes, cancel it"."""
    if not re.fullmatch(r"[\w\s,.!'’。！，-]{1,200}", message) or ".." in message:
        return False
    text = _without_echo(message, doing)
    says_yes = re.match(rf"(?:{_YES})\b(?! (?:can|will|would|do|are|is) \w+ |.* i will)", text)
    phrases = (_AFTER_YES if says_yes else _PHRASE).findall(text)
    return " ".join(phrases) == text and any(re.fullmatch(_AGREES, each) for each in phrases)


def may_be_yes(message: str, doing: str, shown: str) -> bool:
    """False if the message denies, changes or hesitates, or has a figure that was not `shown`."""
    text = _without_echo(message, doing)
    objects = any(cue.search(text) for cue in (_DENIES, _STOPS, _CHANGES, _HESITATES))
    figures = {NUMBERS.get(word, word) for word in text.split() if word != "one"}
    new = {word for word in figures if re.search(r"\d", word)} - set(words(shown))
    return len(message) < 400 and not (objects or new)


def is_no(message: str, doing: str = "") -> bool:
    """A refusal that offers nothing in its place. "Cancel it" is none, if that is `doing`."""
    text = _plain(message)
    if _NO_REFUSAL.search(text) or offers_value(message):
        return False
    echoes = " " in text and not {*words(doing)[:1]}.isdisjoint(text.split())
    stops = _STOPS.search(text) and not echoes
    return bool(stops or (_DENIES.search(text) and not _UNSURE.search(text)))


def is_stop(message: str) -> bool:
    """A request to leave it, as "never mind" is and "cancel A-17" is not."""
    request = request_in(message)
    stops = _STOPS.match(request) or re.fullmatch(rf"(?:{_NO})(?: thanks| thank you)?", request)
    return bool(stops) and len(words(message)) < 9 and not offers_value(message)


def offers_value(message: str) -> bool:
    has_name = re.search(r"[a-z,] [A-Z][a-z]|@", message)
    return bool(has_name or figures_in(message) or _CHANGES.search(_plain(message)))


def is_correction(message: str) -> bool:
    """Whether what it names is meant to replace a value: "make that 3", "no, B-2", or "3" alone."""
    text = _plain(message)
    opens = re.match(rf"(?:{_NO}|{_YES}|sorry|oops)\b", text) or len(message.split()) == 1
    return bool(opens or _CHANGES.search(text)) and not _HESITATES.search(text)


def request_in(message: str) -> str:
    """The words from the verb on: "cancel my order" of "I'd like to cancel my order"."""
    return _REQUEST.sub("", _plain(message), count=1)


def denies(message: str) -> bool:
    return bool(_DENIES.search(_plain(message)))


def gives_up(message: str) -> bool:
    """What cannot be the reply to any question."""
    return bool(re.fullmatch(rf"(?:\w+ )?(?:{_GIVES_UP})(?: \w+)?", _plain(message)))


def is_yes_or_no(message: str) -> bool:
    return bool(re.fullmatch(rf"(?:{_YES}|{_NO}|confirm)(?: please)?", _plain(message)))


def may_change_subject(message: str) -> bool:
    """Whether it is put as a question of its own. Anything else is a reply."""
    text = _plain(message)
    if re.match(rf"(?:{_AGREES}|{_NO})\b", text):
        return False
    asks = len(text.split()) > 3 and message.rstrip()[-1] in "?？" and not figures_in(message)
    return asks or bool(_ASKS_WHAT.match(text) or _ASKS_WHETHER.match(text))


def changes_subject(message: str) -> bool:
    """The guess where no model reads it. A name or figure may be what was asked for."""
    text = _plain(message)
    if _HESITATES.search(text) or _CHANGES.search(text) or not subjects(message):
        return False
    if _ASKS_WHAT.match(text):
        return "?" in message or not figures_in(message)
    requests = re.search(r"\b(?:can|could|will|would) you\b", text)
    return not (requests or offers_value(message) or is_stop(message))


def wants_person(message: str) -> bool:
    found = (_WANTS_PERSON.search(_plain(part)) for part in re.split(r"[.,;!?]", message[:400]))
    return any(each and not _NOT_WANTED.search(each.string[: each.start()]) for each in found)


def figures_in(message: str) -> list[str]:
    """Numbers, and codes such as `A-17`."""
    tokens = (token.strip(".,;:!?()\"'#$€£") for token in message.split())
    spelt = (NUMBERS.get(token.lower(), token) for token in tokens)
    return [token for token in spelt if re.search(r"\d", token)]


def has_plain_value(message: str) -> bool:
    """Whether a figure or choice in the message can be taken out of it and keep its meaning."""
    text = _plain(message)
    alters = re.search(r"\b(?:not|dont|hundred|thousand|dozen|half|minus)\b", text)
    return not (alters or _HESITATES.search(text))


def bare_value(message: str) -> str:
    return _LEAD_IN.sub("", message.strip()).removesuffix(".")


def _plain(message: str) -> str:
    """Left to `words`, "I'll do it" would read as "I do it", and "I'm right" as "I right"."""
    message = re.sub(r"(?i)\bI['’](?:ll|d)\b", "I will", message)
    return " ".join(words(re.sub(r"(?i)\bI['’]m\b", "I am", message)))


def _without_echo(message: str, doing: str) -> str:
    said, own = _plain(message).split(), {*words(doing), "the", "my"}
    if said and re.fullmatch(_YES, said[0]):
        said = [word for word in said if word not in own]
    return " ".join(said)
