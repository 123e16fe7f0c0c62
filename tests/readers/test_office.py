"""What holds for every kind of Office file."""

import pytest

from arklex_search import UsageError
from tests.readers.files import deck, edited, paragraph, word, workbook

FILES = {
    "docx": lambda: word(paragraph("Shown")),
    "pptx": lambda: deck(("Shown", {})),
    "xlsx": lambda: workbook([["Shown"]]),
}


@pytest.mark.parametrize("kind", FILES)
def test_no_other_file_is_read(reading, tmp_path, kind):
    (other := tmp_path / "other.svg").write_text("Secret")
    entity = f'?><!DOCTYPE a [<!ENTITY e SYSTEM "{other.as_uri()}">]>'.encode()

    def add_entity(parts):
        for name, part in [(name, part) for name, part in parts.items() if b"Shown" in part]:
            declared = part if part.startswith(b"<?") else b'<?xml version="1.0"?>' + part
            parts[name] = declared.replace(b"?>", entity, 1).replace(b"Shown", b"Shown&e;")

    try:
        result = reading(kind, edited(FILES[kind](), add_entity))
    except UsageError as error:
        result = error
    assert "Secret" not in str(result)
