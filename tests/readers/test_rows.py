"""A row is a section, with each value beside its header."""

import csv
import io
import random
from datetime import datetime, time, timedelta

import pytest

from arklex_search import UsageError
from arklex_search.readers.displayed import displayed
from tests.readers.files import workbook


def cited(found):
    return [(section.url, section.title, *section.passages) for section in found.sections]


def test_a_row_is_cited_by_sheet_and_number(reading):
    rows = [["Plan", "Price"], ["Solo", 4], [], ["Team", 9], [], ["Extra", "Days"], ["Van", 2]]
    assert cited(reading("xlsx", workbook(rows))) == [
        ("a.xlsx#sheet=Fees&row=2", "a › Fees › row 2", "Plan: Solo; Price: 4"),
        ("a.xlsx#sheet=Fees&row=4", "a › Fees › row 4", "Plan: Team; Price: 9"),
        ("a.xlsx#sheet=Fees&row=7", "a › Fees › row 7", "Extra: Van; Days: 2"),
    ]


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("csv", 'Plan,Price\nSolo,"4,50"'),
        ("csv", "Plan;Price\r\nSolo;4,50\r\n;\r\n"),
        ("csv", "sep=|\nPlan|Price\nSolo|4,50"),
        ("csv", "Prices, 2026;\n;\nPlan;Price\nSolo;4,50"),
        ("csv", ',"Plan", "Price",\n,"Solo", "4,50",'),
        ("tsv", "Plan\tPrice\nSolo\t4,50".encode("utf-16")),
        ("json", '{"plans": [{"Plan": "Solo", "Price": "4,50", "Note": null}]}'),
        ("json", '[["Plan", "Price"], ["Solo", "4,50"]]'),
        ("jsonl", '\ufeff{"Plan": "Solo", "Price": "4,50"}\n\n'),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(reading, kind, text):
    assert reading(kind, text).sections[-1].passages == ["Plan: Solo; Price: 4,50"]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Van,Rate,\n,Day,Week\nS,40,200", "Van: S; Rate Day: 40; Rate Week: 200"),
        ("Van,Rate,Rate\nSize,Day,Week\nS,40,200", "Van Size: S; Rate Day: 40; Rate Week: 200"),
        ("Van,Rate\n,EUR\nS,40", "Van: S; Rate EUR: 40"),
        (",May,,June,\nVan,A,B,A,B\nS,1,2,3,4", "Van: S; May A: 1; May B: 2; June A: 3; June B: 4"),
        ("Van,Tag,Tag\nS,new,red\nM,old,big", "Van: M; Tag: old; Tag: big"),
        ("Van,Rate,\nS,free,new\nM,40,old", "Van: M; Rate: 40; old"),
        ("Van,Rate\nS,40\n\nM,ask\nL,60", "Van: L; Rate: 60"),
    ],
)
def test_a_header_may_take_two_rows_and_a_row_of_words_is_not_one(reading, text, row):
    assert reading("csv", text).sections[-1].passages == [row]


def test_every_value_stays_beside_its_header(reading):
    pick, names = random.Random(7), ["Plan", "Price", "Note"]
    values = ["a,b", "c;d", 'say "e"', "4,50", "007", "f\ng", "h|i", "é"]
    for _ in range(150):
        rows = [pick.choices(values, k=3) for _ in range(pick.randrange(1, 6))]
        csv.writer(text := io.StringIO(), delimiter=pick.choice(",;\t")).writerows([names, *rows])
        for row, section in zip(rows, reading("csv", text.getvalue()).sections, strict=True):
            fields = [f"{name}: {value}" for name, value in zip(names, row, strict=True)]
            assert section.passages[0] in ("; ".join(fields), "\n".join(fields)), text.getvalue()


@pytest.mark.parametrize(
    ("text", "last", "notice"),
    [
        ("Solo,4\nTeam,9", "Team; 9", "row 1 holds values"),
        ("Plan,Price\nSolo,4\nTeam,1,200", "Team,1,200", "more values than headers"),
    ],
)
def test_an_unclear_row_gets_no_header_and_a_notice(reading, text, last, notice):
    found = reading("csv", text)
    assert [last] in [section.passages for section in found.sections]
    assert notice in found.notices[0]


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [("csv", 'a,b\n"c,d\ne,f', "row 2 opens a quote"), ("jsonl", '{"a": 1}\n{"a": }', "line 2")],
)
def test_a_broken_line_is_named(reading, kind, text, cause):
    with pytest.raises(UsageError, match=cause):
        reading(kind, text)


def test_nested_json_keeps_its_keys_and_figures(reading):
    text = '{"shop": "Acme", "vans": [{"size": {"m": 2.50}, "rates": [{"days": 1, "fee": 40}]}]}'
    assert cited(reading("json", text)) == [
        ("a.json", "a", "shop: Acme"),
        ("a.json#vans&row=1", "a › vans › row 1", "size m: 2.50\nrates:\n- days: 1; fee: 40"),
    ]


def test_a_formula_that_was_never_worked_out_is_named(reading):
    assert "no saved result" in reading("xlsx", workbook([["Sum"], ["=1+1"]])).notices[0]


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (1200, "General", "1200"),
        (501, "00000", "00501"),
        (0.075, "0.0%", "7.5%"),
        (2.675, "0.00", "2.68"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
        (-5, "#,##0_);[Red](#,##0)", "(5)"),
        (-5, "0;[Red]0", "-5"),
        (0, '0;-0;"free"', "free"),
        (49, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$49.00"),
        (30, '0 "days"', "30 days"),
        (2_500_000, '0.0,,"M"', "2.5M"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (1.5, "# ?/?", "1 1/2"),
        (12345, "0.00E+00", "1.23E+04"),
        (7, ";;;", ""),
        (datetime(2026, 3, 4), "mm-dd-yy", "2026-03-04"),
        (datetime(2026, 3, 4), "mmm-yy", "March 2026"),
        (time(17, 30), "h:mm", "17:30"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
    ],
)
def test_a_value_is_read_as_displayed(value, code, shown):
    assert displayed(value, code) == shown


@pytest.mark.parametrize(
    ("kind", "data"), [("csv", "$49<sup>1</sup> a year"), ("json", '["$49<sup>1</sup> a year"]')]
)
def test_a_raised_digit_never_joins_a_number(text_of, kind, data):
    assert text_of(kind, data) == "$49¹ a year"
