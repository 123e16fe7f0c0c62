"""Whether a message leans on the conversation, and the words that it is missing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from arklex_search.core.types import Message
from arklex_search.language.detection import language_of
from arklex_search.language.sentences import sentences
from arklex_search.language.terms import UNSPACED, terms, words

# Words that belong to talking, not to what is talked about.
FILLER = frozenset(
    terms(
        """actually ah anything anyway article ask assistant aware awesome believe bit consider cool
        curious describe detail earlier even ever explain fine get give go good got great guess hear
        heard hello help hey hi hmm idea information instead interesting kind know learn let like
        little look lot make may maybe mean meant mention need nice now oh ok okay one pretty
        provide question quite rather really recently right said see seem someone something sorry
        sort sound still sure take talk tell thank thing think try understand us use want way well
        wonder wow yeah yes"""
    )
)
# Words that ask about some side of a subject without naming one: the cost of what?
ASPECTS = frozenset(
    terms(
        """advantage affect age alternative application available average bad begin benefit best
        better big buy cause change cheap cheaper cheapest choice come common compare cons cost
        dangerous day deadline difference different disadvantage drawback easy effect end example
        expensive famous far fast feature fee find first founder free function happen high history
        hour impact important include issue large last late limit live located location long main
        month name new next number old open option origin part people place popular possible price
        problem process pros purpose reason related requirement result risk role rule safe second
        sign similar size small start step symptom third three time today tomorrow treatment two
        type typical usually week weigh win work worse worst worth year yesterday"""
    )
)
_POINTER = re.compile(
    r"\b(?:it|its|they|them|their|he|him|his|she|her|these|those|ones|such|former|latter|else"
    r"|others?|another|instead(?! of)|too|either|both|that|this(?! (?:year|month|week|season))"
    r"|(?:there|then|one|same)(?=[.?!]|$)|(?:which|the \w+) one|the (?:first|second|last) \w+ed"
    r"|eso|esto|ellos|ellas|ça|cela|ils|elles|isso|eles|davon|dafür)\b|[它他她这那呢]|[そあ][れのこ]"
    r"|(?:^|[.,!?] )\W{0,3}(?:and|but|or|y|et|und|e(?= )|(?:what|how) about|what if|i meant?"
    r"|which (?:is|was|of)(?! the))\b|^(?:in|for|on|at|with|from)(?: \S+){1,3}$"
)
_EMPTY_IT = re.compile(
    r"\bit (?:takes?|costs?|possible|important|necessary|legal) to\b|\btime is it\b"
    r"|\bit (?:be |going to )?(?:rain|snow)|\bit true that\b"
)
_CLAUSE = re.compile(r".*(?:[.,;!?]|\b(?:and|but|if|when|how|before|after)\b)", re.DOTALL)
# "the test" is one that was mentioned, where "the capital of Peru" says which.
_UNEXPLAINED = re.compile(r"\bthe (?!.*\b(?:of|in|between|for) (?!the ))", re.IGNORECASE)
_INTRODUCTION = re.compile(r"\b(?:tell me about|wh(?:at|o)(?: is| are| was|['’]s)) (?!the )", re.I)
_NAME = re.compile(r"(?<=[\w,] )[A-Z][\w-]+")
# "USB-C", "v2.1" and addresses stay whole.
_WORD = re.compile(rf"([{UNSPACED}]++)|([^\W{UNSPACED}]++(?:[-.@+/][^\W{UNSPACED}]++|['’]t\b)*+)")


def subjects(text: str) -> set[str]:
    """The terms that say what a text is about."""
    return set(terms(text)) - FILLER - ASPECTS


def seems_english(text: str) -> bool:
    return language_of(text) in ("en", None) and "¿" not in text


def points_back(message: str) -> bool:
    return _lead_up(message) is not None


def stands_alone(message: str, history: Sequence[Message]) -> bool:
    """Whether the message is best searched as it is."""
    complete = len(subjects(message)) >= _enough(message, 3) and not points_back(message)
    return not history or complete or _changes_topic(message, _vocabulary(history))


def clearly_stands_alone(message: str, history: Sequence[Message]) -> bool:
    """Whether a model would have nothing to add to the message."""
    if not history:
        return True
    named = _NAME.search(message) or _INTRODUCTION.search(message)
    specific = len(subjects(message)) > 1 and not _UNEXPLAINED.search(message)
    if points_back(message) or not (named or specific):
        return False
    return stands_alone(message, history) or not key_words(message, history, most=1)


def lexical_query(message: str, history: Sequence[Message]) -> str:
    """The message, less remarks such as "Interesting.", plus the topic's key words."""
    if stands_alone(message, history) or clearly_stands_alone(message, history):
        return message
    kept = [sentence for sentence in sentences(message) if _says_something(sentence)]
    return " ".join([*(kept or [message]), *key_words(message, history)])


