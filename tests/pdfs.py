"""Small real PDF files."""

import io

import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject


def pdf(*pages):
    """A PDF with one page for each text. An empty text stands for a scanned page."""
    return drawn(*map(text_at, pages))


def text_at(text, x=50, y=750, size=12):
    shown = " T* ".join(f"({line}) Tj" for line in text.splitlines())
    return f"BT /F1 {size} Tf {size + 2} TL {x} {y} Td {shown} ET "


def drawn(*pages):
    """A PDF with one page for each run of drawing commands."""
    writer = pypdf.PdfWriter()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    for commands in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        content.set_data(commands.encode())
        page.replace_contents(content)
        page[NameObject("/Resources")] = _object({"/Font": {"/F1": font}})
    writer.write(data := io.BytesIO())
    return data.getvalue()


def _object(value):
    if isinstance(value, str):
        return NameObject(value)
    return DictionaryObject({NameObject(key): _object(item) for key, item in value.items()})
