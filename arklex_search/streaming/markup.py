"""Reads a model's Markdown as it streams: finds its markers and removes what could act.

Only what may still become a marker, link, image, tag or code span is held back, and every
pattern is bounded, so the result does not depend on where the stream was cut.
"""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Literal, NamedTuple

import regex  # unlike `re`, it can tell "no match" from "no match yet"

from arklex_search.language.wording import SOURCE_WORD
from arklex_search.streaming.links import ADDRESS_CHARACTER, TrustedLinks, inert, trimmed


class Markup(NamedTuple):
    """No sentence ends inside `whole` text or an `address`; `block` is a line of a code block.

    A `gap` stands where a marker (with its `cited` numbers), image or tag was removed; a `seam`
    where a link's brackets were.
    """

    kind: Literal["text", "whole", "address", "block", "gap", "seam"]
    text: str = ""
    cited: tuple[int, ...] = ()


Match = regex.Match[str]
_END = "\0"  # ends the stream, so that no pattern is left waiting
_CONTEXT = 40
_TRIGGER = regex.compile(r"[\[\]【［<`~\\!(:/&\0]|(?<=www)\.", regex.I)

_NUMBERS = rf"\d{{1,2}}(?: ?[-–,;，、] ?(?:{SOURCE_WORD})?\^?\d{{1,2}}){{0,12}}"
_MARKER = (
    rf"[\[【［] ?\^?(?:{SOURCE_WORD})?(?P<numbers>{_NUMBERS})(?:\?|†[^\]】\n]{{0,40}})? ?[\]】］]"
)
_LABEL = r"\[(?P<label>(?:[^\[\]\n\0]|\[[^\[\]\n\0]{0,200}\](?:\([^()\s]{0,500}\))?){0,200})\]"
_TARGET = r"\( ?(?P<target>(?:[^()\n\0]|\([^()\n\0]{0,100}\)){0,2000})\)"
_ACTIVE = (
    r"(?:img|image|picture|source|svg|math|video|audio|track|i?frame|object|embed|script|style"
    r"|link|meta|base|form|input|button|textarea|a)"
)
_NO_ATTRIBUTE = r"[^\w\s.:/=\[【［(<!-]"  # shows that a "<" opened no tag with attributes
_SUBSCRIPTED = regex.compile(
    r"(?:(?<![\w'’./]|\d )[a-z]|[^\W_]_\w+|\b(?:arr|array|argv|args|matrix))(?:\[\w{1,3}\])*$"
)
# After an operator or an opening dollar, or inside `\(` or `\[`.
_IN_FORMULA = regex.compile(r"(?:[=∈×] ?|(?<![^\s(])\$\$?|\\[a-z]+ ?|\\[(\[](?:(?!\\[)\]]).)*)$")
_RANGE = regex.compile(r"(\d+)(?: ?[-–] ?(\d+))?")
_PLAIN_LINK = regex.compile(r"\[[^\[\]<\\]+\]\([^\[<`\\]+\)")
_FENCE = regex.compile(r"( *)(`{3,}|~{3,})(.*)", regex.S)
_ACTS = regex.compile(r"\](?=[(:])|<(?=[a-z/!?])", regex.I)


