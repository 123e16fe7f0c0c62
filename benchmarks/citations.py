"""How often the marks are right on real models' answers, with a reviewer and without."""

import random
import re
from collections import Counter, defaultdict
from datetime import date

from arklex_search import BaseWorker, Bot, Source, ToolGenerator, chain, register_worker
from arklex_search.language.sentences import sentence_spans
from arklex_search.testing import ScriptedModel
from benchmarks.data import arguments, rows

SETS = ("ragtruth_answers", "memerag_answers", "recent_answers", "ragtruth_records")
VERDICTS = ("unsupported", "unchecked", "supported")
MARKER = re.compile(r"\[(?:\d+\??|unverified)\]")
PROMPTS_WORDS = re.compile(r"\bpassages? ?\d", re.I)  # from the prompt of the sets' authors
TODAY = date(2025, 1, 1)  # fixed, so that a recorded review can be replayed


class Examiner:
    """A bot whose model says a row's answer, having been shown all of the row's passages."""

    def __init__(self, review_model):
        @register_worker
        class RowWorker(BaseWorker):
            description = "Answers from the passages of a row"

            def _create_action_graph(worker):
                return chain(
                    retrieve=lambda _state: {"sources": sources_of(self.row)},
                    answer=ToolGenerator.context_generate,
                )

        config = {"workers": ["RowWorker"], "ranker": self, "review_model": review_model}
        config["limits"] = {"evidence_tokens": 100_000}
        self.bot = Bot(config, llm=ScriptedModel(lambda _prompt: self.row["answer"]))

    async def rank(self, query, sources, max_tokens, turn):
        return sources

    def answer(self, row):
        self.row = row
        answer = self.bot.ask(row.get("question") or "Describe this business.", today=TODAY)
        assert not answer.error, answer.error
        return answer


def sources_of(row):
    if "record" not in row:
        return [Source(url=f"{n}.md", passages=[text]) for n, text in enumerate(row["passages"])]
    business = dict(row["record"])
    records = [business, *business.pop("review_info")]
    lines = ["; ".join(f"{key}: {value}" for key, value in each.items()) for each in records]
    return [Source(url="rows", kind="database", passages=lines)]


def letters(text):
    return "".join(filter(str.isalpha, MARKER.sub("", text)))


def judged(row, answer):
    """For each sentence of the row: whether people marked it, and our worst verdict on it."""
    text, found, at = row["answer"], [], 0
    for claim in answer.claims:  # markers move offsets, so claims are placed by their letters
        said = letters(answer.text[claim.start : claim.end])
        if (start := letters(text).find(said, at)) >= 0:
            found.append((start, at := start + len(said), claim.verdict))
    for start, end in sentence_spans(text):
        if len(text[start:end].split()) > 2 and not PROMPTS_WORDS.search(text[start:end]):
            first, last = len(letters(text[:start])), len(letters(text[:end]))
            verdicts = [verdict for a, b, verdict in found if a < last and b > first]
            is_false = any(a < end and b > start for a, b in row.get("unsupported", ()))
            yield is_false, min(verdicts, key=VERDICTS.index, default="no claim")


def share(counts, is_false, verdict):
    total = sum(n for (label, _), n in counts.items() if label == is_false)
    return counts[is_false, verdict] / (total or 1), total


def print_row(name, counts):
    caught, false = share(counts, True, "unsupported")
    wronged, true = share(counts, False, "unsupported")
    passed, confirmed = (share(counts, label, "supported")[0] for label in (True, False))
    print(
        f"{name:22}{false:>7}{caught:>8.1%}{passed:>11.1%}{true:>7}{wronged:>8.1%}"
        f"{confirmed:>11.1%}{(caught + 1 - wronged) / 2:>10.2f}"
    )


def measure(examiner, name, sample):
    counts, cost, marked = defaultdict(Counter), Counter(), []
    for row in sample:
        answer = examiner.answer(row)
        sentences = list(judged(row, answer))
        for group in {name, row.get("language", name)}:
            counts[group].update(sentences)
        if row.get("faithful"):
            marked.append(any(verdict == "unsupported" for _, verdict in sentences))
        cost.update(calls=answer.usage.model_calls - 1, words=len(row["answer"].split()))
        cost.update(failed=any("review" in warning for warning in answer.warnings))
    if marked:
        print(f"{name}: {sum(marked)} of {len(marked)} faithful answers carry a mark")
    else:
        for group in sorted(counts, key=lambda group: (group != name, group)):
            print_row(group, counts[group])
    print(
        f"  {len(sample)} answers, {100 * cost['calls'] / cost['words']:.1f} reviews for each "
        f"100 words, {cost['failed']} answers with a failed review"
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--review-model", default="none")
    parser.add_argument("--base-url", help="of the review model")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--limit", type=int, help="a seeded sample of so many answers of each set")
    given = parser.parse_args()
    examiner = Examiner({"name": given.review_model, "base_url": given.base_url})
    print(f"{'Sentences':22}  false  marked  confirmed   true  marked  confirmed  balanced")
    for name in given.sets:
        sample = rows(given.data, name, given.split)
        random.Random(0).shuffle(sample)
        measure(examiner, name, sample[: given.limit])
    examiner.bot.close()


if __name__ == "__main__":
    main()
