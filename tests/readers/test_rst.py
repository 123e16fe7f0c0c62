"""A reStructuredText page is read as its reader sees it."""

import pytest

from tests.readers.files import LINK, TABLE_AS_READ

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


def test_a_raised_digit_never_joins_a_number(text_of):
    assert text_of("rst", r"$49\ :sup:`1` a year") == "$49¹ a year"


def test_struck_text_is_not_current(text_of):
    assert text_of("rst", "Now :strike:`240` 190 euros") == "Now 190 euros"


def test_what_nobody_can_see_is_not_read(text_of):
    data = ".. Secret\n   Secret\n\n.. todo:: Secret\n\nShown"
    assert text_of("rst", data) == "Shown"


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("rst", GRID) == TABLE_AS_READ


def test_a_list_keeps_its_numbers(text_of):
    assert text_of("rst", "3. Pack\n#. Post") == "3. Pack\n4. Post"


def test_a_link_keeps_its_address(text_of):
    assert text_of("rst", f"`form <{LINK}>`_") == f"[form]({LINK})"


@pytest.mark.parametrize(
    ("kind", "written", "text"),
    [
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
