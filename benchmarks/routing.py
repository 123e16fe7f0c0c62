"""The shortcut that needs no model: which messages are searched, and which are small talk?"""

import re
from collections import Counter

from arklex_search.language.intent import may_be_small_talk
from benchmarks.data import arguments, rows
from benchmarks.rewriting import history_of, searching_bot

GREETING_WORDS = re.compile(r"\b(?:hi|hey|hello|thanks?|bye|goodbye|how are you)\b", re.IGNORECASE)


def main():
    options = arguments(__doc__).parse_args()
    clinc = rows(options.data, "clinc_routing", options.split)
    sets = {
        f"CLINC {name}": [(row["text"], []) for row in clinc if row["route"] == route]
        for name, route in (("small talk", "chat"), ("questions", "search"))
    }
    for name in ("cast_turns", "mtrag_turns"):
        turns = rows(options.data, name, options.split)
        questions = [turn for turn in turns if turn.get("answerability") != "conversational"]
        sets[name] = [(turn["question"], history_of(turn)) for turn in questions]

    columns = f"{'searched':>9} {'asked back':>11} {'chat':>7} {'baseline':>9} {'doubtful':>9}"
    print(f"{'':18} {'rows':>5} {columns}")
    with searching_bot(messages={"clarify": "Which?"}) as bot:
        for name, messages in sets.items():
            answers = [bot.ask(text, history) for text, history in messages]
            routes = Counter(
                "searched"
                if a.worker == "SearchWorker"
                else "back"
                if a.text == "Which?"
                else "chat"
                for a in answers
            )
            total = len(messages)
            baseline = sum(not GREETING_WORDS.search(text) for text, _ in messages)
            doubtful = sum(
                a.worker == "SearchWorker" and may_be_small_talk(text)
                for a, (text, _) in zip(answers, messages, strict=True)
            )
            print(
                f"{name:18} {total:5} {routes['searched'] / total:9.1%} "
                f"{routes['back'] / total:11.1%} {routes['chat'] / total:7.1%} "
                f"{baseline / total:9.1%} {doubtful / total:9.1%}"
            )
    print("The baseline searches every message without a word of greeting, thanks or farewell.")
    print("A bot with a model has its planner decide on the doubtful ones, and searches the rest.")


if __name__ == "__main__":
    main()
