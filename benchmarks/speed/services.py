"""Simulated Tavily and OpenAI on loopback, serving real result sets.

The first part of a path picks the pace: `/hosted/` has a hosted service's delays, and
`/instant/` has none. It runs in a process of its own, so that its CPU is nobody's.
"""

import asyncio
import json
import re
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory

from benchmarks.data import rows
from benchmarks.speed.replies import ANSWER_WORDS, answer, review, words

FIRST_TOKEN, PER_PROMPT_TOKEN, PER_TOKEN, SEARCH = 0.5, 0.00005, 1 / 80, 1.2
ANSWER_SECONDS = 2  # for 100 words, however many letters they have, so that last tokens compare
FOLLOW_UPS = ["Why did they do that?", "And what happened after it?"]
_REWRITING = re.compile(r"standalone|one search query")


def cases(folder, count, split="report"):
    """Questions with five results of 1,500 characters each, cut as Tavily's `advanced` cuts."""
    chosen = []
    for row in rows(folder, "realtimeqa", split):
        full = [result for result in row["results"] if len(result["text"]) >= 1500][:5]
        if len(full) == 5 and row["recent_answer_ranks"] and not row["needs_choices"]:
            results = [_as_tavily(result, row["question"]) for result in full]
            chosen.append({key: row[key] for key in ("question", "answer", "date")})
            chosen[-1]["results"] = results
    return chosen[:: max(1, len(chosen) // count)][:count]


def _as_tavily(result, question):
    chunks, asked = re.findall(r"(?s)\S.{0,498}(?=\s|$)", result["text"]), words(question)
    best = sorted(range(len(chunks)), key=lambda n: -len(asked & words(chunks[n])))[:3]
    content = " [...] ".join(chunks[n] for n in sorted(best))
    found = {"url": result["url"], "title": result["title"], "content": content, "score": 0.5}
    return found | {"published_date": result["date"]}


@contextmanager
def running(known):
    """Serve the cases in `known`, and yield the address."""
    with TemporaryDirectory() as folder:
        (path := Path(folder, "cases.json")).write_text(json.dumps(known))
        with Popen([sys.executable, "-m", __name__, path], stdout=PIPE, text=True) as process:
            try:
                yield process.stdout.readline().strip()
            finally:
                process.kill()


class Services:
    def __init__(self, known):
        self.known = [case | {"words": words(case["question"])} for case in known]
        self.totals = {"prompt_tokens": 0, "model_calls": 0, "searches": 0}

    async def connection(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode():
                length = re.search(r"(?i)content-length: (\d+)", head)
                asked = json.loads(await reader.readexactly(int(length[1]))) if length else {}
                path = head.split()[1]
                pace = float(path.startswith("/hosted"))
                if path.endswith("/search"):
                    _send(writer, await self.search(asked, pace))
                elif path.endswith("/completions"):
                    await self.complete(asked, pace, writer)
                else:
                    _send(writer, self.totals)
        writer.close()

    def nearest(self, text):
        said = words(text)
        return max(self.known, key=lambda case: len(said & case["words"]) / len(case["words"]))

    async def search(self, asked, pace):
        self.totals["searches"] += 1
        results = self.nearest(asked["query"])["results"]
        await asyncio.sleep(SEARCH * pace)
        return {"query": asked["query"], "results": results, "images": [], "response_time": SEARCH}

    def reply(self, asked, texts):
        """A review, a tool call, a query, or an answer."""
        prompt, last = "\n".join(texts), asked["messages"][-1]
        if prompt.startswith("Check each claim"):
            return review(prompt), None
        calls_tool = "tools" in asked and last["role"] != "tool"
        if calls_tool or _REWRITING.search(prompt):
            follow_up = max(FOLLOW_UPS, key=prompt.rfind)
            keywords = re.findall(r"\w{4,}", self.nearest(prompt)["question"])[-6:]
            query = " ".join(keywords + (follow_up.split()[-3:] if follow_up in prompt else []))
            if calls_tool:
                return json.dumps({"query": query}), asked["tools"][0]["function"]["name"]
            return "SearchWorker: " * ("Workers:" in prompt) + query, None
        return answer(texts[-1] if len(texts[-1]) > 400 else max(texts, key=len)), None

    async def complete(self, asked, pace, writer):
        texts = [str(message.get("content") or "") for message in asked["messages"]]
        calls = [message.get("tool_calls") for message in asked["messages"]]
        extras = json.dumps([extra for extra in (asked.get("tools"), *calls) if extra])
        read = (sum(map(len, texts)) + len(extras)) // 4 + 4 * len(texts)
        self.totals["prompt_tokens"] += read
        self.totals["model_calls"] += 1
        text, tool = self.reply(asked, texts)
        tokens = re.findall(r"(?s).{1,4}", text)
        usage = {"prompt_tokens": read, "completion_tokens": len(tokens)}
        usage["total_tokens"] = read + len(tokens)
        head = {"id": "chatcmpl-1", "created": 1, "model": asked["model"]}
        finish, clock = "tool_calls" if tool else "stop", asyncio.get_running_loop().time
        first = clock() + pace * (FIRST_TOKEN + PER_PROMPT_TOKEN * read)
        is_usual = abs(len(text.split()) - ANSWER_WORDS) < 40 and not text.startswith("C1:")
        step = ANSWER_SECONDS / len(tokens) if is_usual else PER_TOKEN

        def said(text, opening=True):
            if not tool:
                return {"role": "assistant", "content": text}
            call = {"index": 0, "function": {"arguments": text}}
            if opening:
                call |= {"id": f"call_{self.totals['model_calls']}", "type": "function"}
                call["function"]["name"] = tool
            return {"role": "assistant", "tool_calls": [call]}

        def event(**fields):
            data = json.dumps({**head, "object": "chat.completion.chunk", **fields})
            return _chunk(f"data: {data}\n\n")

        if not asked.get("stream"):
            await asyncio.sleep(first + pace * step * len(tokens) - clock())
            choices = [{"index": 0, "message": said(text), "finish_reason": finish}]
            _send(writer, {**head, "object": "chat.completion", "choices": choices, "usage": usage})
            return
        writer.write(_head("text/event-stream", "Transfer-Encoding: chunked"))
        for position, token in enumerate(tokens):
            if pace:
                await asyncio.sleep(first + step * position - clock())
            if writer.is_closing():
                return
            writer.write(event(choices=[{"index": 0, "delta": said(token, not position)}]))
        end = event(choices=[{"index": 0, "delta": {}, "finish_reason": finish}])
        writer.write(end + event(choices=[], usage=usage) + _chunk("data: [DONE]\n\n") + _chunk(""))


def _head(content_type, length):
    return f"HTTP/1.1 200 OK\r\nContent-Type: {content_type}\r\n{length}\r\n\r\n".encode()


def _chunk(text):
    return b"%x\r\n%s\r\n" % (len(text.encode()), text.encode())


def _send(writer, data):
    body = json.dumps(data).encode()
    writer.write(_head("application/json", f"Content-Length: {len(body)}") + body)


async def _serve(known):
    server = await asyncio.start_server(Services(known).connection, "127.0.0.1", backlog=2048)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_serve(json.loads(Path(sys.argv[1]).read_text())))
