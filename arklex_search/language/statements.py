"""Telling a statement of fact from the talk around it."""

import re

from arklex_search.language.facts import read
from arklex_search.language.terms import words

_ASKS = re.compile(r"[?？؟][\"'”’)*_]*$")
_FIGURE = re.compile(r"\d{2}|\d[.,]\d|[$€£¥]\d|\d ?%")
# These read `words`, so they are in lower case, without accents and without punctuation.
_COURTESY = re.compile(
    r"(?:(?:yes|no|sure|certainly|of course|absolutely|ok|okay|hi|hello|hey|thanks|thank you"
    r"|(?:great|good) (?:question|morning|afternoon|evening|luck)|enjoy|again"
    r"|you (?:are )?(?:welcome|right|correct)|that (?:is )?(?:not )?(?:right|correct|true)"
    r"|sorry|unfortunately|however|si|claro|hola|gracias|oui|non|bonjour|merci|ja|nein|hallo|danke"
    r"|sim|nao|ola|你好|您好|是的|好的|谢谢|はい)(?: |$))*+"
)
_SOURCES = (
    r"(?:the |these |my |those |our )?(?:provided |available |given |retrieved |search )?"
    r"(?:sources?|documents?|results|passages?|pages?|context|information|articles?)"
    r"(?: provided| available| i (?:found|have))?"
)
_TALK = re.compile(
    r"i (?:am |do |did |really )?(?:sorry|afraid|apologi[sz]e|hope|understand|happy|glad|here to"
    r"|not|dont|didnt|cannot|cant|could not|couldnt|unable|was (?:not|un)|wasnt|have no|found no"
    r"|can help|can look|(?:would |will )?be (?:happy|glad))"
    r"|(?:please )?(?:let me|feel free|tell me|(?:do not|dont) hesitate)|my apologies"
    r"|i (?:would )?(?:recommend|suggest) (?:check|contact|consult)|hope (?:this|that)"
    r"|(?:happy|glad) to|have a (?:great|good|nice)|for (?:asking|your)(?: [a-z]+){0,2}$"
    r"|if you (?:\w+ ){1,12}(?:let me know|feel free|just ask|i can|tell me)"
    r"|here (?:is |are )?(?:what|how|a summary|some|a few|the (?:answer|steps|details))"
    r"(?: [a-z]+){0,12}$"
    rf"|(?:but )?{_SOURCES} (?:(?:do not|does not|dont|doesnt|did not|didnt) (?:\w+ly )?"
    r"(?:say|state|mention|specify|contain|include|provide|give|cover|answer|address|list|show"
    r"|indicate|explain|discuss|describe|tell|agree|hold|have(?! to))|says? nothing|gives? no"
    r"|disagree$|differ$|conflict$|(?:disagree|differ) (?:on|about)(?: [a-z]+){1,6}$)"
    rf"|(?:[a-z]+ ){{1,8}}(?:not|isnt|arent|wasnt) \w+ (?:in|by) {_SOURCES}$"
    rf"|none of {_SOURCES}|there (?:is |was )?no (?:\w+ )?(?:information|mention)"
    r"|lo siento|espero que|no (?:encontre|tengo|he encontrado)|las fuentes no"
    r"|desole|je (?:ne|n ai)|n hesitez|les sources ne|leider (?:habe|kann)|ich (?:hoffe|habe kein)"
    r"|die quellen (?:\w+ ){1,4}(?:nicht|kein)|desculpe|nao (?:encontrei|tenho)|as fontes nao"
    r"|抱歉|很抱|对不 不起|希望|(?:资料|来源) (?:\w+ ){0,3}(?:没有|\w?未)|申し"
)
_CORRECTION = re.compile(r", not(?: [^\s,]{1,20}){1,3}$")  # "18 hours, not 24" claims only the 18
_CLAUSE_BREAK = re.compile(
    r"(?:;|,? but|, (?:and|so|although|though|however,?|pero|mais|aber)) |，"
)


def stated_part(sentence: str) -> str:
    """What a sentence states as fact, which is all of it as a rule.

    Questions, courtesies, headings, lead-ins and reports that nothing was found state nothing.
    """
    sentence = sentence.strip()
    if _ASKS.search(sentence[-8:]):
        return ""
    leads_in = sentence.startswith("#") or sentence.rstrip("*_").endswith((":", "："))
    if leads_in and not _FIGURE.search(sentence):
        return ""
    sentence = _CORRECTION.sub("", sentence)
    clauses = _CLAUSE_BREAK.split(sentence)
    plain = [_COURTESY.sub("", " ".join(words(clause)), count=1) for clause in clauses]
    stating = [
        clause
        for clause, text in zip(clauses, plain, strict=True)
        if text and not _TALK.match(text)
    ]
    stated = sentence if len(stating) == len(clauses) else ", ".join(stating)
    return stated if any(token.kind not in ("filler", "negation") for token in read(stated)) else ""
