"""Excel workbooks: the cells that are shown, with their values as displayed."""

import re
import warnings
from typing import Any

import openpyxl

from arklex_search.readers.displayed import displayed
from arklex_search.readers.document import (
    Block,
    Document,
    Input,
    markdown_link,
    raised,
    unread_images,
)
from arklex_search.readers.rows import plain, sheet_blocks
from arklex_search.readers.tables import EMPTY, Cell

_SCHEMES = ("http:", "https:", "mailto:")
_UNCOMPUTED = re.compile(
    rb'<c (?![^<>]*t="str")[^<>]*><f\b[^<>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>'
)


def read(file: Input) -> Document:
    notices: list[str] = []

    def survey(parts: dict[str, bytes]) -> None:
        if count := sum(len(_UNCOMPUTED.findall(data)) for data in parts.values()):
            notices.append(f"formulas with no saved result: {count}; open the file and save it")
        pictures = [name for name in parts if re.search(r"/media/.|/charts/chart", name)]
        notices.extend(unread_images(len(pictures)))

    with warnings.catch_warnings(action="ignore"):  # about what would be lost on saving
        package = file.unpacked(survey)
        book = openpyxl.load_workbook(package, data_only=True, rich_text=True, keep_links=False)
    blocks = []
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            place = f"sheet={sheet.title}"
            blocks.append(Block(sheet.title, 2, place))
            blocks += sheet_blocks(_grid(sheet, file), f"{place}&", notices)
        else:
            notices.append(f"hidden: sheet {sheet.title}")
    return Document(blocks, notices=notices)


def _grid(sheet: Any, file: Input) -> dict[int, list[Cell]]:
    # Only the cells that are stored: `iter_rows` would make one for every place up to the last.
    stored = sheet._cells.items()
    cells = {at: Cell(text, bool(c.font.b)) for at, c in stored if (text := _text(c, file))}
    for merged in sheet.merged_cells.ranges:
        if cell := cells.get((merged.min_row, merged.min_col)):
            cells |= dict.fromkeys(merged.cells, cell)
    hidden_rows = {n for n, row in sheet.row_dimensions.items() if row.hidden or row.ht == 0}
    hidden = (each for each in sheet.column_dimensions.values() if each.hidden or each.width == 0)
    hidden_columns = {n for each in hidden for n in range(each.min, each.max + 1)}
    used = {column for _, column in cells}
    columns = sorted((used | {n + 1 for n in used}) - hidden_columns)
    numbers = sorted({row + below for row, _ in cells for below in (0, 1)} - hidden_rows)
    return {n: [cells.get((n, column), EMPTY) for column in columns] for n in numbers}


def _text(cell: Any, file: Input) -> str:
    if cell.value is None:
        return ""
    text = ""
    for run in cell.value if isinstance(cell.value, list) else [cell.value]:
        font = getattr(run, "font", None) or cell.font
        part = "" if font.strike else displayed(getattr(run, "text", run), cell.number_format)
        text += raised(part) if font.vertAlign == "superscript" else part
    text = plain(text.replace("_x000D_", ""), file.link)
    address = (cell.hyperlink and cell.hyperlink.target) or ""
    is_label = text not in ("", address, address[7:])
    return markdown_link(text, address) if is_label and address.startswith(_SCHEMES) else text
