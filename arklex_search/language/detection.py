"""Which language a text is in, by its script and its function words."""

import re
from collections.abc import Mapping

LANGUAGE_NAMES: Mapping[str, str] = dict(
    pair.split(":")
    for pair in """ar:Arabic de:German el:Greek en:English es:Spanish fa:Persian fr:French he:Hebrew
    hi:Hindi it:Italian ja:Japanese ko:Korean nl:Dutch pt:Portuguese ru:Russian th:Thai uk:Ukrainian
    zh:Chinese""".split()  # noqa: SIM905
)
_SAMPLE = 2000
_SCRIPTS = {
    "zh": re.compile("[\u3041-\u30ff\u3400-\u9fff]"),
    "ko": re.compile("[\uac00-\ud7a3]"),
    "th": re.compile("[\u0e01-\u0e5b]"),
    "ru": re.compile("[\u0400-\u04ff]"),
    "ar": re.compile("[\u0600-\u06ff]"),
    "he": re.compile("[\u05d0-\u05ea]"),
    "el": re.compile("[\u0386-\u03ce]"),
    "hi": re.compile("[\u0900-\u097f]"),
}
# Languages that share a script with the one above, and the letters that give them away.
_NEIGHBOURS = {
    "zh": ("ja", re.compile("[\u3041-\u30ff]")),
    "ru": ("uk", re.compile("[іїєґ]")),
    "ar": ("fa", re.compile("[پچژگکی]")),
}
_FUNCTION_WORDS = {
    language: frozenset(listed.split())
    for language, listed in {
        "en": "the of and to is are was were what who how which when where why does did it that "
        "this with for from you your have has can will not be by at on in a an i me my do as no "
        "so they he she his her their its about hello thanks",
        "es": "el la los las de del que qué y en es un una por para con no se su al lo a me cómo "
        "cuál cuánto cuándo dónde quién está son fue más hay mi hola gracias",
        "fr": "le la les des de du et est un une que qui dans pour pas sur au aux ce il je vous en "
        "a on se quel quelle combien comment où sont avec mon bonjour merci",
        "de": "der die das und ist ein eine nicht mit von zu den dem des für auf wie was wer wo "
        "wann ich sie es im in an hat sind viel kann hallo danke",
        "pt": "o a os as de do da dos das que e em é um uma para com não no na por se qual quanto "
        "como onde quem está são foi mais meu olá obrigado obrigada",
        "it": "il lo la le gli i di del della che e è un una per con non in a da si al nel sono "
        "come quanto quale chi dove cosa ha ciao grazie",
        "nl": "de het een en van is dat niet op te voor met zijn in was wat wie hoe waar hoeveel "
        "ik je er heeft hallo bedankt",
    }.items()
}


def language_of(text: str) -> str | None:
    """The ISO 639-1 code, or None when the text is too short or too mixed to tell."""
    text = text[:_SAMPLE].lower()
    latin = re.findall(r"[a-zß-öø-ÿ]+", text)
    if not text.isascii():
        letters, language = max((len(s.findall(text)), code) for code, s in _SCRIPTS.items())
        # Names in Latin letters are common in every script, so a word counts as one letter.
        if letters > len(latin):
            neighbour = _NEIGHBOURS.get(language)
            return neighbour[0] if neighbour and neighbour[1].search(text) else language
    present = set(latin)
    (second, _), (best, language) = sorted(
        (len(present & listed), code) for code, listed in _FUNCTION_WORDS.items()
    )[-2:]
    return language if best > second and (best > 1 or len(latin) < 5 or language == "en") else None
