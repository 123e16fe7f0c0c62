"""What a reader of the document sees is what is read, in every kind of file."""

import io
import re

import pypdf
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font
from pypdf.annotations import Link

from arklex_search import UsageError
from tests.pdfs import drawn, pdf, text_at
from tests.readers.files import deck, edited, paragraph, run, word, workbook

UP = '<w:vertAlign w:val="superscript"/>'
HEADING = (
    '<w:style w:styleId="berschrift1" w:type="paragraph"><w:name w:val="heading 1"/></w:style>'
)


def each(*cases):
    return pytest.mark.parametrize(("kind", "data"), cases, ids=[kind for kind, _ in cases])


def style(name, looks):
    return f'<w:style w:styleId="{name}" w:type="character"><w:rPr>{looks}</w:rPr></w:style>'


def rich(before, marked, after, **font):
    return [[CellRichText(before, TextBlock(InlineFont(**font), marked), after)]]


@each(
    ("html", "$49<sup>1</sup> a year"),
    ("html", "$49<sup><a href='#n'>[1]</a></sup> a year"),
    ("html", "$49<span style='vertical-align: super'>1</span> a year"),
    ("md", "$49<sup>1</sup> a year"),
    ("mdx", "$49[^1] a year"),
    ("rst", r"$49\ :sup:`1` a year"),
    ("csv", "$49<sup>1</sup> a year"),
    ("json", '["$49<sup>1</sup> a year"]'),
    ("docx", lambda: word(paragraph("$49", run("1", UP), " a year"))),
    ("docx", lambda: word(paragraph("$49", run("1", '<w:position w:val="6"/>'), " a year"))),
    (
        "docx",
        lambda: word(
            paragraph("$49", run("1", '<w:rStyle w:val="n"/>'), " a year"), styles=style("n", UP)
        ),
    ),
    ("xlsx", lambda: workbook(rich("$49", "1", " a year", vertAlign="superscript"))),
    ("pptx", lambda: deck(("$49", {}), ("1", {"baseline": "30000"}), (" a year", {}))),
    (
        "pdf",
        lambda: drawn(
            "BT /F1 12 Tf 50 500 Td ($49) Tj /F1 8 Tf 5 Ts (1) Tj /F1 12 Tf 0 Ts ( a year) Tj ET"
        ),
    ),
    ("pdf", lambda: drawn("BT /F1 12 Tf 50 500 Td ($49) Tj 4 Ts (1) Tj 0 Ts ( a year) Tj ET")),
)
def test_a_raised_digit_never_joins_a_number(text_of, kind, data):
    assert text_of(kind, data) == "$49¹ a year"


@each(
    ("html", "<h1>10<sup>6</sup> calls</h1>Text"),
    ("md", "# 10<sup>6</sup> calls\nText"),
    (
        "docx",
        lambda: word(
            paragraph("10", run("6", UP), " calls", looks='<w:pStyle w:val="berschrift1"/>'),
            paragraph("Text"),
            styles=HEADING,
        ),
    ),
)
def test_a_raised_digit_stays_raised_in_a_heading(reading, kind, data):
    assert [section.title for section in reading(kind, data).sections] == ["10⁶ calls"]


@each(
    ("html", "Now <del>240</del> 190 euros"),
    ("html", "Now <span style='text-decoration: line-through'>240</span>190 euros"),
    ("html", "<style>.was{text-decoration:line-through}</style>Now <b class=was>240</b> 190 euros"),
    ("md", "Now ~~240~~ 190 euros"),
    ("md", "<s>\n\n240\n\n</s>\n\nNow 190 euros"),
    ("rst", "Now :strike:`240` 190 euros"),
    ("docx", lambda: word(paragraph("Now ", run("240", "<w:strike/>"), "190 euros"))),
    (
        "docx",
        lambda: word(
            paragraph(
                "Now ",
                run("240", '<w:rStyle w:val="x"/>'),
                run("190 euros", '<w:strike w:val="0"/>'),
            ),
            styles=style("x", "<w:dstrike/>"),
        ),
    ),
    ("xlsx", lambda: workbook(rich("Now ", "240", "190 euros", strike=True))),
    (
        "xlsx",
        lambda: workbook(
            [[240, "Now 190 euros"]], lambda s: setattr(s["A1"], "font", Font(strike=True))
        ),
    ),
    ("pptx", lambda: deck(("Now ", {}), ("240", {"strike": "sngStrike"}), ("190 euros", {}))),
    (
        "pdf",
        lambda: drawn(
            text_at("Now 240 190 euros", y=500) + "77 504 m 97 504 l S 100 498 m 150 498 l S"
        ),
    ),
)
def test_struck_text_is_not_current(text_of, kind, data):
    assert text_of(kind, data) == "Now 190 euros"


