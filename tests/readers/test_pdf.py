"""A PDF is read as its reader sees it."""

import io

import pypdf
import pytest
from pypdf.annotations import Link

from tests.pdfs import drawn, pdf, text_at
from tests.readers.files import (
    LINK,
    TABLE_AS_READ,
)


@pytest.mark.parametrize(
    "data",
    [
        lambda: drawn(
            "BT /F1 12 Tf 50 500 Td ($49) Tj /F1 8 Tf 5 Ts (1) Tj /F1 12 Tf 0 Ts ( a year) Tj ET"
        ),
        lambda: drawn("BT /F1 12 Tf 50 500 Td ($49) Tj 4 Ts (1) Tj 0 Ts ( a year) Tj ET"),
    ],
)
def test_a_raised_digit_never_joins_a_number(text_of, data):
    assert text_of("pdf", data) == "$49¹ a year"


def test_struck_text_is_not_current(text_of):
    data = drawn(text_at("Now 240 190 euros", y=500) + "77 504 m 97 504 l S 100 498 m 150 498 l S")
    assert text_of("pdf", data) == "Now 190 euros"


def test_what_nobody_can_see_is_not_read(text_of):
    data = drawn(text_at("Shown", y=500) + text_at("Secret", x=900, y=400))
    assert text_of("pdf", data) == "Shown"


def ruled_table():
    boxes = [("Van", 0, 0, 1, 2), ("Rate", 1, 0, 2, 1), ("Day", 1, 1, 1, 1), ("Week", 2, 1, 1, 1)]
    boxes += [("S", 0, 2, 1, 1), ("40", 1, 2, 1, 2), ("200", 2, 2, 1, 1), ("M", 0, 3, 1, 1)]
    return drawn(
        "".join(
            f"{50 + 80 * x} {500 - 20 * y} {80 * wide} {-20 * high} re S "
            + text_at(text, 55 + 80 * x, 486 - 20 * y)
            for text, x, y, wide, high in [*boxes, ("250", 2, 3, 1, 1)]
        )
    )


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("pdf", ruled_table()) == TABLE_AS_READ


def test_a_pdf_table_without_rules_keeps_its_gaps(text_of):
    cells = [("Van", 0, 0), ("Day", 1, 0), ("Deposit", 2, 0), ("Small\nvan", 0, 1), ("200", 2, 1)]
    cells += [("M", 0, 3), ("40", 1, 3), ("On\nrequest", 2, 3)]
    data = drawn("".join(text_at(text, 50 + 99 * x, 500 - 15 * y) for text, x, y in cells))
    assert text_of("pdf", data) == (
        "| Van | Day | Deposit |\n|---|---|---|\n| Small van |  | 200 |\n| M | 40 | On request |"
    )


@pytest.mark.parametrize("footer_first", [False, True])
@pytest.mark.parametrize("rest", ["only if unused.", "Customer Care agrees."])
def test_a_pdf_sentence_runs_over_headers_and_footers(reading, footer_first, rest):
    def page(number, text):
        margins = text_at("Acme terms", y=770) + text_at(f"Acme Ltd, page {number} of 2", y=40)
        return margins + text if footer_first else text + margins

    start = "We refund the full price of all goods within thirty days when"
    note = text_at("* Not sale goods.", y=100, size=8)
    data = drawn(page(1, text_at(start, y=130) + note), page(2, text_at(f"{rest} Ask us.", y=720)))
    assert [(s.url, *s.passages) for s in reading("pdf", data).sections] == [
        ("a.pdf#page=1", f"{start} {rest}\n\n* Not sale goods."),
        ("a.pdf#page=2", "Ask us."),
    ]


@pytest.mark.parametrize(
    ("wrapped", "whole"),
    [
        ("prescrip-\ntion", "prescription"),
        ("AB-\n1200", "AB-1200"),
        ("5-\n10 days", "5-10 days"),
        ("non-\nrefundable", "non-refundable"),
        ("follow-\nup or follow-up", "follow-up or follow-up"),
        ("signed\nAcme form", "signed Acme form"),
    ],
)
def test_a_wrapped_pdf_line_is_joined(text_of, wrapped, whole):
    start = "When you come to the counter, please bring your"
    assert text_of("pdf", pdf(f"{start} {wrapped}.")) == f"{start} {whole}."


def test_pdf_columns_are_read_one_after_the_other(text_of):
    left = ["Returns are taken back for", "thirty days after the sale."]
    right = ["Delivery takes two days in", "most parts of the country."]
    pairs = enumerate(zip(left, right, strict=True))
    data = drawn(
        "".join(text_at(a, 50, 500 - 14 * n) + text_at(b, 320, 500 - 14 * n) for n, (a, b) in pairs)
    )
    assert text_of("pdf", data) == f"{' '.join(left)}\n\n{' '.join(right)}"


def test_pdf_lines_that_only_resemble_each_other_stay(text_of):
    data = pdf(*(f"Plan {name}\nIt costs {n} euros.\nNo refunds." for n, name in enumerate("AB")))
    assert text_of("pdf", data).count("euros") == text_of("pdf", data).count("No refunds") == 2


def test_pdf_pages_without_text_are_named(reading):
    found = reading("pdf", pdf("Text.", *[""] * 9))
    assert len(found.sections) == 1
    assert found.notices == ["no text on pages 2-10; a scanned page needs OCR first"]


def linked_pdf(label="form", address=LINK):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(drawn(text_at(label, y=500))))
    writer.add_annotation(0, Link(rect=(48, 495, 90, 512), url=address))
    writer.write(data := io.BytesIO())
    return data.getvalue()


def test_a_link_keeps_its_address(text_of):
    assert text_of("pdf", linked_pdf()) == f"[form]({LINK})"


def test_an_encrypted_pdf_that_needs_no_password(text_of):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Open.")))
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write(data := io.BytesIO())
    assert text_of("pdf", data.getvalue()) == "Open."


def test_brackets_do_not_break_a_link(text_of):
    assert text_of("pdf", linked_pdf("[2]", f"{LINK} b)")) == f"[(2)]({LINK}%20b%29)"