class MarkupFilter:
    """Turns chunks into pieces in which nothing but a trusted link is active."""

    def __init__(self, trusted: TrustedLinks, unverified: str) -> None:
        self._trusted = trusted
        self._unverified = unverified.casefold()
        self._before = "\n"
        self._held = ""
        self._detached = False  # whether a space may come between what went before and what follows
        self._fence: tuple[str, str] | None = None  # the indent and marks of the open code block
        self._line: list[str] = []
        # Code is left alone only while every renderer must agree that it is code.
        self._spans_in_doubt = self._blocks_in_doubt = False

    def feed(self, chunk: str) -> Iterator[Markup]:
        """The pieces that this chunk completes."""
        text = self._before + self._held + chunk
        at = len(self._before)
        while at < len(text):
            if self._fence:
                end = text.find("\n", at) + 1
                self._line.append(text[at : end or None])
                at = end or len(text)
                if end or text.endswith(_END):
                    yield self._code_line(*self._fence)
                continue
            trigger = _TRIGGER.search(text, at)
            start = trigger.start() if trigger else len(text)
            if start > at:
                self._spans_in_doubt &= text.find("\n\n", at - 1, start) < 0
                self._detached = False
                yield Markup("text", text[at:start])
                at = start
            elif (step := self._step(text, at)) is None:
                break
            else:
                at, pieces = step
                self._detached = bool(pieces) and pieces[-1].kind in ("gap", "seam")
                yield from pieces
        self._before, self._held = text[max(at - _CONTEXT, 0) : at], text[at:]

    def passes(self, words: str) -> bool:
        """A short cut for a chunk of plain words: True if they go through as they are."""
        if self._held or self._fence:
            return False
        self._before, self._detached = (self._before + words)[-_CONTEXT:], False
        return True

    def close(self) -> Iterator[Markup]:
        """The pieces that were still held back."""
        return self.feed(_END)

    def _step(self, text: str, at: int) -> tuple[int, list[Markup]] | None:
        """Applies the first rule that fits at `at`. None if that depends on text yet to come."""
        for pattern, handle in _rules(text[at]):
            found = pattern.match(text, at, partial=not text.endswith(_END))
            if found and found.partial:
                return None
            if found and (pieces := handle(self, found)) is not None:
                return found.start("next") if "next" in pattern.groupindex else found.end(), pieces
        return at + 1, [] if text[at] == _END else [Markup("text", text[at])]

    def _marker(self, found: Match) -> list[Markup] | None:
        cited: list[int] = []
        for first, last in _RANGE.findall(" ".join(found.captures("numbers"))):
            cited += range(int(first), int(last or first) + 1) or [int(first)]
        before = _before(found)
        attached = found[0][0] == "[" and not (before[-1].isspace() or self._detached)
        if attached and (0 in cited or _SUBSCRIPTED.search(before)):
            return None
        if _IN_FORMULA.search(before):
            return None
        if len(cited) > 1 and not 0 < min(cited) <= max(cited) <= 20:
            return None  # an interval or a list of values
        return [Markup("gap", cited=tuple(cited))]

    def _own_mark(self, found: Match) -> list[Markup] | None:
        forged = found["word"].strip().casefold() in ("unverified", self._unverified)
        return [Markup("gap")] if forged else None

    def _link(self, found: Match) -> list[Markup]:
        inner = MarkupFilter(self._trusted, self._unverified)
        inner._blocks_in_doubt = True
        label = list(inner.feed(found["label"] + _END))
        self._spans_in_doubt |= "`" in found["label"]
        self._blocks_in_doubt |= bool(regex.search("<|```|~~~", found["label"]))
        target = found["target"].partition(" ")[0].strip("<>")
        words = "".join(piece.text for piece in label)
        link = f"[{words}]({target})"
        if target in self._trusted and words == found["label"] and _PLAIN_LINK.fullmatch(link):
            return [Markup("whole", link)]
        return [Markup("seam"), *label, Markup("seam")]

    def _autolink(self, found: Match) -> list[Markup]:
        address = found["address"]
        if address in self._trusted:
            return [Markup("whole", found[0])]
        return [Markup("seam"), Markup("whole", inert(address)), Markup("seam")]

    def _bare_address(self, found: Match) -> list[Markup]:
        """The scheme or "www" has been sent already; the rest decides if it becomes a link."""
        rest = trimmed(found["rest"])
        start = regex.search(r"[a-z]*$", _before(found), regex.I)
        trusted = (start[0] if start else "") + rest in self._trusted
        after = found["rest"][len(rest) :]
        return [
            Markup("address", rest if trusted else inert(rest)),
            Markup("text", after),
            Markup("seam"),
        ]

    def _angle(self, found: Match) -> list[Markup] | None:
        """`List<String>`, `<br>` and `a<b` stay, but may open raw HTML at the start of a line."""
        if regex.search(r"(?:[\n.!?。！？>\]]|^)[^a-zA-Z]*$", _before(found)):
            self._blocks_in_doubt = True
        if self._blocks_in_doubt and not regex.fullmatch(r"/?\w+ ?/?>", found["next"]):
            return None
        return [Markup("text", "<")]

    def _code_span(self, found: Match) -> list[Markup]:
        self._spans_in_doubt |= "|" in found["code"]  # a table would cut the span in two
        doubt = self._spans_in_doubt or self._blocks_in_doubt
        return [Markup("whole", self._disarmed(found["code"]) if doubt else found["code"])]

    def _stray_marks(self, found: Match) -> list[Markup]:
        self._spans_in_doubt |= "`" in found["marks"]
        self._blocks_in_doubt |= len(found["marks"]) > 2
        return [Markup("text", found["marks"])]

    def _open_fence(self, found: Match) -> list[Markup]:
        self._fence = (found["indent"], found["marks"])
        self._blocks_in_doubt |= len(found["indent"]) > 3
        self._spans_in_doubt = False
        return [Markup("block", self._disarmed(found[0]))]

    def _code_line(self, indent: str, marks: str) -> Markup:
        line = "".join(self._line).removesuffix(_END)
        self._line.clear()
        self._blocks_in_doubt |= bool(line.strip()) and not line.startswith(indent)
        fence = _FENCE.match(line.replace("\t", "    "))
        if fence and fence[2].startswith(marks) and not fence[3].strip():
            self._fence = None
            self._blocks_in_doubt |= fence[1] != indent or bool(fence[3].strip(" \n"))
        return Markup("block", self._disarmed(line) if self._blocks_in_doubt else line)

    def _disarmed(self, code: str) -> str:
        def address(found: Match) -> str:
            return found[0] if trimmed(found[0]) in self._trusted else inert(found[0])

        code = regex.sub(rf"(?i)(?:[a-z]{{0,8}}:?//|www\.){ADDRESS_CHARACTER}+", address, code)
        return _ACTS.sub(r"\g<0> ", code)


