"""A workbook is read as its reader sees it."""

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from tests.readers.files import LINK, ROWS, strict, workbook


def rich(before, marked, after, **font):
    return [[CellRichText(before, TextBlock(InlineFont(**font), marked), after)]]


def test_a_raised_digit_never_joins_a_number(text_of):
    data = workbook(rich("$49", "1", " a year", vertAlign="superscript"))
    assert text_of("xlsx", data) == "$49¹ a year"


@pytest.mark.parametrize(
    "data",
    [
        lambda: workbook(rich("Now ", "240", "190 euros", strike=True)),
        lambda: workbook(
            [[240, "Now 190 euros"]], lambda s: setattr(s["A1"], "font", Font(strike=True))
        ),
    ],
)
def test_struck_text_is_not_current(text_of, data):
    assert text_of("xlsx", data) == "Now 190 euros"


def hide_cells(sheet):
    sheet.row_dimensions[2].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    (other := sheet.parent.create_sheet("Staff")).append(["Secret"])
    other.sheet_state = "hidden"


def test_what_nobody_can_see_is_not_read(text_of):
    data = workbook([["Shown", "Secret", "Secret"], ["Secret"]], hide_cells)
    assert text_of("xlsx", data) == "Shown"


def test_a_merged_cell_of_a_sheet_is_in_every_row_that_it_spans(text_of):
    data = workbook(ROWS, lambda s: [s.merge_cells(each) for each in ("A1:A2", "B1:C1", "B3:B4")])
    assert text_of("xlsx", data) == (
        "Van: S; Rate Day: 40; Rate Week: 200\n\nVan: M; Rate Day: 40; Rate Week: 250"
    )


def test_a_link_keeps_its_address(text_of):
    data = workbook([["form"]], lambda sheet: setattr(sheet["A1"], "hyperlink", LINK))
    assert text_of("xlsx", data) == f"[form]({LINK})"


def test_rarer_ways_to_save_a_file(text_of):
    assert text_of("xlsx", strict(workbook([["Łódź"]]))) == "Łódź"


def test_brackets_do_not_break_a_link(text_of):
    data = workbook([["form [2]"]], lambda sheet: setattr(sheet["A1"], "hyperlink", f"{LINK})"))
    assert text_of("xlsx", data) == f"[form (2)]({LINK}%29)"
