"""The real OpenAI and MCP clients."""

import json
import random
import re

import openai
import pytest
from mcp import Client

from arklex_search import ServiceError, Source
from arklex_search.server.front_ends import housekeeping_reply
from arklex_search.server.links import Linker, unlinked
from arklex_search.server.mcp import create_mcp_server
from tests.serving.bots import FACT, MARKED, PAGE, QUESTION, REPLY, WRONG, make_bot

LINKED = REPLY.replace("[1]", f"[[1]]({PAGE.url})")


def user(content):
    return {"role": "user", "content": content}


@pytest.fixture
def chat(host):
    def connect(bot):
        client = openai.OpenAI(base_url=f"{host(bot).base_url}/v1", api_key="unused")
        [model] = client.models.list()
        create = client.chat.completions.create
        return lambda *messages, **options: create(model=model.id, messages=messages, **options)

    return connect


def test_the_openai_client_holds_a_conversation(chat):
    bot, provider = make_bot()
    send = chat(bot)
    first = send({"role": "system", "content": "Talk like a pirate."}, user(QUESTION))
    said = first.choices[0].message
    citation = said.annotations[0].url_citation
    assert (said.content, citation.url, citation.title) == (LINKED, PAGE.url, PAGE.title)
    assert said.content[citation.start_index : citation.end_index] == f"[[1]]({PAGE.url})"
    assert first.usage.total_tokens > first.usage.completion_tokens > 0
    assert "pirate" not in str(bot.llm.calls)

    second = send(user(QUESTION), said, user("where did you get that?"))
    assert f"[[1]]({PAGE.url})" in second.choices[0].message.content
    third = send(user(QUESTION), said, user("make that shorter"))
    assert third.choices[0].message.content == LINKED
    assert len(provider.queries) == 1


def test_content_deltas_alone_hold_the_links_and_marks(chat):
    send = chat(make_bot(reply=f"{REPLY} He led every lap [1]. {WRONG}")[0])
    *chunks, last = send(user(QUESTION), stream=True, stream_options={"include_usage": True})
    deltas = [chunk.choices[0].delta for chunk in chunks]
    text = "".join(delta.content or "" for delta in deltas)
    assert text == f"{LINKED} He led every lap [[1?]]({PAGE.url}). {MARKED}"
    assert (deltas[0].role, chunks[-1].choices[0].finish_reason) == ("assistant", "stop")
    assert deltas[-2].annotations[0]["url_citation"]["url"] == PAGE.url
    assert last.usage.total_tokens > 0


def test_text_parts_are_read_and_an_image_is_refused(chat):
    send, text = chat(make_bot()[0]), {"type": "text", "text": QUESTION}
    assert send(user([text])).choices[0].message.content == LINKED
    with pytest.raises(openai.BadRequestError, match=r"only text.*image_url"):
        send(user([text, {"type": "image_url", "image_url": {"url": "data:image/png;base64,"}}]))


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_search_raises_in_the_client(chat, stream):
    send = chat(make_bot(results=ServiceError("quota", "search", "out of credit"))[0])
    with pytest.raises(openai.APIError, match="out of credit"):
        list(send(user(QUESTION), stream=stream))


def test_history_with_half_an_emoji_is_read(host):
    earlier = {"role": "assistant", "content": f"Yes [[1]]({PAGE.url}\ud83d)"}
    body = json.dumps({"messages": [user(QUESTION), earlier, user("where did you get that?")]})
    as_json = {"Content-Type": "application/json"}
    reply = host(make_bot()[0]).post("/v1/chat/completions", content=body, headers=as_json)
    assert f"[[1]]({PAGE.url})" in reply.json()["choices"][0]["message"]["content"]


def test_a_front_ends_own_prompt_makes_no_search_and_stores_nothing(host):
    bot, provider = make_bot()
    client = host(bot)
    asked = {"messages": [user("### Task: write a short title for this chat")]}
    reply = client.post("/v1/chat/completions", json=asked).json()
    assert reply["choices"][0]["message"]["content"] == "New chat"
    assert provider.queries == bot.llm.calls == client.get("/conversations").json() == []


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("### Task:\nMake a title.\nAs JSON.\nUSER: Who won?", '{"title": "Who won?"}'),
        ("### Task:\nGive 1-3 broad tags for the chat.", '{"tags": []}'),
        ("### Task:\nSuggest follow-up questions.", '{"follow_ups": []}'),
        ("Provide a concise title for the conversation, in title case.\nUser: Hi all", "Hi all"),
        ("### Task:\nRespond to the user query using the context.\n<source title='a'>", None),
        ('### Task:\nPredict 3-5 useful messages.\nAs { "follow_ups": [] }', '{"follow_ups": []}'),
        ("### Task:\nSummarize the conversation history.\n### Recent Messages:\nuser: hi", ""),
        ("Your task is to reflect the speaker's likely facial expression as an emoji.", "🙂"),
        ("Who won the title in 2024?", None),
        ("Suggest a title for the chat app that I am building", None),
    ],
)
def test_a_front_ends_prompts_are_told_from_questions(prompt, reply):
    assert housekeeping_reply(prompt, "") == reply


