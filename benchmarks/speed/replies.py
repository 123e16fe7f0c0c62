"""What the simulated model says: an answer from the prompt's own sources, or a review."""

import re
from itertools import count, cycle

ANSWER_WORDS = 100
_SENTENCE = re.compile(r"(?m)^\[(\d)\] |\b([A-Z][^.\n\\]{60,300})(?=\.\s)")
_OTHER_WORDS = "reportedly decision matter officials recently subsequently involved described"


def words(text):
    return set(re.findall(r"\w{4,}", text.lower()))


def answer(material):
    """Five sentences or so, each citing its source. One is copied, and the rest are paraphrased."""
    number, found = 1, []
    for heading, sentence in _SENTENCE.findall(material.partition("</sources>")[0]):
        number = int(heading or number)
        found += [(sentence.split(), number)] if sentence else []
    written, length, others = [], 0, cycle(_OTHER_WORDS.split())
    for position in count() if found else ():
        (first, n), (second, m) = (found[(2 * position + step) % len(found)] for step in (0, 1))
        if position == 2:
            said, cited = first, {n}
        else:
            said, cited = _paraphrase(first, second, others), {n, m}
        written.append(f"{' '.join(said)} {''.join(f'[{n}]' for n in sorted(cited))}.")
        if (length := length + len(said)) > ANSWER_WORDS - 10:
            break
    return " ".join(written) or "That is all there is."


def _paraphrase(first, second, others):
    """Parts of two sentences, with every seventh word changed.

    So about as many of its terms are in its nearest source sentence as for real answers.
    """
    merged = [*first[:14], "and", *second[-6:]]
    return [next(others) if at % 7 == 3 else word for at, word in enumerate(merged)]


def review(prompt):
    """It judges the two controls rightly, and backs every other claim with its nearest lines."""
    sources, _, claims = prompt.rpartition("</sources>")
    lines = {n: words(text) for n, text in re.findall(r"(?m)^\((\d+)\) (.*)", sources)}
    verdicts = []
    for label, claim in re.findall(r"(?m)^(C\d+): (.*)", claims):
        asked = words(claim)
        nearest = sorted(lines, key=lambda n: -len(asked & lines[n]))
        backing = nearest[: 1 if claim.startswith("Rebuilding of") else 2]
        verdicts.append(f"{label}: {'no' if ' was rebuilt ' in claim else ' '.join(backing)}")
    return "\n".join(verdicts)
