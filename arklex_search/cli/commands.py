"""The commands. Each takes the parsed arguments and returns the exit code."""

import asyncio
import gc
import json
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from functools import cache
from importlib.resources import files as package_files
from pathlib import Path

from arklex_search import assembly, files, schemas
from arklex_search.cli import display, terminal
from arklex_search.core.bot import Bot
from arklex_search.core.inputs import as_date
from arklex_search.core.types import Answer, Message
from arklex_search.errors import ArklexError, UsageError, require_extra
from arklex_search.language import rules
from arklex_search.tasks.compare import differences, totals
from arklex_search.tasks.file import TaskFile, load_tasks
from arklex_search.tasks.junit import junit_xml
from arklex_search.tasks.play import Played, play
from arklex_search.workers import HandoffWorker, RAGWorker

_SCHEMAS = {"config": schemas.config_schema, "task": schemas.task_schema}
_USUAL_GC_THRESHOLD = 700


def init(arguments: Namespace) -> int:
    folder: Path = arguments.folder
    # Build tools leave out names that start with a dot, so the starter spells it.
    contents = {
        file.name.replace("dot-", "."): file.read_text("utf-8")
        for file in package_files("arklex_search.cli").joinpath("starter").iterdir()
    }
    contents |= {f"{of}.schema.json": json.dumps(make(), indent=1) for of, make in _SCHEMAS.items()}
    if (folder / ".gitignore").exists():
        del contents[".gitignore"]
    if taken := sorted(name for name in contents if (folder / name).exists()):
        raise UsageError(f"{folder} already has {', '.join(taken)}; nothing was written")
    for name, text in contents.items():
        terminal.save(folder / name, text.encode())
    terminal.write(f"Wrote {', '.join(sorted(contents))}.")
    task, config = (shlex.quote(str(folder / name)) for name in ("task.json", "bot.yaml"))
    terminal.write(f"Try it: arklex-search run {task}")
    terminal.write(f"Then:   arklex-search chat --config {config}")
    return 0


def ask(arguments: Namespace) -> int:
    path, history = arguments.history, []
    if path:
        if not isinstance(items := files.read_data(path), list):
            raise UsageError(f'{path}: expected a list of {{"role", "content"}} objects')
        history = [files.validate(Message, item, path, [n]) for n, item in enumerate(items)]
    question, today = " ".join(arguments.question), as_date(arguments.today, rules)
    bot = _ready_bot(arguments.config)
    if arguments.json:
        answer = bot.ask(question, history, user=arguments.user, today=today)
        terminal.write_json(answer)
        display.show_problems(answer)
    else:
        answer = display.show_turn(bot.stream(question, history, user=arguments.user, today=today))
    return _exit_code([answer])


