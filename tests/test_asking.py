"""A worker asks back, and the reply is its alone."""

import pytest
from standardwebhooks import Webhook

from arklex_search import Answer, BaseWorker, Bot, Pending, UsageError, current_turn
from arklex_search.cli.main import main
from arklex_search.language.replies import wants_person
from tests.bots import QUESTION, ROOT
from tests.loopback import Reply
from tests.shop import SECRET, Shop, handoff_to

ADDRESS = "12 Elm Road, Leeds"


class Deliveries(BaseWorker):
    description = "Redirect my parcel"

    def execute(self, state):
        turn = current_turn()
        if not turn.pending:
            turn.ask("What is your street address?", parcel=7)
        if "nowhere" in state["message"]:
            return {"answer": Answer(text="No such place.", status="no_evidence")}
        if "Road" not in state["message"]:
            turn.ask(f"{state['message']} is no address. What is your street address?", parcel=7)
        return {"answer": f"Parcel {turn.pending.notes['parcel']} goes to {state['message']}."}


class Plain(BaseWorker):
    description = "Renew my pass"

    def execute(self, state):
        words = {"Renew my pass": "Reply YES to renew A-17", "Renew my pass by post": "Where to?"}
        return {"answer": words.get(state["message"], f"Got {state['message']}.")}


def shop(*replies):
    own = [
        {"name": name, "path": __file__, "fallback": "SearchWorker"}
        for name in ("Deliveries", "Plain")
    ]
    return Shop(*replies, workers=own)


@pytest.mark.parametrize("reply", [ADDRESS, f"{ADDRESS}?", f"Can you send it to {ADDRESS}?"])
def test_the_reply_goes_back_with_the_notes_and_never_to_the_web(reply):
    asked = (talk := shop()).say("Redirect my parcel")
    assert (asked.status, asked.pending.worker, asked.pending.kind) == (
        "answered",
        "Deliveries",
        "value",
    )
    answer = talk.say(reply)
    assert (answer.status, answer.text, answer.pending) == (
        "answered",
        f"Parcel 7 goes to {reply}.",
        None,
    )
    talk.say("What does the battery last there?")
    assert talk.web.queries and "Elm" not in str(talk.web.queries)


def test_a_reply_is_not_handed_over_nor_left_to_a_model():
    talk = shop("Deliveries: redirect parcel")
    assert talk.say("Redirect my parcel", "12 nowhere Road").status == "no_evidence"
    assert not talk.web.queries and len(talk.model.calls) == 1


@pytest.mark.parametrize(
    ("opening", "reply"), [("Renew my pass", "yes"), ("Renew my pass by post", ADDRESS)]
)
def test_a_worker_that_only_returns_words_gets_its_reply_too(opening, reply):
    answer = (talk := shop()).say(opening, reply)
    assert (answer.status, answer.worker, answer.text) == ("answered", "Plain", f"Got {reply}.")
    assert not talk.web.queries


@pytest.mark.parametrize(
    "replies", [(), ("Deliveries: parcel", "NEW", "SearchWorker: X200 battery", "18 hours [1].")]
)
def test_a_changed_subject_is_answered_and_the_question_resumed(replies):
    answer = (talk := shop(*replies)).say("Redirect my parcel", QUESTION)
    assert (answer.status, answer.worker) == ("answered", "SearchWorker")
    assert "18 hours" in answer.text and answer.text.endswith("What is your street address?")
    assert "Parcel 7" in talk.say(ADDRESS).text


@pytest.mark.parametrize("noise", [["eh", "hm", "pff"], [QUESTION] * 3, ["never mind"]])
def test_three_failed_tries_end_it(noise):
    talk = shop()
    talk.say("Redirect my parcel")
    *earlier, last = map(talk.say, noise)
    assert all(each.pending for each in earlier)
    assert (last.status, last.pending) == ("answered", None) and "address" not in last.text


def test_a_question_among_several_steps_is_put_as_it_is_and_stays_open():
    talk = shop("Deliveries: redirect parcel\nSearchWorker: X200 battery", "It lasts 18 hours [1].")
    answer = talk.say(f"Can you redirect my parcel? {QUESTION}")
    assert answer.status == "answered" and answer.text.endswith(
        "].\n\nWhat is your street address?"
    )
    assert "Parcel 7" in talk.say(ADDRESS).text