def hide_cells(sheet):
    sheet.row_dimensions[2].hidden = True
    sheet.column_dimensions.group("B", "C", hidden=True)
    (other := sheet.parent.create_sheet("Staff")).append(["Secret"])
    other.sheet_state = "hidden"


def hide_slides(slide):
    slide.notes_slide.notes_text_frame.text = "Secret"
    slide.shapes.add_textbox(-500, 0, 99, 99).text = "Secret"
    other = slide.part.package.presentation_part.presentation.slides.add_slide(slide.slide_layout)
    other.shapes.add_textbox(0, 0, 99, 99).text = "Secret"
    other.element.set("show", "0")


@each(
    ("html", "<!-- Secret --><div hidden><p>Secret</div><p style='display: none'>Secret<p>Shown"),
    ("html", "<style>#a, .b { display: none }</style><p id=a>Secret<p class='b c'>Secret</p>Shown"),
    ("html", "<button aria-controls=a></button><div id=a hidden>Shown</div>"),
    ("html", "<style>.a{display:none} .open .a{display:block}</style><p class=a>Shown"),
    ("md", "<!-- Secret\n\n```\nSecret\n```\n-->\nShown <!-- Secret -->\n\n[//]: # (Secret)"),
    ("md", "{% comment %}\nSecret\n{% endcomment %}\n<div hidden>\n\nSecret\n\n</div>\n\nShown"),
    ("md", "---\n# Secret\nowner: Secret\n---\nShown"),
    ("md", "\n--- \nowner: [Secret: &\n...\nShown"),
    ("md", "+++\nowner = 'Secret'\n+++\nShown"),
    ("mdx", "{/* Secret\n\nSecret */}\n<p style={{display: 'none'}}>Secret</p>\n\nShown"),
    ("rst", ".. Secret\n   Secret\n\n.. todo:: Secret\n\nShown"),
    ("docx", lambda: word(paragraph(run("Secret", "<w:vanish/>"), "Shown"))),
    ("xlsx", lambda: workbook([["Shown", "Secret", "Secret"], ["Secret"]], hide_cells)),
    ("pptx", lambda: deck(("Shown", {}), edit=hide_slides)),
    ("pdf", lambda: drawn(text_at("Shown", y=500) + text_at("Secret", x=900, y=400))),
)
def test_what_nobody_can_see_is_not_read(text_of, kind, data):
    assert text_of(kind, data) == "Shown"


def test_a_draft_is_not_read(text_of):
    with pytest.raises(UsageError, match="draft"):
        text_of("md", "---\ndraft: true\n---\nSecret")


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


ROWS = [["Van", "Rate", ""], ["", "Day", "Week"], ["S", "40", "200"], ["M", "", "250"]]
MERGED = [(0, 0, 1, 0), (0, 1, 0, 2), (2, 1, 3, 1)]
TABLE = (
    "<table><tr><th rowspan=2><h3>Van</h3><th colspan=2>Rate<tr><th>Day<th>Week"
    "<tr><td>S<td rowspan=2>40<td>200<tr hidden><td>X<td>9<tr><td>M<td>250</table>"
).replace("rowspan=2>40", "rowspan=3>40")
GRID = """
+-----+------------+
| Van | Rate       |
|     +-----+------+
|     | Day | Week |
+=====+=====+======+
| S   | 40  | 200  |
+-----+     +------+
| M   |     | 250  |
+-----+-----+------+
"""


def slide_table(slide):
    table = slide.shapes.add_table(4, 3, 0, 0, 999, 999).table
    for place, text in zip(table.iter_cells(), sum(ROWS, []), strict=True):  # noqa: RUF017
        place.text = text
    for top, left, bottom, right in MERGED:
        table.cell(top, left).merge(table.cell(bottom, right))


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