def chat(arguments: Namespace) -> int:
    from arklex_search.cli.conversations import lines_of
    from arklex_search.conversations import Conversations, Owner

    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` line editing)

    today = arguments.today and as_date(arguments.today, rules)
    bot = _ready_bot(arguments.config, wait=False)
    stored, answers = Conversations(bot), list[Answer]()
    conversation = arguments.conversation or stored.new_id()
    seen, hands_off = 0, any(isinstance(each, HandoffWorker) for each in bot.workers.values())

    def catch_up(with_own: bool) -> None:
        """Shows what a person has written meanwhile."""
        nonlocal seen
        turns = stored.read(conversation, Owner(arguments.user or "")).turns
        for turn in turns[-3:] if with_own else [each for each in turns[seen:] if not each.message]:
            terminal.write("\n".join(lines_of(turn)))
        seen = len(turns)

    if arguments.conversation:
        catch_up(with_own=True)
    else:
        terminal.write(f"Bot: {bot.greeting}")
    try:
        for message in _typed():
            try:
                if hands_off and (seen or answers):
                    catch_up(with_own=False)
                if not message:
                    continue
                events = stored.stream(
                    message, conversation=conversation, user=arguments.user, today=today
                )
                answers.append(display.show_turn(events, "Bot: "))
            except ArklexError as error:
                terminal.note(f"error: {error}")
            except KeyboardInterrupt:
                terminal.note("Stopped. Ctrl-C again, or Ctrl-D, to leave.")
    finally:
        stored.close()
        if answers:
            terminal.note(f"To go on later, add: --conversation {conversation}")
    return _exit_code(answers[-1:])


def run(arguments: Namespace) -> int:
    if arguments.jobs < 1:
        raise UsageError("--jobs must be at least 1")
    tasks = [(path, load_tasks(path)) for path in arguments.tasks]

    def work_for(config: Path | None) -> list[tuple[Path, TaskFile, Bot]]:
        ready = cache(_ready_bot)
        return [(path, task, ready(config or task.config)) for path, task in tasks]

    # Both bots are loaded first, since a mistake in the second should not cost a whole run.
    first, second = work_for(arguments.config), arguments.compare and work_for(arguments.compare)
    before = asyncio.run(_play_all(first, arguments.jobs, quiet=arguments.json or bool(second)))
    results = asyncio.run(_play_all(second, arguments.jobs, quiet=True)) if second else before
    passed = all(played.passed for played in results)
    changes = list(differences(before, results))
    both = {"before": totals(before), "after": totals(results)}
    if arguments.json:
        compared = {"differences": changes, "totals": both} if arguments.compare else {}
        terminal.write_json({"passed": passed, "conversations": results, **compared})
    elif arguments.compare:
        display.show_comparison(changes, **both)
    else:
        display.show_summary(results)
    if arguments.junit:
        terminal.save(arguments.junit, junit_xml(results))
    failed = [turn.answer for played in results if not played.passed for turn in played.turns]
    return max(_exit_code(failed), not passed)


def check(arguments: Namespace) -> int:
    bot = _ready_bot(arguments.config)
    store = bot.config.environment.get("ARKLEX_SEARCH_STORE") or bot.config.store
    if (store or "").startswith("postgres"):
        require_extra("postgres", "psycopg", "A PostgreSQL store")
    problems = [problem for web in bot.setup.webs for problem in web.problems()]
    indexes = (each.collection for each in bot.workers.values() if isinstance(each, RAGWorker))
    if problems := problems + [each.problem for each in indexes if each and each.problem]:
        raise UsageError("\n".join(problems))
    terminal.write(f"Workers: {', '.join(bot.workers)}. {assembly.summary(bot.setup)}")
    terminal.write("The config is valid. Keys were looked for, not tried.", "good")
    return 0


def graph(arguments: Namespace) -> int:
    bot = _bot(arguments.config)
    workers = [(name, worker.graph) for name, worker in bot.workers.items()]
    for name, compiled in [("The turn", bot.graph.compiled), *workers]:
        drawing = compiled.get_graph().draw_mermaid(with_styles=False).strip()
        terminal.write(f"## {name}\n\n```mermaid\n{drawing}\n```\n")
    return 0


def schema(arguments: Namespace) -> int:
    terminal.write_json(_SCHEMAS[arguments.of]())
    return 0


def serve(arguments: Namespace) -> int:
    from arklex_search.cli.serve import serve

    # Several workers would each make the documents' vectors.
    bot = _ready_bot(arguments.config, wait=arguments.workers > 1)
    return serve(bot, arguments.host, arguments.port, arguments.workers)


def mcp(arguments: Namespace) -> int:
    from arklex_search.cli.serve import mcp

    return mcp(_ready_bot(arguments.config, wait=False))


def conversations(arguments: Namespace) -> int:
    from arklex_search.cli.conversations import conversations

    return conversations(_bot(arguments.config), arguments.action, arguments.id)


def report(arguments: Namespace) -> int:
    from arklex_search.cli.report import report

    return report(_bot(arguments.config), arguments)


def erase(arguments: Namespace) -> int:
    from arklex_search.conversations import Conversations

    with closing(Conversations(_bot(arguments.config))) as stored:
        count = stored.erase(arguments.user)
    terminal.write(f"Erased {arguments.user!r}, who had {count} conversation{'s' * (count != 1)}.")
    return 0


async def _play_all(work: list[tuple[Path, TaskFile, Bot]], jobs: int, quiet: bool) -> list[Played]:
    """Play conversations side by side, and show them in the order in which they were written."""
    slots = asyncio.Semaphore(jobs)

    async def in_slot(path: Path, task: TaskFile, bot: Bot, position: int) -> Played:
        async with slots:
            try:
                return await play(bot, task.conversations[position], task.today, path)
            except UsageError as error:
                place = files.locate(path, ["conversations", position])
                raise UsageError(f"{place}: {error}") from None

    playing = [
        asyncio.create_task(in_slot(path, task, bot, position))
        for path, task, bot in work
        for position in range(len(task.conversations))
    ]
    results: list[Played] = []
    for conversation in playing:
        terminal.status(f"Playing conversation {len(results) + 1} of {len(playing)}")
        results.append(await conversation)
        terminal.status("")
        if not quiet:
            display.show_conversation(results[-1])
    return results


def _typed() -> Iterator[str]:
    with suppress(EOFError):
        while True:
            message = input("You: " if sys.stdin.isatty() else "").strip()
            if message.lower() in ("exit", "quit"):
                return
            yield message


def _bot(config: Path | None) -> Bot:
    return Bot.from_file(config) if config else Bot()


def _ready_bot(config: Path | None, wait: bool = True) -> Bot:
    bot = _bot(config)
    if config is None or assembly.stand_ins(bot.setup):
        terminal.note(assembly.summary(bot.setup))
    notices = bot.prepare(terminal.progress, wait=wait)
    terminal.status("")
    for notice in notices:
        terminal.note(notice)
    gc.freeze()  # loading is over, and turns do make garbage
    gc.set_threshold(_USUAL_GC_THRESHOLD)
    return bot


def _exit_code(answers: Sequence[Answer]) -> int:
    kinds = [answer.error.kind for answer in answers if answer.error]
    return 2 if "refused_key" in kinds else int(bool(kinds))
