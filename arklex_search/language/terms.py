"""Text as the words and stemmed terms that ranking and checking compare."""

import re
import threading
import unicodedata

import snowballstemmer

from arklex_search.forking import per_process

# Thai, Lao, Burmese, Khmer, kana and Han: written without spaces, so read as character pairs.
UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\u3400-\u9fff"
_PAIRED = UNSPACED + "\uac00-\ud7a3"  # Korean has spaces, but glues its particles to the word
_INDIC = "\u0900-\u0963\u0981-\u0df3"  # their vowel signs do not count as letters in `\w`
_ASCII_WORD = re.compile(r"[0-9]++(?:\.[0-9]++)++|[a-z0-9]++")
_WORD = re.compile(rf"([{_PAIRED}]++)|(\d++(?:\.\d++)++|(?:[^\W_{_PAIRED}]++|[{_INDIC}])++)")
_MARKS = re.compile("[\u00ad\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
# NFKD would make 491 of 49¹, and 11⁄2 of 1½.
_RAISED = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹¼-¾⅐-⅞])|(?<=[⁰¹²³⁴-⁹])(?=\d)")
_TYPOGRAPHY = (("’", "'"), ("‘", "'"), ("“", '"'), ("”", '"'), ("—", "-"), ("–", "-"))
# The endings of "what's" and "we'll", and the punctuation inside "don't", "U.S." and "1,000".
_INNER = re.compile(
    r"'(?<=\w')(?:s|re|ve|ll|d|m)\b|'(?<=n')(?=t\b)"
    r"|\.(?<=\b[a-z]\.)(?=[a-z]\b)|,(?<=\d,)(?=\d{3}\b)"
)
_DECIMAL = re.compile(r"\.(?<=\d\.)\d")
_SPACES = bytes(code if chr(code).isalnum() else 32 for code in range(256))
_LONGEST_WORD, _MOST_CACHED = 40, 50_000

STOP_WORDS = frozenset(
    """
    a about above after again against all also am an and another any are arent as at be because
    been before being below between both but by can cannot cant could couldnt did didnt do does
    doesnt doing dont down during each else few for from further had hadnt has hasnt have havent
    having he her here hers herself him himself his how i if in into is isnt it its itself just me
    might more most much many must my myself no nor not of off on once only onto or other our ours
    out over own please same shall she should shouldnt so some such than that the their theirs
    them themselves then there these they this those through to too under until up upon very was
    wasnt we were werent what when where whether which while who whom whose why will with wont
    would wouldnt you your yours yourself
    el la las de del que y en es un una por para como cual cuando cuanto donde quien se
    le les des du et est une dans pour qui quel quelle sur au aux
    der das und ist ein eine wie wer wo von mit fur im zu
    da dos em uma qual il di che della
    """.split()  # noqa: SIM905
)

# The stemmer only cuts endings, so it cannot tell that "Who won?" asks about a win.
_IRREGULAR = {
    form: forms.split()[0]
    for forms in """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, child children, choose chose chosen, come came, drive drove driven, eat ate eaten,
    fall fell fallen, fight fought, find found, fly flew flown, foot feet, get got gotten,
    give gave given, go went gone goes, grow grew grown, hold held, keep kept, know knew known,
    lead led, lose lost, make made, man men, meet met, pay paid, rise risen, run ran, say said,
    see saw seen, sell sold, send sent, shoot shot, sing sang sung, speak spoke spoken, spend spent,
    steal stole stolen, strike struck, take took taken, teach taught, tell told, think thought,
    throw threw thrown, wear wore worn, win won winner winners, woman women, write wrote written
    """.split(",")  # noqa: SIM905
    for form in forms.split()
}


class Stems(dict[str, str]):
    """A bounded cache in front of a stemmer, which only one thread may use at a time."""

    _lock = staticmethod(per_process(threading.Lock))

    def __init__(self, language: str) -> None:
        self._stemmer = snowballstemmer.stemmer(language)  # PyStemmer's, where that is installed
        self._stemmer.maxCacheSize = 0  # its own cache would double the time of a miss
        self._irregular = _IRREGULAR if language == "english" else {}

    def __missing__(self, word: str) -> str:
        if len(word) > _LONGEST_WORD:
            return word
        with self._lock():
            if len(self) >= _MOST_CACHED:
                self.clear()
            stemmed = self[word] = str(self._stemmer.stemWord(self._irregular.get(word, word)))
        return stemmed


_stems = Stems("english")


def words(text: str) -> list[str]:
    """The words in lower case and without accents; unspaced scripts as pairs of characters."""
    for fancy, plain in () if text.isascii() else _TYPOGRAPHY:
        text = text.replace(fancy, plain)
    if text.isascii():
        text = _INNER.sub("", text.lower())
        if _DECIMAL.search(text):
            return _ASCII_WORD.findall(text)
        return text.encode().translate(_SPACES).decode().split()  # the same, several times faster
    text = _MARKS.sub("", unicodedata.normalize("NFKD", _RAISED.sub(" ", text)).casefold())
    found: list[str] = []
    for run, word in _WORD.findall(_INNER.sub("", unicodedata.normalize("NFC", text))):
        if word:
            found.append(word)
        else:
            found += (run[i : i + 2] for i in range(max(len(run) - 1, 1)))
    return found


def terms(text: str) -> list[str]:
    """The stems of the words that carry meaning, in order and with repeats."""
    return terms_of(words(text))


def terms_of(said: list[str]) -> list[str]:
    """`terms`, for a text that has been split into `words` already."""
    return [_stems[word] for word in said if word not in STOP_WORDS]


def stem(word: str) -> str:
    """The English stem of one of `words`."""
    return _stems[word]
