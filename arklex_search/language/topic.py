"""Whether a message leans on the conversation, and the words that it is missing."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

from arklex_search.core.types import Message
from arklex_search.language.detection import language_of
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
    """Whether a model would have nothing to add to the message."""
    if not history:
        return True
    named = _NAME.search(message) or _INTRODUCTION.search(message)
    specific = len(subjects(message)) > 1 and not _UNEXPLAINED.search(message)
    if points_back(message) or not (named or specific):
        return False
    return changes_topic(message, history) or not key_words(message, history, most=1)


def lexical_query(message: str, history: Sequence[Message]) -> str:
    """The message, plus the key words of the topic that it leans on."""
    if stands_alone(message, history) or changes_topic(message, history):
        return message
    return " ".join([message, *key_words(message, history)])


def key_words(message: str, history: Sequence[Message], most: int = 5) -> list[str]:
    """The words that best name the current topic, unless the message already has them."""
    asked: dict[str, float] = defaultdict(float)
    told: dict[str, float] = defaultdict(float)
    spellings: dict[str, str] = {}
    names: set[str] = set()
    turns_ago = 0
    for earlier in reversed(current_topic(history)):
        keyed = _keyed_words(earlier.content)
        spellings.update(keyed)
        names.update(map(_key, _NAME.findall(earlier.content)))
        for key, count in Counter(key for key, _ in keyed).items():
            if earlier.role == "user":
                asked[key] += 0.7**turns_ago
            else:
                told[key] += 1.5 * 0.5**turns_ago * math.log1p(count)
        turns_ago += earlier.role == "user"
    # A word that both sides used is the surest sign of the topic.
    scores = {
        key: (asked[key] + told[key] + min(asked[key], told[key])) * (1.7 if key in names else 1)
        for key in spellings
    }
    best, own = sorted(scores, key=scores.__getitem__, reverse=True)[:most], set(terms(message))
    return [
        spellings[key]
        for key in best
        if scores[key] >= 0.4 * scores[best[0]] and not own.issuperset(key.split())
    ]


def current_topic(history: Sequence[Message]) -> Sequence[Message]:
    """The messages since the user last changed the subject."""
    for at in reversed(range(1, len(history))):
        if history[at].role == "user" and changes_topic(history[at].content, history[:at]):
            return history[at:]
    return history


def changes_topic(message: str, history: Sequence[Message]) -> bool:
    """Whether the message has a subject of its own, which the conversation has hardly touched."""
    own, lead_up = subjects(message), _lead_up(message)
    # In other languages, most words pass for a subject.
    enough = 7 if re.search(f"[{UNSPACED}]", message) else 1 if seems_english(message) else 3
    if len(own) < enough or (lead_up is not None and len(subjects(lead_up)) < 2):
        return False
    asked, told = (
        set(terms(" ".join(earlier.content for earlier in history if earlier.role == role)))
        for role in ("user", "assistant")
    )
    names, introduces = subjects(" ".join(_NAME.findall(message))), _INTRODUCTION.search(message)
    # Beside a new name, or in "What is …?", a word from an answer is no link to that answer.
    shared = own & (asked if introduces or names - asked - told else asked | told)
    if 3 * len(shared) > len(own):
        return False
    cited = (" ".join(source.passages)[:2000] for source in history[-1].sources[:3])
    return bool(introduces or names) or not own.issubset(terms(" ".join(cited)))


def _lead_up(message: str) -> str | None:
    """The clauses before the first word that points back, which may hold what it points to."""
    lowered = _EMPTY_IT.sub("", message.lower())
    if pointer := _POINTER.search(lowered):
        clauses = _CLAUSE.match(lowered, endpos=pointer.start() + 1)
        return clauses[0] if clauses else ""
    return None


def _keyed_words(text: str) -> list[tuple[str, str]]:
    found = (word for run, one in _WORD.findall(text) for word in (words(run) if run else [one]))
    return [(key, word) for word in found if (key := _key(word))]


@lru_cache(maxsize=20_000)
def _key(word: str) -> str:
    """What a word's spellings have in common; empty if it cannot name a topic."""
    return " ".join(terms(word)) if 1 < len(word) < 50 and subjects(word) else ""
