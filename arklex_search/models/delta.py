"""A piece of a model's reply, whichever client it came from."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from langchain_core.messages import AIMessage

_ENDING_FIELDS = ("finish_reason", "stop_reason", "done_reason", "finishReason", "stopReason")


class Delta(NamedTuple):
    text: str
    ending: str = ""
    """The vendor's reason, once the reply has ended."""
    prompt_tokens: int = 0
    completion_tokens: int = 0


def delta_of(message: "AIMessage") -> Delta:
    details, usage = message.response_metadata, message.usage_metadata
    ending = next((str(details[key]) for key in _ENDING_FIELDS if details.get(key)), "")
    if details.get("normalized_finish_reason") == "refusal":
        ending = f"{details.get('refusal') or ending}: a refusal"
    spent = (usage["input_tokens"], usage["output_tokens"]) if usage else ()
    return Delta(message.text, ending, *spent)
