import pytest

from arklex_search.language.intent import intent_of, is_dispute, is_vague

ANSWER = "Cheetahs live for ten years [1]."
MESSAGES = {
    "small_talk": """thanks! | Thank you so much, that was really helpful. | Hi there | ok | 👍
        | Good morning! How are you? | Great, thanks. Bye! | thanks for the tip about cheetahs
        | Who are you? | What can you do? | Are you a robot? | What's your name?
        | ¡Muchas gracias! | Merci beaucoup | Danke schön | Obrigada
        | 谢谢！ | 你好 | ありがとうございます | Спасибо | Здравствуйте | 감사합니다 | شكرا | hello?
        | No, that's all, thanks | Hola, ¿cómo estás? | Can you help me? | I have a question""",
    "reword": """make that shorter | Translate that into French, please | In Spanish?
        | Can you put it in a table? | Thanks! Now summarize it in one sentence | tl;dr
        | Explain that more simply | say that again | Hazlo más corto | as bullet points please
        | translate that | Could you rephrase that?""",
    "show_sources": """where did you get that? | Source? | What are your sources?
        | How do you know that? | Can you give me a link for that? | ¿Cuáles son tus fuentes?
        | Where did that information come from?""",
    "lookup": """Thanks, and what about lions? | thanks, how much is it? | Hi, who won the race?
        | Thanks for that but do they climb trees | thanks for the help what about lions
        | Great. Why? | ok tell me more | Is it good? | Any good? | that's wrong | Are you sure?
        | Gracias, ¿y los leones? | 谢谢，那狮子呢？ | Who sang Hello? | Good Friday
        | What is your refund policy? | What are your opening hours? | Do you ship to Canada?
        | Do you allow pets? | Do you take dogs? | What's your age limit? | Where are you located?
        | What is your name change fee? | What's your address? | Are you open today?
        | Are you hiring? | Do you sell robots? | Can you help me with my order?
        | How do you make tea? | How old do you have to be to vote? | What do you call a baby goat?
        | What do you do for fun in Paris? | I want to talk to a human | When were you founded?
        | What is The Killing Joke? | Which is shorter? | Is it available in Spanish?
        | Translate "ostrich" into French | Summarize the French Revolution | What is its source?
        | What is the source of the Nile? | Is it open source? | What are good sources of iron?
        | Do you know how old he is? | Do you know where it was made? | What is your pet policy?
        | Do you know when Mozart was born? | Can you tell me its name? | Do you have a table?
        | Do you know what it is called? | Can you cancel it? | Where do you ship from?
        | Are they good? | How do you use it? | What do you know about cats? | See you in court
        | Do you know how old Cher is? | How are you different from Acme? | Is this real?
        | What is your minimum age? | What programs do you have? | Do you have live chat?
        | How old is your building? | Who is responsible for the AI Act?""",
}


@pytest.mark.parametrize("intent", MESSAGES)
def test_each_kind_of_message_is_recognised(intent):
    messages = [message.strip() for message in MESSAGES[intent].split("|")]
    assert {m: found for m in messages if (found := intent_of(m, ANSWER)) != intent} == {}


def test_yes_takes_up_an_offer_and_is_otherwise_small_talk():
    assert intent_of("Yes, please", "Shall I look up the price?") == "lookup"
    assert intent_of("No, thanks", "Shall I look up the price?") == "small_talk"
    assert intent_of("Yes", ANSWER) == "small_talk"


@pytest.mark.parametrize(
    "message",
    [
        "How much is it?",
        "how long do they live?",
        "What do they eat?",
        "Tell me more",
        "Why?",
        "Who is he?",
    ],
)
def test_a_message_that_names_nothing_is_vague(message):
    assert is_vague(message)


@pytest.mark.parametrize(
    "message",
    ["Who won?", "What is IT?", "Is it raining in Oslo?", "What time is it?", "Where is my order?"],
)
def test_a_short_question_is_not_vague(message):
    assert not is_vague(message)


def test_a_dispute_names_no_subject_of_its_own():
    assert all(map(is_dispute, ["That's wrong", "No, that can't be right.", "Are you sure?"]))
    assert not is_dispute("What is wrong with my boiler?")
