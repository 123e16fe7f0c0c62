"""A report as one HTML file with no script. It is built as elements, so users' text stays text."""

from datetime import timedelta
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from arklex_search.reporting.layout import Table, tables
from arklex_search.reporting.tally import OUTCOMES, Report

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def html_page(report: Report, title: str) -> str:
    root = Element("html", lang="en")
    head, body = SubElement(root, "head"), SubElement(SubElement(root, "body"), "main")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy"}, content=_POLICY)
    _add(head, "title", title)
    _add(head, "style", files("arklex_search.reporting").joinpath("page.css").read_text("utf-8"))
    _add(body, "h1", title)
    _draw_days(SubElement(body, "section", {"class": "wide"}), report)
    for table in tables(report, most=50):
        _draw_table(SubElement(body, "section"), table)
    return f"<!doctype html>\n{tostring(root, encoding='unicode', method='html')}"


def _draw_days(section: Element, report: Report) -> None:
    heading = "Turns each day"
    _add(section, "h2", heading)
    chart = SubElement(section, "div", {"class": "days", "aria-label": heading}, role="img")
    most = max((sum(counts.values()) for counts in report.by_day.values()), default=0)
    first = max(report.first_day, min(report.by_day, default=report.last_day) - timedelta(30))
    for day in (first + timedelta(n) for n in range((report.last_day - first).days + 1)):
        column = SubElement(chart, "div")
        for outcome, count in sorted(report.by_day.get(day, {}).items()):
            look = {"class": outcome, "style": f"height: {count / most:.1%}"}
            SubElement(column, "div", look, title=f"{day}: {count:,} {outcome}")
    axis = SubElement(section, "p", {"class": "axis"})
    for label in (str(first), f"at most {most:,} a day", str(report.last_day)):
        _add(axis, "span", label)
    legend = SubElement(section, "p")
    for outcome in OUTCOMES:
        SubElement(legend, "i", {"class": outcome}).tail = outcome


def _draw_table(section: Element, table: Table) -> None:
    _add(section, "h2", table.title)
    grid = SubElement(section, "table") if table.rows else _add(section, "p", "None")
    most = max((row.figure for row in table.rows), default=0) or 1
    for figure, label, details in table.rows:
        line = SubElement(grid, "tr")
        _add(line, "td", f"{round(figure, 2):,}")
        cell = SubElement(line, "td")
        _add(cell, "div", label)
        if table.comparable:
            SubElement(cell, "div", {"class": "bar", "style": f"width: {figure / most:.1%}"})
        for detail in details:
            _add(cell, "small", detail)


def _add(parent: Element, tag: str, text: str) -> Element:
    (element := SubElement(parent, tag, dir="auto")).text = text
    return element
