"""A report as titled tables, which the terminal and the HTML page both show."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from arklex_search.reporting.grouping import Group
from arklex_search.reporting.tally import OUTCOMES, Report
from arklex_search.text.plain import one_line


class Row(NamedTuple):
    figure: int | float
    label: str
    details: tuple[str, ...] = ()


class Table(NamedTuple):
    title: str
    rows: list[Row]
    comparable: bool = True
    """Whether its figures have one unit, so that bars can show them."""


def tables(report: Report, most: int) -> Iterator[Table]:
    def counts(title: str, figures: Mapping[str, int]) -> Table:
        return Table(title, [Row(n, _short(name)) for name, n in figures.items()][:most])

    def outcomes(figures: Mapping[str, int]) -> tuple[str]:
        return (", ".join(f"{figures[name]:,} {name}" for name in OUTCOMES if name in figures),)

    yield counts("Turns by outcome", report.outcomes)
    workers = report.by_worker.items()
    rows = [Row(sum(n.values()), name or "none", outcomes(n)) for name, n in workers]
    yield Table("Turns by worker", rows)
    yield counts("How conversations ended", report.conversations)
    totals = {
        **{f"seconds to the first token, {at}": s for at, s in report.first_token_seconds.items()},
        **{name.replace("_", " "): n for name, n in report.usage.items()},
        "handoffs": report.handoffs,
        **{f"thumbs {name}": n for name, n in report.ratings.items()},
        **report.actions,
    }
    yield Table("Totals", [Row(n, name) for name, n in totals.items()], comparable=False)
    for title, groups in [
        ("Unanswered questions", report.unanswered),
        ("Answers with a sentence that no source backs", report.marked),
        ("Disliked answers", report.disliked),
    ]:
        yield Table(title, list(map(_row, groups[:most])))
    yield counts("Documents most cited", report.most_cited)
    never = report.never_cited
    more = [f"and {len(never) - most:,} more"] if len(never) > most else []
    listed = Row(len(never), "documents", (*map(_short, never[:most]), *more))
    yield Table("Never cited", [listed] if never else [], comparable=False)


def _row(group: Group) -> Row:
    first, *others = map(_short, group.questions)
    comments = (f"Comment: {_short(comment)}" for comment in group.comments)
    return Row(group.count, f"[{group.id}] {first}", (*others[:4], *comments))


def _short(text: str) -> str:
    line = one_line(text)
    return line if len(line) <= 200 else f"{line[:199]}…"
