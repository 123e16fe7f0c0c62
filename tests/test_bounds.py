"""One caller's large input costs the others nothing."""

import asyncio
import os
import time
from functools import partial

import pytest

from arklex_search import Message, ServiceError, Source
from arklex_search.evidence import passages
from arklex_search.isolation import LARGE, isolated
from tests.bots import CITED, FACT, QUESTION, said, scripted_bot, source


async def test_isolated_work_is_killed_when_its_caller_gives_up():
    process = await isolated(os.getpid, 0)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(isolated(partial(time.sleep, 100), 0), 0.5)
    with pytest.raises(ProcessLookupError):
        for _ in range(1000):
            os.kill(process, 0)
            await asyncio.sleep(0.01)
    assert await isolated(os.getpid, 0) not in (process, os.getpid())


async def test_large_jobs_hold_up_no_small_one():
    large = [asyncio.create_task(isolated(partial(time.sleep, 100), LARGE + 1)) for _ in range(6)]
    assert await asyncio.wait_for(isolated(partial(abs, -1), 0), 30) == 1
    for job in large:
        job.cancel()


async def test_isolated_work_has_a_memory_cap():
    with pytest.raises(ServiceError, match="too complex"):
        await isolated(partial(bytearray, 2_000_000_000), 0)


def test_sources_in_history_are_cut_to_what_an_answer_can_hold():
    many = [source(n=1), *(Source(n=n, url="u", passages=[FACT] * 100) for n in range(2, 500))]
    history = [*said(QUESTION), Message(role="assistant", content=CITED, sources=many)]
    answer = scripted_bot()[0].ask("make that shorter", history)
    assert (answer.status, answer.text) == ("answered", CITED)
    assert len(answer.model_dump_json()) < 30_000


def test_a_run_of_spaces_is_not_cut_one_by_one(monkeypatch):
    cuts, clip = [], passages.clip
    monkeypatch.setattr(passages, "clip", lambda *given: cuts.append(1) or clip(*given))
    assert passages.passages(f"Before{' ' * 50_000}after.") == ["Before", "after."]
    assert len(cuts) < 100


def test_one_huge_chunk_is_cut_at_the_limit():
    answer = scripted_bot([f"{CITED}\n" + "```\n" * 200_000])[0].ask(QUESTION)
    assert (answer.status, len(answer.text) < 21_000) == ("model_failed", True)
