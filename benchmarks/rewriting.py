"""Follow-up queries on TREC CAsT 2021: is the answer's passage among the top five?"""

import re
import unicodedata
from statistics import mean

from arklex_search import Bot
from arklex_search.language.terms import terms
from arklex_search.testing import ScriptedProvider
from arklex_search.text.ranking import bm25
from benchmarks.data import arguments, rows


def plain_words(text):
    """The baseline's words: lower case, without accents, punctuation or articles."""
    text = re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.lower()))
    return [word for word in re.findall(r"[^\W_]+", text) if word not in ("a", "an", "the")]


def history_of(row):
    return [{"role": each["role"], "content": each["text"]} for each in row["history"]]


def searching_bot(**config):
    """A bot whose searches find nothing, so that only its planner does any work."""
    worker = {"name": "SearchWorker", "providers": [ScriptedProvider()]}
    return Bot({"model": "extractive", "workers": [worker], **config})


def planned(turns, **config):
    with searching_bot(**config) as bot:
        return [bot.ask(turn["question"], history_of(turn), today="2021-08-01") for turn in turns]


def recall(queries, turns, passages, split_words, documents):
    found = []
    for query, turn in zip(queries, turns, strict=True):
        scores = bm25(split_words(query), documents)
        best = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:5]
        found.append(any(passages[i]["id"] == turn["passage_id"] and scores[i] for i in best))
    return mean(found)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", help="also plan with this model, as provider:name")
    parser.add_argument("--base-url", help="the model's server")
    options = parser.parse_args()
    turns = rows(options.data, "cast_turns", options.split)
    turns = [turn for turn in turns if turn["year"] == 2021 and turn["history"]]
    passages = rows(options.data, "cast_passages") + rows(options.data, "mtrag_passages")

    runs = {"ours, no model": planned(turns)}
    if options.model:
        model = {"name": options.model, "base_url": options.base_url, "timeout": 120}
        model["options"] = {"temperature": 0}
        # A long deadline, so that the figure measures the model and not the machine's load.
        limits = {"turn_seconds": 600}
        runs[f"ours, {options.model}"] = planned(turns, planner_model=model, limits=limits)
    queries = {
        "the message alone": [turn["question"] for turn in turns],
        "the organisers' T5 rewrite": [turn["auto_rewrite"] for turn in turns],
        "human rewrite": [turn["rewrite"] for turn in turns],
    } | {name: ["".join(a.queries[:1]) for a in answers] for name, answers in runs.items()}

    texts = [f"{passage.get('title', '')} {passage['text']}" for passage in passages]
    indexes = [(split, [split(text) for text in texts]) for split in (plain_words, terms)]
    print(f"Recall@5 on {len(turns)} follow-ups\n{'':32} plain BM25  our ranking")
    for name, searched in queries.items():
        plain, ours = (recall(searched, turns, passages, *index) for index in indexes)
        print(f"{name:32} {plain:10.3f} {ours:12.3f}")
    for name, answers in runs.items():
        if called := [answer.usage for answer in answers if answer.usage.model_calls]:
            print(
                f"{name}: called on {len(called)} turns, "
                f"{mean(usage.prompt_tokens for usage in called):.0f} tokens in and "
                f"{mean(usage.completion_tokens for usage in called):.0f} out a call, "
                f"{sum(bool(answer.warnings) for answer in answers)} turns with a warning"
            )


if __name__ == "__main__":
    main()
