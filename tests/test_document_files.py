"""Each kind of file becomes the right sections, or a notice that names it."""

import os
import random
import zipfile

import docx
import pypdf
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from arklex_search import UsageError
from arklex_search.documents.folders import list_files
from arklex_search.documents.formats import SUFFIXES, read_file
from arklex_search.documents.options import DocumentSource
from tests.pdfs import pdf


def read(path, data=None, limit=1_000_000):
    if data is not None:
        path.write_bytes(data.encode() if isinstance(data, str) else data)
    return [(s.url, s.title, *s.passages) for s in read_file(path, path.name, limit).sections]


def test_markdown_is_cited_by_heading(tmp_path):
    text = (
        "---\ntitle: 'Shop rules'\n---\nWelcome.\n\n## **Returns** & refunds\n\nWithin 30 days.\n"
        "```sh\n# not a heading\n```\n### Notes\nFirst.\n\nDelivery\n--------\n### Notes\nSecond.\n"
    )
    assert read(tmp_path / "a.md", text) == [
        ("a.md", "Shop rules", "Welcome."),
        (
            "a.md#returns--refunds",
            "Shop rules › Returns & refunds",
            "Within 30 days.\n\n```\n# not a heading\n```",
        ),
        ("a.md#notes", "Shop rules › Returns & refunds › Notes", "First."),
        ("a.md#notes-1", "Shop rules › Delivery › Notes", "Second."),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_windows_files_read_the_same(tmp_path, encoding):
    data = "# Café\r\n\r\nA crème brûlée costs €4.\r\n".encode(encoding)
    assert read(tmp_path / "MENU.MD", data) == [
        ("MENU.MD#café", "Café", "A crème brûlée costs €4.")
    ]


def test_html_keeps_all_of_its_content(tmp_path):
    html = """<!doctype html><title>Help</title><style>p {}</style><nav><h2>Menu</h2></nav>
        <h1 id="top">Fees &amp; times</h1><p>Two
        <b>lines</b>.<script>alert("<h2>no</h2>")</script><ul><li><p>One</p><li>Two</ul>
        <table><tr><th>Zone<th>Cost<tr><td><p>Europe</p><td>6 euros</table>
        <H2 id="contact-us">Contact</H2><footer>Write to us."""
    assert read(tmp_path / "a.html", html) == [
        (
            "a.html#top",
            "Help › Fees & times",
            "Two lines.\n\n- One\n- Two\n\n| Zone | Cost |\n|---|---|\n| Europe | 6 euros |",
        ),
        ("a.html#contact-us", "Help › Fees & times › Contact", "Write to us."),
    ]


def test_word_headings_lists_tables_and_tracked_changes(tmp_path):
    document = docx.Document()
    document.add_heading("Handbook", 0)
    document.add_heading("Fees", 1)
    changed = document.add_paragraph("Returns take ")._p
    changed.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>14</w:delText></w:r></w:del>"))
    changed.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>30 days.</w:t></w:r></w:ins>"))
    document.add_paragraph("Keep the receipt", style="List Bullet")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Zone", "Cost", "Europe", "6\neuros"], strict=True):
        cell.text = text
    document.save(tmp_path / "a.docx")
    text = "Returns take 30 days.\n\n- Keep the receipt\n\n"
    text += "| Zone | Cost |\n|---|---|\n| Europe | 6 euros |"
    assert read(tmp_path / "a.docx") == [("a.docx#fees", "Handbook › Fees", text)]


def test_pdf_is_cited_by_page_and_its_wrapped_lines_are_joined(tmp_path):
    wrapped = "Tickets can be returned for a full refund within\n30 days of purchase.\nNo resales."
    assert read(tmp_path / "a.pdf", pdf("", wrapped)) == [
        (
            "a.pdf#page=2",
            "a › page 2",
            "Tickets can be returned for a full refund within 30 days of purchase.\n\nNo resales.",
        )
    ]


def test_pdf_with_a_password(tmp_path):
    writer = pypdf.PdfWriter()
    writer.add_blank_page(10, 10)
    writer.encrypt("secret")
    writer.write(tmp_path / "a.pdf")
    with pytest.raises(UsageError, match="password"):
        read(tmp_path / "a.pdf")


def test_size_limit_counts_the_unpacked_bytes(tmp_path):
    assert read(tmp_path / "a.txt", "x" * 1000, limit=1000)
    with pytest.raises(UsageError, match=r"^larger than the limit of 1,000 bytes$"):
        read(tmp_path / "a.txt", "x" * 1001, limit=1000)
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2_000_000)
    with pytest.raises(UsageError, match="once unpacked"):
        read(tmp_path / "a.docx")


def test_hidden_files_and_links_are_never_listed(tmp_path):
    root = tmp_path / "my docs"
    for name in ["Réglé.TXT", ".env", ".notes.md", ".git/a.md", "~$a.docx", "a.xls", "../out.md"]:
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text("text")
    for name, target in {"env.txt": ".env", "git": ".git", "out.md": "../out.md"}.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.txt")
    notices = []
    assert [file.url for file in list_files([DocumentSource(source=root)], notices).values()] == [
        "my docs/Réglé.TXT"
    ]
    named = " ".join(notices)
    assert all(name in named for name in ["env.txt", "git", "out.md", "a.xls", "pipe.txt"])
    assert ".env" not in named


