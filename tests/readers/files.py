"""Small files of each kind, and what is read from them."""

import io
import zipfile

import docx
import openpyxl
import pptx
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls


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
