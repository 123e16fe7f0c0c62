"""Small files of each kind, and what is read from them."""

import io
import re
import zipfile

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

LINK = "https://example.org/form"
ROWS = [["Van", "Rate", ""], ["", "Day", "Week"], ["S", "40", "200"], ["M", "", "250"]]
MERGED = [(0, 0, 1, 0), (0, 1, 0, 2), (2, 1, 3, 1)]
TABLE = (
    "<table><tr><th rowspan=2><h3>Van</h3><th colspan=2>Rate<tr><th>Day<th>Week"
    "<tr><td>S<td rowspan=2>40<td>200<tr hidden><td>X<td>9<tr><td>M<td>250</table>"
).replace("rowspan=2>40", "rowspan=3>40")
TABLE_AS_READ = "| Van | Rate Day | Rate Week |\n|---|---|---|\n| S | 40 | 200 |\n| M | 40 | 250 |"


def saved(document):
    document.save(data := io.BytesIO())
    return data.getvalue()


def edited(data, edit):
    """An Office file after `edit(parts)`."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    edit(parts)
    with zipfile.ZipFile(result := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)
    return result.getvalue()


def run(text, looks=""):
    return f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, looks=""):
    return f"<w:p><w:pPr>{looks}</w:pPr>{''.join(r if '<' in r else run(r) for r in runs)}</w:p>"


def word(*body, styles="", numbering=""):
    document = docx.Document()
    for parent, xml in [
        (document.element.body, "".join(body)),
        (document.styles.element, styles),
        (document.part.numbering_part.element, numbering),
    ]:
        parent[:] = parse_xml(f"<w:all {nsdecls('w', 'm', 'r')}>{xml}</w:all>")[:]
    return saved(document)


def workbook(rows, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.active.title = "Fees"
    for row in rows:
        book.active.append(row)
    edit(book.active)
    return saved(book)


def deck(*runs, edit=lambda slide: None):
    """One slide. A run is its text and its attributes."""
    show = pptx.Presentation()
    slide = show.slides.add_slide(show.slide_layouts[6])
    line = slide.shapes.add_textbox(0, 0, 99, 99).text_frame.paragraphs[0]
    for text, looks in runs:
        (added := line.add_run()).text = text
        added.font._element.attrib.update(looks)
    edit(slide)
    return saved(show)


def strict(data):
    def rename(parts):
        usual = rb"http://schemas.openxmlformats.org/(\w+ml|officeDocument)/2006/"
        parts |= {n: re.sub(usual, rb"http://purl.oclc.org/ooxml/\1/", p) for n, p in parts.items()}

    return edited(data, rename)