@each(
    ("html", TABLE),
    ("md", TABLE),
    ("rst", GRID),
    ("docx", word_table),
    ("pptx", lambda: deck(edit=slide_table)),
    ("pdf", ruled_table),
)
def test_each_value_is_under_its_own_header(text_of, kind, data):
    assert text_of(kind, data) == (
        "| Van | Rate Day | Rate Week |\n|---|---|---|\n| S | 40 | 200 |\n| M | 40 | 250 |"
    )


def test_a_wide_heading_is_subdivided_in_a_table_that_marks_no_header(text_of):
    rows = "<tr><td>Van<td colspan=2>Rate<tr><td>size<td>Day<td>Week<tr><td>S<td>40<td>200"
    assert text_of("html", f"<table>{rows}").startswith("| Van size | Rate Day | Rate Week |")


def test_a_merged_cell_of_a_sheet_is_in_every_row_that_it_spans(text_of):
    data = workbook(ROWS, lambda s: [s.merge_cells(each) for each in ("A1:A2", "B1:C1", "B3:B4")])
    assert text_of("xlsx", data) == (
        "Van: S; Rate Day: 40; Rate Week: 200\n\nVan: M; Rate Day: 40; Rate Week: 250"
    )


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


def number_slide(slide):
    frame = slide.shapes[0].text_frame
    frame.text = "Pack\nPost"
    for line in frame.paragraphs:
        looks = line._p.get_or_add_pPr()
        tag = looks.tag.replace("pPr", "buAutoNum")
        looks.append(looks.makeelement(tag, {"type": "arabicPeriod", "startAt": "3"}))


@each(
    ("html", "<ol start=3><li>Pack<li>Post</ol>"),
    ("md", "3. Pack\n3. Post"),
    ("rst", "3. Pack\n#. Post"),
    ("pptx", lambda: deck(edit=number_slide)),
)
def test_a_list_keeps_its_numbers(text_of, kind, data):
    assert text_of(kind, data) == "3. Pack\n4. Post"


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


LINK = "https://example.org/form"


def linked_pdf():
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(drawn(text_at("form", y=500))))
    writer.add_annotation(0, Link(rect=(48, 495, 90, 512), url=LINK))
    writer.write(data := io.BytesIO())
    return data.getvalue()


def link_slide(slide):
    slide.shapes[0].text_frame.paragraphs[0].runs[0].hyperlink.address = LINK


def linked_word():
    mark = '<w:r><w:fldChar w:fldCharType="{}"/></w:r>'.format
    code = f'<w:r><w:instrText>HYPERLINK "{LINK}"</w:instrText></w:r>'
    return word(paragraph(mark("begin"), code, mark("separate"), "form", mark("end")))


@each(
    ("html", "<base href='https://example.org/'><a href=form><b>form</b></a><img alt=x src=y>"),
    ("md", f'[form]({LINK}){{:target="\\_blank"}} ![x](y.png)'),
    ("md", f"[{{% icon pen %}} **form**][1]\n\n[1]: {{{{site.baseurl}}}}{LINK}"),
    ("mdx", f"<a href={{useBaseUrl('{LINK}')}}>form</a>"),
    ("mdx", f'<Link to="{LINK}">form</Link>'),
    ("rst", f"`form <{LINK}>`_"),
    ("docx", linked_word),
    ("xlsx", lambda: workbook([["form"]], lambda sheet: setattr(sheet["A1"], "hyperlink", LINK))),
    ("pptx", lambda: deck(("form", {}), edit=link_slide)),
    ("pdf", linked_pdf),
)
def test_a_link_keeps_its_address(text_of, kind, data):
    assert text_of(kind, data) == f"[form]({LINK})"


def strict(data):
    def rename(parts):
        usual = rb"http://schemas.openxmlformats.org/(\w+ml|officeDocument)/2006/"
        parts |= {n: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", p) for n, p in parts.items()}

    return edited(data, rename)


@each(
    ("docx", lambda: strict(word(paragraph("Łódź")))),
    ("xlsx", lambda: strict(workbook([["Łódź"]]))),
    ("pptx", lambda: strict(deck(("Łódź", {})))),
    ("html", '<meta charset="iso-8859-2">Łódź'.encode("iso-8859-2")),
    ("html", '<meta charset="iso-8859-2">Łódź'.encode("utf-16")),
)
def test_rarer_ways_to_save_a_file(text_of, kind, data):
    assert text_of(kind, data) == "Łódź"


def test_an_encrypted_pdf_that_needs_no_password(text_of):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf("Open.")))
    writer.encrypt("", "owner", algorithm="AES-256")
    writer.write(data := io.BytesIO())
    assert text_of("pdf", data.getvalue()) == "Open."


