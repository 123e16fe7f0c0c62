"""Reading files: the share of expected words that is kept, and time and memory by size."""

import argparse
import csv
import json
import re
import resource
import tempfile
import time
import unicodedata
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from arklex_search import UsageError
from arklex_search.documents.formats import read_file

TEXT = "Tickets can be returned for a full refund within thirty days of the day of purchase. "


def words(text):
    text = re.sub(r"<!--.*?-->|\]\([^\s]*\)|&\w+;|\\[a-zA-Z]+", " ", text)  # markup, not words
    return Counter(re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", text).lower()))


def kept(folder):
    """`folder` holds `files/NAME` and `expected/NAME.md`."""
    found_in_all = wanted_in_all = 0
    for path in sorted((folder / "files").iterdir()):
        try:
            sections, notices = read_file(path, path.name, 10**8)
        except UsageError as error:
            sections, notices = [], [str(error)]
        titles = dict.fromkeys(part for s in sections for part in s.title.split(" › "))
        found = words("\n".join([*titles, *(s.passages[0] for s in sections)]))
        expected = folder / "expected" / f"{path.name}.md"
        wanted = words(expected.read_text()) if expected.exists() else Counter()
        share = f"{(found & wanted).total() / wanted.total():.3f}" if wanted else "-"
        print(f"{path.name:36} {wanted.total():5} {share:>6}  {'; '.join(notices)}")
        found_in_all += (found & wanted).total()
        wanted_in_all += wanted.total()
    print(f"{'all':36} {wanted_in_all:5} {found_in_all / wanted_in_all:6.3f}")


def write(path, pages):
    """About 400 words, or 50 rows, for each page."""
    import docx
    import openpyxl
    import pptx

    from tests.pdfs import pdf

    kind, body = path.suffix[1:], [TEXT * 5] * 5
    rows = [["Part", "Name", "Price", "Note"]]
    rows += [[f"AB-{n}", f"Part {n}", n / 4, "Ships in two days"] for n in range(pages * 50)]
    forms = {
        "md": ("## Part {}\n\n", "{}[More](a.md)\n\n"),
        "txt": ("Part {}\n\n", "{}\n\n"),
        "html": ("<h2>Part {}</h2>", "<p>{}<a href=a>More</a></p>"),
        "rst": ("Part {}\n============\n\n", "{}\n\n"),
    }
    if kind in forms:
        heading, paragraph = forms[kind]
        text = "".join(map(paragraph.format, body))
        path.write_text("".join(heading.format(n) + text for n in range(pages)))
    elif kind == "csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    elif kind == "json":
        path.write_text(json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]]))
    elif kind == "pdf":
        path.write_bytes(pdf(*[f"{TEXT}\n" * 25] * pages))
    elif kind == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif kind == "docx":
        document = docx.Document()
        for n in range(pages):
            document.add_heading(f"Part {n}")
            for _ in body:
                paragraph = document.add_paragraph()
                for _ in range(5):
                    paragraph.add_run(TEXT).bold = False
        document.save(path)
    else:
        deck = pptx.Presentation()
        for n in range(pages):
            title, text = deck.slides.add_slide(deck.slide_layouts[1]).placeholders
            title.text, text.text = f"Part {n}", "\n".join(body)
        deck.save(path)


def cost(small, path):
    """Seconds and added megabytes, once the libraries are loaded."""
    read_file(small, "a", 10**8)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    read_file(path, "a", 10**8)
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.process_time() - start, grown / 1024


def growth(pages):
    fresh = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, fresh:
        for kind in ("md", "txt", "html", "rst", "csv", "json", "xlsx", "docx", "pptx", "pdf"):
            paths = {n: Path(folder, f"{n}.{kind}") for n in (1, pages, pages * 10)}
            for count, path in paths.items():
                fresh.submit(write, path, count).result()
            costs = (fresh.submit(cost, paths[1], paths[n]).result() for n in (pages, pages * 10))
            print(f"{kind:5}", *(f"{seconds:7.2f} s {size:4.0f} MB" for seconds, size in costs))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="with files/ and expected/")
    parser.add_argument("--pages", type=int, default=100, help="the usual size, with no folder")
    args = parser.parse_args()
    kept(args.folder) if args.folder else growth(args.pages)


if __name__ == "__main__":
    main()
