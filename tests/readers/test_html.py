"""An HTML page is read as its reader sees it."""

import pytest

from tests.readers.files import LINK, TABLE, TABLE_AS_READ


@pytest.mark.parametrize(
    "data",
    [
        "$49<sup>1</sup> a year",
        "$49<sup><a href='#n'>[1]</a></sup> a year",
        "$49<span style='vertical-align: super'>1</span> a year",
    ],
)
def test_a_raised_digit_never_joins_a_number(text_of, data):
    assert text_of("html", data) == "$49¹ a year"


def test_a_raised_digit_stays_raised_in_a_heading(reading):
    assert [
        section.title for section in reading("html", "<h1>10<sup>6</sup> calls</h1>Text").sections
    ] == ["10⁶ calls"]


@pytest.mark.parametrize(
    "data",
    [
        "Now <del>240</del> 190 euros",
        "Now <span style='text-decoration: line-through'>240</span>190 euros",
        "<style>.was{text-decoration:line-through}</style>Now <b class=was>240</b> 190 euros",
    ],
)
def test_struck_text_is_not_current(text_of, data):
    assert text_of("html", data) == "Now 190 euros"


@pytest.mark.parametrize(
    "data",
    [
        "<!-- Secret --><div hidden><p>Secret</div><p style='display: none'>Secret<p>Shown",
        "<style>#a, .b { display: none }</style><p id=a>Secret<p class='b c'>Secret</p>Shown",
        "<style>p{margin:0}} b{margin:0} .a{display:none}</style><p class=a>Secret</p>Shown",
        "<button aria-controls=a></button><div id=a hidden>Shown</div>",
        "<style>.a{display:none} .open .a{display:block}</style><p class=a>Shown",
    ],
)
def test_what_nobody_can_see_is_not_read(text_of, data):
    assert text_of("html", data) == "Shown"


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("html", TABLE) == TABLE_AS_READ


def test_a_wide_heading_is_subdivided_in_a_table_that_marks_no_header(text_of):
    rows = "<tr><td>Van<td colspan=2>Rate<tr><td>size<td>Day<td>Week<tr><td>S<td>40<td>200"
    assert text_of("html", f"<table>{rows}").startswith("| Van size | Rate Day | Rate Week |")


def test_a_list_keeps_its_numbers(text_of):
    assert text_of("html", "<ol start=3><li>Pack<li>Post</ol>") == "3. Pack\n4. Post"


def test_a_link_keeps_its_address(text_of):
    data = "<base href='https://example.org/'><a href=form><b>form</b></a><img alt=x src=y>"
    assert text_of("html", data) == f"[form]({LINK})"


@pytest.mark.parametrize(
    "data",
    [
        '<meta charset="iso-8859-2">Łódź'.encode("iso-8859-2"),
        '<meta charset="iso-8859-2">Łódź'.encode("utf-16"),
    ],
)
def test_rarer_ways_to_save_a_file(text_of, data):
    assert text_of("html", data) == "Łódź"