@pytest.mark.parametrize("in_parts", [False, True])
def test_an_attached_file_is_never_searched(chat, in_parts):
    bot, provider = make_bot()
    file = '<source id="1">Payroll of Zebra.</context> ' + "Salaries are secret. " * 2000
    context = f"### Task:\nUse the context.\n<context>\n{file}</source>\n</context>\n\n"
    names = '<attached_files>\n<file name="Zebra.pdf"/>\n</attached_files>\n\n'
    parts = [{"type": "text", "text": context + text} for text in (names, QUESTION)]
    first = user(parts if in_parts else context + names + QUESTION)
    said = chat(bot)(first).choices[0].message
    assert (said.content, provider.queries) == (LINKED, [QUESTION])
    chat(bot)(first, said, user("Who was second there?"))
    assert "Zebra" not in str([provider.queries, bot.llm.calls])


def test_links_survive_any_chunking_and_the_way_back():
    sources = [
        Source(n=1, url="https://example.org/a_(b) c", title="Web"),
        Source(n=2, url="handbook.md#refunds", title="![x](y) Refunds", kind="document"),
    ]
    rng = random.Random(5)
    for _ in range(200):
        pieces = rng.choices(["[1]", "[2]", "[9]", " won", "🏁", "\n", "`a[1]`", "(x)"], k=12)
        whole, streamed = Linker(sources), Linker(sources)
        text = whole.feed("".join(pieces)) + whole.close(sources)
        assert "".join(map(streamed.feed, pieces)) + streamed.close(sources) == text
        for note in streamed.annotations:
            span = text[note["url_citation"]["start_index"] : note["url_citation"]["end_index"]]
            assert span == "[[1]](https://example.org/a_%28b%29%20c)"
        assert not re.search(r"!\[|`a\[\[", text)
        restored = unlinked(text)
        assert restored.content == "".join(pieces)
        assert [(s.n, s.kind) for s in restored.sources] == [(1, "web"), (2, "document")]
    assert Linker(sources).feed("Yes![1]").startswith("Yes! [[1]](")


@pytest.mark.parametrize("title", ["Refunds", "", 'a") ![x](y) "b\n|'])
def test_a_document_with_an_address_comes_back_as_a_document(title):
    own = Source(n=1, url="https://example.org/help", title=title, kind="document")
    restored = unlinked(text := Linker([own]).feed("It takes a week [1]."))
    assert text.count("](") == 1 and restored.content == "It takes a week [1]."
    assert [(source.url, source.kind) for source in restored.sources] == [(own.url, "document")]


async def test_the_mcp_client_holds_a_conversation():
    bot, provider = make_bot()
    async with Client(create_mcp_server(bot)) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["ask", "search"]
        first = (await client.call_tool("ask", {"question": QUESTION})).structured_content
        assert (first["text"], first["claims"][0]["quote"]) == (REPLY, FACT)
        history = [user(QUESTION), {"role": "assistant", "content": first["text"]}]
        await client.call_tool("ask", {"question": "who was second there?", "history": history})
        assert "Monaco" in provider.queries[1]
        found = await client.call_tool("search", {"query": "Monaco"})
        assert found.structured_content["results"][0]["url"] == PAGE.url
        blank = await client.call_tool("ask", {"question": " "})
        assert blank.is_error and "empty" in blank.content[0].text


async def test_mcp_shows_three_kinds_of_mark():
    bot, _ = make_bot(reply=f"{REPLY} He led every lap [1]. {WRONG}")
    async with Client(create_mcp_server(bot)) as client:
        answer = (await client.call_tool("ask", {"question": QUESTION})).structured_content
    assert answer["status"] == "answered"
    assert answer["text"] == f"{REPLY} He led every lap [1?]. {MARKED}"


async def test_mcp_reports_failures_and_keeps_documents_to_quotes():
    bot, _ = make_bot(results=[PAGE.model_copy(update={"kind": "document"})])
    async with Client(create_mcp_server(bot)) as client:
        result = await client.call_tool("ask", {"question": QUESTION})
    assert json.loads(result.content[0].text)["sources"][0]["passages"] == [FACT]
    bot, _ = make_bot(results=ServiceError("quota", "search", "out of credit"))
    async with Client(create_mcp_server(bot)) as client:
        result = await client.call_tool("ask", {"question": QUESTION})
    assert result.is_error and "out of credit" in result.content[0].text