def test_folders_of_one_name_are_told_apart(tmp_path):
    for language in ("en", "fr"):
        (tmp_path / language / "faq").mkdir(parents=True)
        (tmp_path / language / "faq/a.md").write_text("text")
    found = list_files(
        [DocumentSource(source=tmp_path / f"{code}/faq") for code in ("en", "fr", "en")], []
    )
    assert [file.url for file in found.values()] == ["en/faq/a.md", "fr/faq/a.md"]


@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ("drafts/**", "a.json index.md old/b.md old/c d.md"),
        (["drafts", "*.JSON"], "index.md old/b.md old/c d.md"),
        (["**/b.md", "old\\c*"], "a.json index.md"),
        (["/b.md", "./old/"], "a.json drafts/b.md index.md"),
    ],
)
def test_excluded_files_are_left_out_without_a_notice(tmp_path, exclude, left):
    root, notices = folder_of(tmp_path), []
    found = list_files([DocumentSource(source=root, exclude=exclude)], notices)
    assert " ".join(file.url.removeprefix("help/") for file in found.values()) == left
    assert not notices


def folder_of(tmp_path):
    for name in ["a.json", "drafts/b.md", "index.md", "old/b.md", "old/c d.md"]:
        (tmp_path / "help" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "help" / name).write_text("See [b](b.md#top) and [fees](/fees).")
    return tmp_path / "help"


@pytest.mark.parametrize(
    ("ending", "index", "page", "sibling"),
    [
        ("{path}", "index.md", "old/c%20d.md", "old/b.md"),
        ("", "index.md", "old/c%20d.md", "old/b.md"),
        ("{page}", "", "old/c%20d", "old/b"),
        ("{page}/", "", "old/c%20d/", "old/b/"),
        ("{name}.html", "index.html", "c%20d.html", "b.html"),
    ],
)
def test_a_published_folder_is_cited_and_linked_by_address(tmp_path, ending, index, page, sibling):
    site = "https://example.org/h/"
    found = list_files([DocumentSource(source=folder_of(tmp_path), url=site + ending)], [])
    *_, home, _, last = found.values()
    assert (home.url, last.url) == (site + index, site + page)
    (section,) = read_file(last.path, last.url, 1000).sections
    assert section.passages == [
        f"See [b]({site}{sibling}#top) and [fees](https://example.org/fees)."
    ]


@pytest.mark.parametrize("url", ["example.org/{path}", "https://example.org/{slug}"])
def test_an_unusable_url_is_refused(tmp_path, url):
    with pytest.raises(ValueError, match=r"https://|only \{path\}"):
        DocumentSource(source=tmp_path, url=url)


@pytest.mark.parametrize(
    ("name", "text", "day"),
    [
        ("a.md", "---\ndate: 2020-01-01\nlastmod: 2026-03-04\n---\nText", "2026-03-04"),
        ("a.md", "+++\ndate = 2026-03-04T10:00:00Z\n+++\nText", "2026-03-04"),
        ("a.html", '<meta name="date" content="2026-03-04">Text', "2026-03-04"),
        ("a.rst", "Title\n=====\n\n:Date: 2026-03-04\n\nText", "2026-03-04"),
        ("a.txt", "Fees\nLast updated: 4 March 2026\nText", "2026-03-04"),
        ("a.txt", "Last updated: 03/04/2026", "None"),
        ("a.txt", "We opened on 4 March 2026.", "None"),
    ],
)
def test_a_document_carries_the_date_that_it_states(tmp_path, name, text, day):
    (tmp_path / name).write_text(text)
    assert {str(s.published) for s in read_file(tmp_path / name, name, 1000).sections} == {day}


_HTML = ["h1", "h3", "p", "li", "ol", "table", "tr", "td", "th", "b", "a", "pre", "dd"]
_MARKDOWN = ["\n# ", "\n### ", "\n===\n", "\n\n", "\n```\n\n", "\n- ", "\n> ", "*", "`", "\n1. "]


@pytest.mark.parametrize(
    ("name", "marks"),
    [
        ("a.md", [*_MARKDOWN, "{% tip %}", "<Tab>", "</Tab>", "\n:::\n", "<div>", "[", "|"]),
        ("a.html", [f"<{end}{tag}>" for tag in _HTML for end in ("", "/")] + ["<![x]>", "&", "< "]),
    ],
)
def test_no_word_is_lost_whatever_the_markup(tmp_path, name, marks):
    pick = random.Random(7)
    for _ in range(200):
        written = [f"w{n}x" for n in range(pick.randrange(1, 12))]
        text = "".join("".join(pick.choices(marks, k=2)) + f" {word} " for word in written)
        kept = str(read(tmp_path / name, "." + text))
        assert all(word in kept for word in written), text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_any_bytes_give_text_or_a_plain_cause(tmp_path, suffix):
    pick = random.Random(7)
    pieces = [
        b"PK\3\4",
        b"%PDF-",
        b"\xff",
        b"\0",
        b"---\n",
        *(bytes([c]) for c in b'a1 \n"{}[]<>,:|`'),
    ]
    for _ in range(15):
        try:
            found = read(
                tmp_path / f"a{suffix}", b"".join(pick.choices(pieces, k=pick.randrange(40)))
            )
            assert all(text for *_, text in found)
        except UsageError as error:
            assert str(tmp_path) not in str(error)
            assert suffix in (".docx", ".xlsx", ".pptx") or "damaged" not in str(error)
