"""The planner's prompt. What never changes comes first, where a vendor can cache it."""

from collections.abc import Sequence
from datetime import date

from arklex_search.core.turn import Colleague
from arklex_search.language.context import Context
from arklex_search.language.queries import fit_query
from arklex_search.language.topic import current_topic, key_words
from arklex_search.models.model import Prompt
from arklex_search.text.tokens import clip

_TASK = (
    "Rewrite the last message as one search query that makes sense without the conversation. "
    "Replace pronouns with what they refer to. Never answer it. "
)
_EXAMPLE = "User: Tell me about the Nile.\nLast message: Wow. How long is it?"
EXAMPLE_QUERY = "How long is the Nile?"
_LANGUAGES = {
    "ar": "Arabic",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "nl": "Dutch",
    "pt": "Portuguese",
    "ru": "Russian",
    "zh": "Chinese",
}


def planner_prompt(context: Context, workers: Sequence[Colleague], today: date) -> Prompt:
    """Asks for `query`, or for `Worker: query` when there is a choice."""
    if len(workers) > 1:
        listed = (f"{w.name}: {clip(w.description, 60)}{_language(w)}" for w in workers)
        task = (
            "Workers:\n"
            + "\n".join(listed)
            + f"\n\n{_TASK}Reply with the best worker's name, a colon and the query."
        )
        web = next((worker for worker in workers if worker.uses_web), workers[0])
        example = f"{web.name}: {EXAMPLE_QUERY}"
    else:
        task, example = f"{_TASK}Reply with the query only.{_language(workers[0])}", EXAMPLE_QUERY
    lines = [f"Today: {today}", *_conversation(context), f"Last message: {context.message}"]
    return [
        ("system", task),
        ("user", _EXAMPLE),
        ("assistant", example),
        ("user", "\n".join(lines)),
    ]


def _conversation(context: Context) -> list[str]:
    topic = current_topic(context.history)
    questions = [earlier.content for earlier in context.history if earlier.role == "user"]
    lines = [f"User: {fit_query(question, 150)}" for question in questions[-2:]]
    if topic and topic[-1].role == "assistant":
        lines.append(f"Bot: {clip(topic[-1].content, 60)}")
    # A few words stand in for all that was left out.
    if missing := key_words(" ".join(lines), topic):
        lines.insert(0, f"Topic: {', '.join(missing)}")
    return lines


def _language(worker: Colleague) -> str:
    if not worker.language:
        return ""
    return f" (Write the query in {_LANGUAGES.get(worker.language, worker.language)}.)"
