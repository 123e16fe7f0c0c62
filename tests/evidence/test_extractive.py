import pytest

from arklex_search.evidence.extractive import excerpts
from arklex_search.evidence.selection import select_evidence
from tests.evidence.pages import POLICY, TODAY, filler, page

RACES = [
    page(
        "Rally Cup result: Berg wins the Alpine Hill Climb",
        "Ida Berg won the Alpine Hill Climb. The rally result was confirmed late.",
        60,
    ),
    page("Rally Cup gaming", "Gaming fans can drive at home, and share the result.", 300),
    page(
        "Okafor takes the Baltic Hill Climb",
        "Ada Okafor won the Baltic Hill Climb on Sunday. Her team-mate made it a one-two. "
        "Ida Berg was third. It was the closest Rally Cup round of the year. Rain fell all day. "
        "Tom Vale got a penalty for cutting a corner. However, he kept sixth place.",
        1,
    ),
]
ORDERS = page(
    "Orders",
    ["order: A-17; item: kettle; status: shipped", "order: A-23; item: lamp; status: refunded"],
    kind="database",
)


def answer(message, sources, query=None):
    query = query or message
    evidence = select_evidence(query, sources, message=message, today=TODAY, max_tokens=2000)
    found = excerpts(query, evidence, message=message, today=TODAY)
    return "\n\n".join(excerpt.text for excerpt in found) or None


def test_a_broad_question_about_now_gets_the_lead_of_the_newest_report_alone():
    assert answer("I want to know the latest gaming result of the Rally Cup.", RACES) == (
        "Ada Okafor won the Baltic Hill Climb on Sunday. [1] Her team-mate made it a one-two. [1] "
        "Ida Berg was third. [1] It was the closest Rally Cup round of the year. [1]"
    )


def test_a_name_picks_the_older_page():
    assert answer("Who won the Alpine Hill Climb?", RACES).startswith("Ida Berg won the Alpine")


def test_in_a_follow_up_the_messages_own_terms_matter_most():
    message = "Who got a penalty?"
    assert answer(message, RACES, f"{message} Okafor Baltic Hill Climb") == (
        "Tom Vale got a penalty for cutting a corner. [1] However, he kept sixth place. [1]"
    )
    assert answer("Any injuries?", RACES, "Any injuries? Okafor Baltic Hill Climb") is None


@pytest.mark.parametrize(
    "question",
    [
        "What is the boiling point of mercury?",
        "What is Ada Okafor's salary?",
        "Who won the Desert Hill Climb?",
        "who won the desert hill climb",
        "Who won the Alpine Hill Climb yesterday?",
        "¿Quién ganó la carrera?",
        "谁赢了比赛？",
        "???",
    ],
)
def test_refusals(question):
    assert answer(question, RACES) is None


def test_a_stale_figure_is_not_quoted_beside_the_fresh_one():
    old = page("Bridge toll", "The bridge toll is 3 euros.", 700)
    new = page("Council news", "The bridge toll is 5 euros.", 20)
    assert answer("What is the current bridge toll?", [old, new]) == f"{new.passages[0]} [1]"
    assert answer("What is the current bridge toll?", [old]) == f"{old.passages[0]} [1]"


def test_an_undated_page_can_answer_about_now():
    official = page("Passport fees", "The passport renewal fee is $130.")
    news = page("Queues", "Passport queues grew.", 0)
    assert answer("current passport renewal fee", [news, official]).endswith("$130. [1]")


def test_a_question_for_a_figure_gets_the_sentence_that_has_one():
    tower = page("Pine Tower", "The Pine Tower is a landmark of the city. It rises 330 metres.")
    assert "330 metres" in answer("How tall is the Pine Tower?", [tower])


def test_a_heading_or_listed_question_leads_to_its_answer_and_is_not_quoted():
    text = f"{filler(3)}\n## Parking\nIt is free after six.\nAre dogs admitted?\nYes, on a lead."
    assert answer("Is there parking?", [page("Visit", text)]) == "It is free after six. [1]"
    assert answer("Are dogs admitted?", [page("Visit", text)]) == "Yes, on a lead. [1]"


@pytest.mark.parametrize("kind", ["web", "document"])
@pytest.mark.parametrize("question", ["Can I return shoes?", "What is the return policy?"])
def test_a_policy_is_quoted_whole(kind, question):
    quoted = answer(question, [page("Returns", POLICY, kind=kind)])
    assert quoted.replace(" [1]", "") == POLICY


def test_tables_and_code_keep_their_layout():
    table = "| Zone | Ferry fare |\n|---|---|\n| Inner | 3 |\n| Outer | 5 |"
    assert answer("outer zone ferry fare", [page("Ferries", table)]) == f"{table[:-1]}[1] |"
    code = "Print the first argument:\n```\nprint(argv[1]). Done\n```"
    assert answer("print first argument", [page("Scripts", code)]) == f"{code}\n\n[1]"


def test_a_documents_own_footnotes_do_not_become_citations():
    notes = page("Tower", "The tower opened in 1889.[2]", kind="document")
    assert answer("When did the tower open?", [notes]) == "The tower opened in 1889. [1]"


def test_a_comparison_quotes_both_sides():
    sources = [page(name, f"The {name} battery lasts all day.") for name in ("Aster", "Birch")]
    assert answer("Compare the Aster and Birch battery", sources) == (
        "The Aster battery lasts all day. [1]\n\nThe Birch battery lasts all day. [2]"
    )


def test_own_documents_come_before_the_web():
    web = page("Returns take time", "Returns take 14 days.", 0)
    own = page("Handbook", "Returns take 30 days.", kind="document")
    assert answer("How long do returns take?", [web, own]) == "Returns take 30 days. [1]"


def test_rows_are_quoted_by_match_or_else_in_order():
    kettle, lamp = (f"{row} [1]" for row in ORDERS.passages)
    assert answer("What about my lamp?", [ORDERS]) == lamp
    assert answer("Has a17 or A-17 left?", [ORDERS]) == kettle
    assert answer("Where is my parcel?", [ORDERS]) == f"{kettle}\n{lamp}"
    assert answer("Where is order B-40?", [ORDERS]) is None


def test_rows_left_out_are_marked():
    many = page("Orders", [f"item: {n}" for n in range(9)], kind="database")
    assert answer("Where is my order?", [many]).splitlines()[4:] == ["item: 4 [1]", "…"]


def test_chinese_is_answered_from_chinese():
    source = page("交通", "今天天气很好，公园里游客很多。东京地铁票价为180日元。")
    assert answer("东京地铁票价是多少？", [source]) == "东京地铁票价为180日元。 [1]"