def key_words(message: str, history: Sequence[Message], most: int = 5) -> list[str]:
    """The words that best name the current topic, unless the message already has them."""
    own, topic = set(terms(message)), current_topic(history)
    asked: dict[str, float] = defaultdict(float)
    told: dict[str, float] = defaultdict(float)
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    names: set[str] = set()
    turns_ago = 0
    for earlier in reversed(topic):
        keyed = _keyed_words(earlier.content)
        keys = [key for key, _ in keyed]
        names.update(map(_key, _NAME.findall(earlier.content)))
        for key, word in keyed:
            spellings[key][word] += 1
        for key, count in Counter(keys).items():
            if earlier.role == "user":
                asked[key] += 0.7**turns_ago
            else:
                told[key] += 1.5 * 0.5**turns_ago * math.log1p(count)
        if earlier is topic[-1]:
            # "What product?" after "a de-icing product" is about the words next to "product".
            echoes = (i for i, key in enumerate(keys) if key in own)
            for key in {key for i in echoes for key in keys[max(i - 1, 0) : i + 2]}:
                told[key] += 1.5
        turns_ago += earlier.role == "user"
    # A word that both sides used is the surest sign of the topic.
    scores = {
        key: (asked[key] + told[key] + min(asked[key], told[key])) * (1.7 if key in names else 1)
        for key in spellings
    }
    best = sorted(scores, key=scores.__getitem__, reverse=True)[:most]
    return [
        spellings[key].most_common(1)[0][0]
        for key in best
        if scores[key] >= 0.4 * scores[best[0]] and not own.issuperset(key.split())
    ]


def current_topic(history: Sequence[Message]) -> Sequence[Message]:
    """The messages since the user last changed the subject."""
    start, known = 0, _vocabulary(())
    for position, message in enumerate(history):
        if position and message.role == "user" and _changes_topic(message.content, known):
            start = position
        known[message.role].update(terms(message.content))
        known["cited"] = _cited_terms([message])
    return history[start:]


def _says_something(sentence: str) -> bool:
    return bool(set(terms(sentence)) - FILLER) or sentence.startswith(("Wh", "How"))


def _changes_topic(message: str, known: dict[str, set[str]]) -> bool:
    own, lead_up = subjects(message), _lead_up(message)
    if len(own) < _enough(message, 1) or (lead_up is not None and len(subjects(lead_up)) < 2):
        return False
    if own <= known["cited"] and not (_NAME.search(message) or _INTRODUCTION.search(message)):
        return False  # the page that was just cited speaks of all of it
    shared = own & known["user"]
    new_names = subjects(" ".join(_NAME.findall(message))) - known["user"] - known["assistant"]
    if not new_names and not _INTRODUCTION.search(message):
        shared |= own & known["assistant"]
    return 3 * len(shared) <= len(own)


def _lead_up(message: str) -> str | None:
    """The clauses before the first word that points back, which may hold what it points to."""
    lowered = _EMPTY_IT.sub("", message.lower())
    if pointer := _POINTER.search(lowered):
        clauses = _CLAUSE.match(lowered, endpos=pointer.start() + 1)
        return clauses[0] if clauses else ""
    return None


def _enough(message: str, in_english: int) -> int:
    """How many subjects a message needs. In other languages, most words pass for one."""
    if re.search(f"[{UNSPACED}]", message):
        return in_english + 6
    return in_english if seems_english(message) else in_english + 2


def _vocabulary(history: Sequence[Message]) -> dict[str, set[str]]:
    return {"cited": _cited_terms(history[-1:])} | {
        role: set(terms(" ".join(message.content for message in history if message.role == role)))
        for role in ("user", "assistant")
    }


def _cited_terms(messages: Sequence[Message]) -> set[str]:
    sources = (source for message in messages for source in message.sources[:3])
    return set(terms(" ".join(" ".join(source.passages)[:2000] for source in sources)))


def _keyed_words(text: str) -> list[tuple[str, str]]:
    found = (word for run, one in _WORD.findall(text) for word in (words(run) if run else [one]))
    return [(key, word) for word in found if (key := _key(word))]


@lru_cache(maxsize=20_000)
def _key(word: str) -> str:
    """What a word's spellings have in common; empty if it cannot name a topic."""
    return " ".join(terms(word)) if 1 < len(word) < 50 and subjects(word) else ""
