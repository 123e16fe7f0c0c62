"""How a model is asked for a plan. `rewrites.py` reads its reply."""

from collections.abc import Sequence

from arklex_search.core.planner import OFF_TOPIC
from arklex_search.core.protocols import Context
from arklex_search.core.turn import Turn
from arklex_search.core.worker import BaseWorker
from arklex_search.language.detection import LANGUAGE_NAMES
from arklex_search.models.model import Prompt
from arklex_search.text.plain import one_line
from arklex_search.text.tokens import clip

EXAMPLES = {
    "How long is the Nile?": "User: Tell me about the Nile.\nLast message: Wow. How long is it?",
    "replacement of a damaged lamp": "User: I got a lamp.\nLast message: it came brokn, now what",
}
_PLAN = (
    "Rewrite the last message as one search query that makes sense without the conversation. "
    "Replace pronouns with what they refer to. Never answer it. "
)
_FOR_DOCUMENTS = (
    "Fix the spelling, and use the words that this business's own help pages would use: name the "
    "feature, setting or policy that is meant. Leave out the business's name. "
)


def planner_prompt(
    context: Context,
    finders: Sequence[BaseWorker],
    chat: BaseWorker | None,
    several: bool,
    turn: Turn,
) -> Prompt:
    """Asks for `query`, or for `Worker: query` where there is a choice."""

    def described(worker: BaseWorker) -> str:
        name = LANGUAGE_NAMES.get(worker.language or "", worker.language)
        return clip(worker.description, 60) + (f" (Write the query in {name}.)" if name else "")

    config, shown = turn.config, next((w for w in finders if w.wants_rewrite), finders[0])
    example, asked = list(EXAMPLES.items())[shown.wants_rewrite]
    declines = config.off_topic == "decline"
    about = [config.role, config.domain, config.user_objective, config.intro]
    business = clip(" / ".join(map(one_line, filter(None, about))), 150)
    task = f"The bot: {business}\n" * bool(business and (shown.wants_rewrite or declines))
    ask = _PLAN + _FOR_DOCUMENTS * shown.wants_rewrite
    if len(finders) > 1:
        listed = "\n".join(f"{w.name}: {described(w)}" for w in (*finders, chat) if w)
        task += (
            f"Workers:\n{listed}\n\n{ask}Reply with the best worker's name, a colon and the query."
        )
        task += " Never send a question about this business to the web." * shown.wants_rewrite
        teacher = next((w for w in finders if w.uses_web and not shown.wants_rewrite), shown)
        example = f"{teacher.name}: {example}"
    else:
        task += f"Its task: {described(shown)}\n" * bool(shown.wants_rewrite or shown.language)
        task += f"{ask}Reply with the query only."
        task += f" If it is only small talk, reply {chat.name}." if chat else ""
    task += " If it asks separate questions, write one line for each." * several
    task += f" If it has nothing to do with this bot's work, reply {OFF_TOPIC}." * declines
    lines = [f"Today: {turn.today}", *context.summary(), f"Last message: {context.message}"]
    return [("system", task), ("user", asked), ("assistant", example), ("user", "\n".join(lines))]