@pytest.mark.parametrize(
    ("kind", "written", "text"),
    [
        ("md", "{% callout info %}\nKeep *it*.\n{% image a.png A %}\n{% endcallout %}", "Keep it."),
        ("md", "<div>\n{% capture a %}\n- One\n{% endcapture %}\n{{ a | markdownify }}", "- One"),
        ("md", ":::tip[Save]\nPay yearly.\n:::", "Tip: Save\n\nPay yearly."),
        ("md", '!!! note "Save"\n\n    Pay yearly.', "Note: Save\n\nPay yearly."),
        ("md", "> [!NOTE]\n> Pay yearly.", "Note\n\nPay yearly."),
        ("md", '{{< note >}}Pay [now]({{< ref "pay" >}}).{{< /note >}}', "Pay [now](pay)."),
        ("md", "---\nfee: 9.50\n---\nPay {{ page.fee }} or {{ site.fee }}.", "Pay 9.50 or …."),
        ("md", "{% if eu %}14{% else %}30{% endif %} days", "14 / 30 days"),
        (
            "md",
            "Type `{{ a }} <b>`, {name} or max\\_size.",
            "Type `{{ a }} <b>`, {name} or max_size.",
        ),
        (
            "md",
            "- A\n  ```html\n  <!-- {% a %} -->\n  ```",
            "- A\n  ```\n  <!-- {% a %} -->\n  ```",
        ),
        ("md", "Code:\n\n    <div> # a", "Code:\n\n```\n<div> # a\n```"),
        (
            "md",
            "import {A,\n  B} from './a';\n\nimport duty is due from 'Day 1'.",
            "import duty is due from 'Day 1'.",
        ),
        ("mdx", "export const a = {\n  b: 1,\n\n};\n\n<Box\n  on={() => a > 1}\n/>\nText", "Text"),
        (
            "mdx",
            '<Tabs>\n  <Tab label="iOS">\n\n    Tap **Go**.\n  </Tab>\n</Tabs>',
            "iOS\n\nTap Go.",
        ),
        ("rst", ".. tab:: iOS\n   :sync: a\n\n   See :ref:`fees <a>`.", "iOS\n\nSee fees."),
        ("rst", ".. code-block:: sh\n   :caption: A\n\n   ls *", "```\nls *\n```"),
    ],
)
def test_a_generators_markup_leaves_text_and_links(text_of, kind, written, text):
    assert text_of(kind, written) == text


def test_no_other_file_is_read(reading, tmp_path):
    (other := tmp_path / "other.svg").write_text("Secret")
    directives = [
        f"include:: {other}",
        f"raw:: html\n   :file: {other}",
        f"csv-table::\n   :file: {other}",
    ]
    directives += [f"image:: {other}\n   :loading: embed", f"INCLUDE:: {other}"]
    found = reading("rst", "Shown\n\n" + "\n\n".join(f".. {each}" for each in directives))
    assert [section.passages for section in found.sections] == [["Shown"]]
    assert found.notices == ["these directives are not read: csv-table, include, raw"]

    def add_entity(parts):
        entity = f'?><!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]>'.encode()
        for name in [name for name, part in parts.items() if b"Shown" in part]:
            part = (
                parts[name]
                if parts[name].startswith(b"<?")
                else b'<?xml version="1.0"?>' + parts[name]
            )
            parts[name] = part.replace(b"?>", entity, 1).replace(b"Shown", b"Shown&e;")

    files = {
        "docx": word(paragraph("Shown")),
        "pptx": deck(("Shown", {})),
        "xlsx": workbook([["Shown"]]),
    }
    for kind, data in files.items():
        try:
            result = reading(kind, edited(data, add_entity))
        except UsageError as error:
            result = error
        assert "Secret" not in str(result)
