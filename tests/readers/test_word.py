"""A Word file is read as its reader sees it."""

import re

import pytest

from tests.readers.files import LINK, TABLE_AS_READ, edited, paragraph, run, strict, word

UP = '<w:vertAlign w:val="superscript"/>'
HEADING = (
    '<w:style w:styleId="berschrift1" w:type="paragraph"><w:name w:val="heading 1"/></w:style>'
)


def style(name, looks):
    return f'<w:style w:styleId="{name}" w:type="character"><w:rPr>{looks}</w:rPr></w:style>'


@pytest.mark.parametrize(
    "data",
    [
        lambda: word(paragraph("$49", run("1", UP), " a year")),
        lambda: word(paragraph("$49", run("1", '<w:position w:val="6"/>'), " a year")),
        lambda: word(
            paragraph("$49", run("1", '<w:rStyle w:val="n"/>'), " a year"), styles=style("n", UP)
        ),
    ],
)
def test_a_raised_digit_never_joins_a_number(text_of, data):
    assert text_of("docx", data) == "$49¹ a year"


def test_a_raised_digit_stays_raised_in_a_heading(reading):
    data = word(
        paragraph("10", run("6", UP), " calls", looks='<w:pStyle w:val="berschrift1"/>'),
        paragraph("Text"),
        styles=HEADING,
    )
    assert [section.title for section in reading("docx", data).sections] == ["10⁶ calls"]


@pytest.mark.parametrize(
    "data",
    [
        lambda: word(paragraph("Now ", run("240", "<w:strike/>"), "190 euros")),
        lambda: word(
            paragraph(
                "Now ",
                run("240", '<w:rStyle w:val="x"/>'),
                run("190 euros", '<w:strike w:val="0"/>'),
            ),
            styles=style("x", "<w:dstrike/>"),
        ),
    ],
)
def test_struck_text_is_not_current(text_of, data):
    assert text_of("docx", data) == "Now 190 euros"


def test_what_nobody_can_see_is_not_read(text_of):
    data = word(paragraph(run("Secret", "<w:vanish/>"), "Shown"))
    assert text_of("docx", data) == "Shown"


def cell(text, looks=""):
    return f"<w:tc><w:tcPr>{looks}</w:tcPr>{paragraph(text)}</w:tc>"


def control(xml):
    return f"<w:sdt><w:sdtContent>{xml}</w:sdtContent></w:sdt>"


def word_table():
    down, on = '<w:vMerge w:val="restart"/>', cell("", "<w:vMerge/>")
    rows = [
        cell("Van", down) + cell("Rate", '<w:gridSpan w:val="2"/>'),
        on + cell("Day") + cell("Week"),
        cell("S") + control(cell("40", down)) + cell("200"),
        cell("M") + on + cell("250"),
    ]
    first, *others = (f"<w:tr>{row}</w:tr>" for row in rows)
    return word(f"<w:tbl>{first}{''.join(map(control, others))}</w:tbl>")


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("docx", word_table()) == TABLE_AS_READ


def test_automatic_numbers_are_kept(reading):
    levels = "".join(
        f'<w:lvl w:ilvl="{n}"><w:start w:val="1"/><w:numFmt w:val="{kind}"/>'
        f'<w:lvlText w:val="{form}"/></w:lvl>'
        for n, (kind, form) in enumerate(
            [("decimal", "%1"), ("decimal", "%1.%2"), ("lowerRoman", "(%3)")]
        )
    )
    numbering = (
        f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    )
    styles = "".join(
        f'<w:style w:styleId="s{n}" w:type="paragraph"><w:name w:val="{name}"/><w:pPr><w:numPr>'
        f'<w:ilvl w:val="{n}"/><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        for n, name in enumerate(["heading 1", "heading 2", "Clause"])
    )
    body = (
        paragraph(t, looks=f'<w:pStyle w:val="s{n}"/>')
        for n, t in zip("0101122", "ABCDEFG", strict=True)
    )
    last = reading("docx", word(*body, styles=styles, numbering=numbering)).sections[-1]
    assert (last.title, last.passages) == ("2 C › 2.2 E", ["- (i) F\n- (ii) G"])


def test_word_equations_and_footnotes_stay_with_their_text(reading):
    def add_note(parts):
        space = re.search(rb'xmlns:w="[^"]+"', parts["word/document.xml"])[0].decode()
        note = f'<w:footnote w:id="7">{paragraph("Before tax.")}</w:footnote>'
        parts["word/footnotes.xml"] = f"<w:footnotes {space}>{note}</w:footnotes>".encode()

    part = "<m:{0}><m:r><m:t>{1}</m:t></m:r></m:{0}>".format
    equation = f"<m:oMath><m:f>{part('num', 1)}{part('den', 12)}</m:f></m:oMath>"
    fee = paragraph("Pay ", equation, " of $49", '<w:r><w:footnoteReference w:id="7"/></w:r>')
    data = word(fee, paragraph("Next", looks='<w:pStyle w:val="berschrift1"/>'), styles=HEADING)
    first, _ = reading("docx", edited(data, add_note)).sections
    assert first.passages == ["Pay (1)/(12) of $49¹\n\n¹ Before tax."]


def linked_word():
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    code = f'<w:r><w:instrText>HYPERLINK "{LINK}"</w:instrText></w:r>'
    return word(paragraph(mark("begin"), code, mark("separate"), "form", mark("end")))


def test_a_link_keeps_its_address(text_of):
    assert text_of("docx", linked_word()) == f"[form]({LINK})"


def test_rarer_ways_to_save_a_file(text_of):
    assert text_of("docx", strict(word(paragraph("Łódź")))) == "Łódź"
