"""The tutorial, followed from top to bottom: its files, its commands and their output."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from fastapi.testclient import TestClient

from arklex_search import Bot
from arklex_search.cli.main import main
from arklex_search.server.app import create_app
from tests.bots import ROOT
from tests.manual import PAGES, blocks
from tests.serving.browser.conftest import NGINX

TUTORIAL = PAGES["tutorial.md"]


def test_the_tutorial_can_be_followed(tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "workers", tmp_path / "checkout/workers")
    (tmp_path / "shop").mkdir()  # as the first line does, which also installs the package
    shell(blocks(TUTORIAL, "sh")[0].splitlines()[1], cwd=tmp_path / "checkout")
    monkeypatch.chdir(tmp_path / "shop")

    for prose, kind, code in re.findall(r"(?ms)(.*?)^```(\w+)\n(.*?)^```", TUTORIAL):
        if file := re.search(r"(?:Save .* as|the end of) `(.+?)`", prose):
            with Path(file[1]).open("a", encoding="utf-8") as saved:
                saved.write(code)
        elif kind == "console":
            for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", code):
                run(command, shown, capsys)
        elif kind == "text":
            chat_as_the_widget(code)
        else:
            assert kind in ("sh", "nginx"), f"this step is not followed: {code}"


def test_its_nginx_block_is_the_one_that_the_browser_tests_run():
    tested = NGINX.format(port=0, bot="http://127.0.0.1:8000")
    assert " ".join(blocks(TUTORIAL, "nginx")[0].split()) in " ".join(tested.split())


def shell(command, cwd=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        command, shell=True, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True
    )
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b""), command


def run(command, shown, capsys):
    program, *arguments = shlex.split(command)
    if program != "arklex-search":
        shell(command)
        return
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert re.fullmatch(re.escape(shown).replace("…\\\n", "(?s:.*)"), printed), printed


def chat_as_the_widget(transcript):
    tag = dict(re.findall(r'data-(\w+)="(.*?)"', Path("site/index.html").read_text()))
    headers = {"Authorization": f"Bearer {tag['key']}", "X-Identity": tag["identity"]}
    headers["Origin"] = re.search(r"Open <(.*?)>", TUTORIAL)[1]
    statuses = []
    with Bot.from_file("bot.yaml") as bot, TestClient(create_app(bot), headers=headers) as client:
        for message, shown in re.findall(r"(?s)You: (.*?)\nBot: (.*?)(?=You: |$)", transcript):
            answer = client.post("/chat", json={"message": message, "conversation_id": "a"}).json()
            assert answer["text"].split() == shown.split()
            statuses.append(answer["status"])
    assert statuses == ["answered", "answered", "answered", "no_evidence"]
