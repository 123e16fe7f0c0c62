"""What chat front ends send besides a person's words: attached files, and prompts of their own."""

import json
import re

from arklex_search.text.plain import one_line

_HEADING = re.compile(r"\s*#{2,4} ?Task:?\s*(.{0,300})", re.IGNORECASE)
_ATTACHMENTS = re.compile(r"<attached_files>[^<]*+(?:<file\b[^<]*+)*+</attached_files>")
_REPEATED_QUERY = re.compile(r"\A\s*<user_query>.*?</user_query>(?=\s*\S)", re.DOTALL)
_REPLY_FORMAT = re.compile(r'\{\s*"(title|tags|follow_ups|queries|text|prompt|operations)"\s*:')
_KINDS = {
    "title": "title",
    "tags": "tags",
    "follow-up": "follow_ups",
    "queries": "queries",
    "autocomplet": "text",
    "image generation": "prompt",
}
_TITLE_REQUEST = re.compile(
    r"\s*(?:please )?(?:(?:write|generate|provide|create|suggest) [^\n]{0,60}\btitle\b[^\n]{0,60}"
    r"\b(?:this|the)(?: following| above)? (?:chat|conversation)\s*(?:[.,:]|$|history|using|in )"
    r"|analyze this conversation and provide:.{0,200}\btitle\b)",
    re.IGNORECASE | re.DOTALL,
)
# Open WebUI's prompts that have no heading, by their first words.
_FIXED_REPLIES = {
    "Your task is to reflect the speaker's likely facial expression": "🙂",
    "Review the completed conversation turn and decide whether": '{"operations": []}',
    "You have been provided with a set of responses from various models": "",
}
_QUOTED_USER = re.compile(r"^(?:USER|User|Human): *(\S.{0,200})", re.MULTILINE)


def own_words(message: str) -> str:
    """What the person typed, without the text of the files that were put before it."""
    before, end, question = message.rpartition("</context>")  # a file may hold this tag too
    if end and "<context>" in before and (_HEADING.match(before) or "<source" in before):
        message = _REPEATED_QUERY.sub("", question)
    return _ATTACHMENTS.sub("", message).strip()


def housekeeping_reply(prompt: str, first_question: str) -> str | None:
    """The reply to a front end's own prompt, or None if a person is asking."""
    for opening, reply in _FIXED_REPLIES.items():
        if prompt.startswith(opening):
            return reply
    task = heading[1].lower() if (heading := _HEADING.match(prompt)) else ""
    kind = next((kind for word, kind in _KINDS.items() if word in task), None)
    if heading and (wanted := _REPLY_FORMAT.search(prompt)):
        kind = wanted[1]
    if kind == "title" or (not kind and _TITLE_REQUEST.match(prompt)):
        question = quoted[1] if (quoted := _QUOTED_USER.search(prompt)) else first_question
        title = " ".join(one_line(question[:80]).split()[:7]) or "New chat"
        return json.dumps({"title": title}) if "JSON" in prompt else title
    if kind:
        return json.dumps({kind: "" if kind in ("text", "prompt") else []})
    # Any other task about the chat itself. Given no summary, Open WebUI makes one.
    about_the_chat = "<chat_history>" in prompt or re.search("(?:chat|conversation) history", task)
    return "" if heading and about_the_chat else None
