"""Sentences with known verdicts, made from the evaluation sets without the checker's help."""

import random
import re
from typing import NamedTuple

from arklex_search.core.types import Source
from arklex_search.language.sentences import sentences
from benchmarks.data import rows

MONTHS = "January February March April June July August September October November December"
VALUES = {
    "figure": r"(?<![\w.,:/\[-])(?!(?:1[5-9]|20)\d\d\b)\d+(?:[.,]\d+)*(?![\w:/\]-]|[.,]\d)",
    "year": r"(?<![\w.,/-])(?:1[5-9]|20)\d\d(?![\w/-])",
    "month": rf"\b(?:{MONTHS.replace(' ', '|')})\b",
    "name": r"\b[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})*\b",
}
CALENDAR = re.compile(rf"{VALUES['month']}|\bMay\b|day\b")


class Case(NamedTuple):
    text: str
    sources: list[Source]
    label: str
    question: str = ""


def source(n, text, title=""):
    return Source(n=n, url=f"https://example.org/{n}", title=title, passages=[text])


def wice(folder, split):
    return [
        Case(row["claim"].strip(), [source(1, "\n".join(row["sentences"]))], row["label"])
        for row in rows(folder, "wice_claims", split)
    ]


def expertqa(folder, split):
    return [
        Case(
            unmarked(row["claim"]),
            [source(n, cited["text"]) for n, cited in enumerate(row["sources"], 1)],
            row["label"],
            row["question"],
        )
        for row in rows(folder, "expertqa_claims", split)
    ]


def mtrag(folder, split):
    """Whole reference answers with their passages."""
    passages = {row["id"]: row for row in rows(folder, "mtrag_passages")}
    return [
        Case(
            row["answer"],
            [
                source(n, passages[key]["text"], passages[key]["title"] or "")
                for n, key in enumerate(row["context_ids"], 1)
            ],
            row["domain"],
            row["question"],
        )
        for row in rows(folder, "mtrag_turns", split)
        if row["answerability"] in ("answerable", "partial") and row["context_ids"]
    ]


def with_wrong_passages(answers):
    """Each answer with the passages of the other answer whose words are nearest to its own."""
    vocabulary = [words(evidence(case)) for case in answers]
    cases = []
    for case in answers:
        own, asked = {s.passages[0] for s in case.sources}, words(case.text)
        others = [
            i for i, o in enumerate(answers) if own.isdisjoint(s.passages[0] for s in o.sources)
        ]
        nearest = max(others, key=lambda i: len(asked & vocabulary[i]) / len(asked | vocabulary[i]))
        cases.append(case._replace(sources=answers[nearest].sources))
    return cases


def swapped(cases, seed=0):
    """Each sentence with one value replaced: by a `new` one, and by one from `elsewhere`."""
    rng = random.Random(seed)
    everywhere = {
        kind: sorted({v for case in cases for v in values(kind, case.text, evidence(case))})
        for kind in VALUES
    }
    swaps = []
    for case in cases:
        text, known = case.text, evidence(case)
        passage = nearest_passage(case)
        for kind in VALUES:
            present = [value for value in values(kind, text, known) if value in known]
            if not present:
                continue
            old, stated, seen = rng.choice(present), tokens(text), tokens(known)
            choices = {
                "new": [v for v in everywhere[kind] if tokens(v).isdisjoint(seen | stated)],
                "elsewhere": [
                    v for v in values(kind, passage, known) if tokens(v).isdisjoint(stated)
                ],
            }
            for origin, options in choices.items():
                if options:
                    changed = re.sub(
                        rf"(?<![\w.,]){re.escape(old)}\b", rng.choice(options), text, count=1
                    )
                    swaps += [case._replace(text=changed, label=f"{origin} {kind}")] * (
                        changed != text
                    )
    return swaps


def values(kind, text, context):
    """A name is capitalised in mid-sentence and never written in lower case in the context."""
    found = sorted(set(re.findall(VALUES[kind], text)))
    if kind != "name":
        return found
    lower = set(re.findall(r"\b[a-z]+", context))
    return [
        name
        for name in found
        if not CALENDAR.search(name)
        and lower.isdisjoint(name.lower().split())
        and re.search(rf"[a-z,] {name}\b", context)
    ]


def nearest_passage(case):
    """The seven sentences around the one that shares most words with the case."""
    stated = words(case.text)
    split = [sentences(s.passages[0]) for s in case.sources]
    _, s, i = max(
        (len(stated & words(line)), s, i)
        for s, lines in enumerate(split)
        for i, line in enumerate(lines)
    )
    return " ".join(split[s][max(i - 3, 0) : i + 4])


def evidence(case):
    return "\n".join(f"{s.title}\n{s.passages[0]}" for s in case.sources)


def tokens(text):
    return set(re.findall(r"\w+", text.lower().replace(",", "")))


def words(text):
    return set(re.findall(r"\d+|[a-z]{4,}", text.lower()))


def auc(positive, negative):
    wins = sum((p > n) + (p == n) / 2 for p in positive for n in negative)
    return wins / (len(positive) * len(negative))


def unmarked(text):
    return re.sub(r" ?\[(?:\d+|unverified)\]", "", text).strip()
