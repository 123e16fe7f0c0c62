"""Arguments and exit codes. A command's own module is imported only when it runs."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from arklex_search.cli import terminal
from arklex_search.errors import ArklexError, UsageError

_INTERRUPTED = 130


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="arklex-search",
        description="A bot that answers from the web or your documents, with checked citations.",
        epilog="Exit codes: 0 answered or no evidence; 1 a failed service or expectation; "
        "2 bad usage, a bad config or a refused key.",
    )
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str, has_bot: bool = True) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        if has_bot:
            sub.add_argument("--config", "-c", type=Path, metavar="FILE", help="the bot config")
        return sub

    init = command("init", "write a working bot into a folder", has_bot=False)
    init.add_argument("folder", type=Path, nargs="?", default=Path())

    ask = command("ask", "answer one question")
    ask.add_argument("question", nargs="+")
    ask.add_argument("--json", action="store_true", help="print the whole Answer as JSON")
    ask.add_argument("--history", type=Path, metavar="FILE", help="a JSON list of {role, content}")
    chat = command("chat", "hold a conversation")
    chat.add_argument("--conversation", metavar="ID", help="resume a stored conversation")
    for sub in (ask, chat):
        sub.add_argument("--today", metavar="DATE", help="answer as on this date")
        sub.add_argument("--user", metavar="ID", help="the trusted end user")

    run = command("run", "play task files and check what they expect")
    run.add_argument("tasks", type=Path, nargs="+", metavar="TASK.json")
    run.add_argument("--json", action="store_true", help="print the results as JSON")
    run.add_argument("--junit", type=Path, metavar="FILE", help="also write JUnit XML")
    run.add_argument("--compare", type=Path, metavar="FILE", help="show how this config differs")
    run.add_argument("--jobs", type=int, default=8, metavar="N", help="conversations at once (8)")

    command("check", "validate a config, its keys, extras and documents")
    command("graph", "draw the bot's graphs as Mermaid")
    schema = command("schema", "print a JSON Schema for editors", has_bot=False)
    schema.add_argument("of", choices=["config", "task"])

    serve = command("serve", "serve the HTTP API and web page")
    serve.add_argument("--host", default="127.0.0.1")
    serve.add_argument("--port", type=int, default=8000)
    serve.add_argument("--workers", type=int, default=1, metavar="N", help="processes (1)")
    command("mcp", "serve MCP tools on standard input and output")
    stored = command("conversations", "list, show, delete or export stored conversations")
    stored.add_argument("action", choices=["list", "show", "delete", "export"])
    stored.add_argument("id", nargs="?")
    report = command("report", "show what was asked, and what went badly")
    report.add_argument("--days", type=int, default=30, metavar="N", help="how many days (30)")
    report.add_argument("--until", metavar="DATE", help="the last of them (today)")
    report.add_argument("--json", action="store_true", help="print it as JSON")
    report.add_argument("--html", type=Path, metavar="FILE", help="write it as a page with charts")
    report.add_argument("--task", metavar="ID", help="print one group of questions as a task file")
    command("erase", "delete all that is stored of one user").add_argument("user")
    return root


def main(argv: Sequence[str] | None = None) -> int:
    arguments = parser().parse_args(argv)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Libraries, task files and reports are lasting objects, so scanning them only wastes time.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        from arklex_search.cli import commands

        code: int = getattr(commands, arguments.command)(arguments)
        sys.stdout.flush()
    except ArklexError as error:
        terminal.note(f"error: {error}")
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        terminal.status("")
        return _INTERRUPTED
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code