def _before(found: Match) -> str:
    return found.string[max(found.start() - _CONTEXT, 0) : found.start()]


_Handler = Callable[[MarkupFilter, Match], list[Markup] | None]


def _gives(*pieces: Markup) -> _Handler:
    return lambda _filter, _found: list(pieces)


@cache
def _rules(trigger: str) -> list[tuple[regex.Pattern[str], _Handler]]:
    """The patterns that can start at a character, in order, and what becomes of their match.

    The group `next` is looked at but not consumed. No pattern may end in something optional:
    it would match before that part had arrived.
    """
    remove, marker, on = _gives(Markup("gap")), MarkupFilter._marker, MarkupFilter
    address = rf"{ADDRESS_CHARACTER}{{0,2000}}+)(?P<next>.)"
    table: list[tuple[str, str, _Handler]] = [
        ("!", rf"!{_LABEL}{_TARGET}", remove),
        ("!", rf"!(?P<next>{_MARKER})", _gives(Markup("text", "!"))),
        ("!", rf"!{_LABEL}{_LABEL}", remove),
        ("!", rf"(?<!\w)!{_LABEL}", remove),
        ("!", r"!(?P<next>\[)", _gives(Markup("text", "! "))),
        ("[", rf"(?<=\n *){_LABEL}: ?<?(?:https?:|//)[^\n\0]{{0,2000}}+(?P<next>.)", remove),
        ("[", rf"\[{_MARKER}\]{_TARGET}", marker),
        ("[", rf"\[{_MARKER}\]", marker),
        ("[", rf"{_MARKER}{_TARGET}", marker),
        ("[", rf"{_LABEL}{_TARGET}", on._link),
        ("[【［", rf"{_MARKER}(?:[,;]| and) ?(?P<next>[\[【]\d)", marker),
        ("[【［", _MARKER, marker),
        ("[【［", r"[\[【［](?P<word>[^\[\]】］\n]{1,40})[\]】］]", on._own_mark),
        ("(", rf"\((?:{SOURCE_WORD})?(?:{_MARKER}[,;]? ?){{1,12}}\)", marker),
        ("(", rf"\(sources?:? (?P<numbers>{_NUMBERS})\)", marker),
        # The end of a link, or of a link definition, whose start was too far back to be held.
        ("]", r"\](?P<next>: [^\s/:&\\\[【［<!(]{1,40}[\s\0])", _gives(Markup("text", "]"))),
        ("]", r"(?<=\w\[\w{0,20})\](?P<next>:)", _gives(Markup("text", "]"))),
        ("]", r"\](?P<next>[(:])", _gives(Markup("text", "] "))),
        ("<", rf"<sup>(?:{_MARKER}){{1,12}}</sup>", marker),
        (
            "<",
            rf"<(?P<address>[a-z][\w+.-]{{1,31}}:(?!:){ADDRESS_CHARACTER}{{0,2000}})>",
            on._autolink,
        ),
        ("<", rf"</?{_ACTIVE}(?:[\s/][^<>\0]{{0,2000}})?>", remove),
        ("<", rf"<(?P<next>/?(?!{_ACTIVE}\b)[a-z][\w\s.:/-]{{0,200}}{_NO_ATTRIBUTE})", on._angle),
        ("<", r"<(?P<next>[a-z/!?])", _gives(Markup("text", "< "))),
        (":", rf"(?P<rest>://{address}", on._bare_address),
        ("/", rf"(?<![\w/])(?P<rest>//[\w-]{{1,63}}\.\w{address}", on._bare_address),
        (".", rf"(?P<rest>\.\w{address}", on._bare_address),
        # Some renderers look for addresses after they have decoded entities and escapes.
        ("&", r"&(?P<next>#\w|sol;|colon;|period;)", _gives(Markup("text", "&amp;"))),
        ("\\", r"(?<=[:/]|www)\\(?P<next>[./])", _gives(Markup("text", "\\ "))),
        ("\\", r"\\[\\`]", lambda _, found: [Markup("text", found[0])]),
        ("`~", r"(?<=\n(?P<indent> *))(?P<marks>`{3,20}+|~{3,20}+)[^`\n]{0,200}\n", on._open_fence),
        ("`", r"(?P<code>`[^`\n]{1,300}`)(?P<next>[^`])", on._code_span),
        ("`", r"(?P<code>``[^`\n](?:`?[^`\n]){0,300}``)(?P<next>[^`])", on._code_span),
        ("`~", r"(?P<marks>`{1,20}+|~~~)(?P<next>.)", on._stray_marks),
    ]
    return [
        (regex.compile(pattern, regex.I | regex.S), handler)
        for triggers, pattern, handler in table
        if trigger in triggers
    ]