def test_a_pending_question_of_no_known_worker_is_ignored():
    history = [Answer(text="Which?", pending=Pending(worker="Gone"))]
    assert shop().bot.ask(QUESTION, history).worker == "SearchWorker"


def test_a_guest_is_asked_to_sign_in_and_nothing_is_searched():
    config = Bot.from_file(ROOT / "configs/multi.yaml").config
    config.workers[0].fallback = "SearchWorker"
    answer = Bot(config).ask("Where is my order?")
    assert (answer.status, answer.queries) == ("no_evidence", []) and "sign in" in answer.text


def test_what_is_a_request_for_a_person():
    asking = """I want to talk to a real person | human please | Can I speak with an agent?
        | get me a human | connect me to customer service staff | I need to talk to someone
        | I need a human, this is useless | Is there a real person I can talk to? | talk to support
        | Can I speak to someone about my order? | I want to speak to a manager"""
    others = """Am I talking to a real person? | I don't want to talk to a human | Are you human?
        | How do I talk to someone about grief? | Can I give my ticket to another person?
        | I need a human resources template | How do I install the agent?
        | I was talking to your agent. How much is parking? | Do I need to speak to a person?"""
    assert all(map(wants_person, asking.split("|")))
    assert not any(map(wants_person, others.split("|")))


@pytest.mark.parametrize(
    ("workers", "words"),
    [
        ([], "can't put you through"),
        ([{"name": "HandoffWorker", "contact": "Call 555."}], "Call 555."),
    ],
)
def test_a_request_for_a_person_is_never_searched_and_drops_the_question(workers, words):
    answer = (talk := Shop(workers=workers)).say(
        "Cancel my order", "I want to talk to a real person"
    )
    assert (answer.status, answer.handoff, answer.pending) == ("answered", False, None)
    assert words in answer.text and "passed" not in answer.text and not talk.web.queries


@pytest.mark.parametrize("status", [200, 500, 302])
def test_passed_on_is_said_only_of_a_signed_transcript_that_arrived(serve, monkeypatch, status):
    monkeypatch.setenv("ARKLEX_SEARCH_WEBHOOK_SECRET", SECRET)
    server = serve(lambda request: Reply(status=status))
    answer = Shop(workers=[handoff_to(server)]).say(QUESTION, "human please")
    assert answer.status == "answered" and answer.text.endswith("Call 555.")
    assert answer.handoff == ("passed" in answer.text) == (status == 200)
    request = server.requests[-1]
    data = Webhook(SECRET).verify(request.body, dict(request.headers))["data"]
    assert (request.path, data["user"]) == ("/hook/", "ann")
    assert [each["content"] for each in data["transcript"][::2]] == [QUESTION, "human please"]


def test_as_a_fallback_it_says_why():
    answer = Bot.from_file(ROOT / "configs/shop.yaml").ask("Is the race ticket edible in Peru?")
    assert (answer.status, answer.worker) == ("answered", "HandoffWorker")
    assert answer.text.startswith("I couldn't find") and "help@example.org" in answer.text


def test_a_handoff_that_could_not_work_is_a_config_error(serve):
    with pytest.raises(UsageError, match="contact text, a webhook"):
        Bot({"workers": "HandoffWorker"})
    with pytest.raises(UsageError, match="set ARKLEX_SEARCH_WEBHOOK_SECRET"):
        Bot({"workers": handoff_to(serve(print))}).prepare()


def test_the_shop_sample_passes_and_its_expectations_can_fail(tmp_path, capsys):
    assert main(["run", str(ROOT / "samples/shop_sample.json")]) == 0
    (task := tmp_path / "task.yaml").write_text(
        "conversations: {turns: [{user: Hello, expect: {pending: confirm, handoff: true}}]}"
    )
    assert main(["run", str(task), "--config", str(ROOT / "configs/shop.yaml")]) == 1
    assert capsys.readouterr().out.count("FAILED") == 2
