"""Markdown and MDX, without the markup that site generators add to them."""

import tomllib
from contextlib import suppress
from functools import cache
from html import escape, unescape
from typing import Any

import regex
import yaml
from markdown_it import MarkdownIt

from arklex_search.errors import UsageError
from arklex_search.files import read_text
from arklex_search.readers.document import Document, Input, first_date
from arklex_search.readers.dom import BLOCKS
from arklex_search.readers.html import Page

_FRONT_MATTER = regex.compile(
    r"\A\s*+(?:<!--.{0,5000}?-->\s*+)?(---|\+\+\+)[ \t]*\n(.*?)^(?:\1|\.\.\.)[ \t]*$",
    regex.S | regex.M,
)
# Only for short texts, since deep nesting would overflow the stack in C.
_QUICK_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_DATES = ("last_modified_at", "lastmod", "last_updated", "last_update", "updated", "date")
# Up to six deep: with no limit, unclosed braces would take quadratic time.
_BRACES = r"(?P<braces>" + r"\{(?:[^{}]++|" * 5 + r"\{[^{}]*+\}" + r")*+\}" * 5 + ")"
# One pass, so that code hides what looks like markup and a comment hides what looks like code.
# The first line lists where a match can start, which spares trying every branch everywhere.
_MARKUP = regex.compile(
    r"""(?=[`~\\{<:!?=\[]|^)(?:
    (?P<code>(?<=^[ \t>]{0,40}(?:[-*+] |\d+\. )?)(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+)
            .*?(?:^[ \t>]*+(?P=fence)[`~]*+[ \t]*$|\Z)
        | (?<!`)(?P<ticks>`++)(?:[^`\n]|\n(?![ \t]*\n)|(?!(?P=ticks)(?!`))`++){1,2000}?(?P=ticks)
        | \\[^\n])
    | \{%-?\s*raw\s*-?%\}(?P<raw>.*?)(?:\{%-?\s*endraw\s*-?%\}|\Z)
    | (?:\{%\s*highlight[^%]*%\}|<pre\b[^<>]*>)(?P<pre>.*?)(?:\{%\s*endhighlight\s*%\}|</pre>|\Z)
    | (?P<unseen><!--.{0,5000}?--> | ^[ \t]*<!--.*?(?:-->|\Z) | \{\s*/\*.*?(?:\*/\s*\}|\Z)
        | \{%-?\s*comment\b.*?(?:endcomment\s*-?%\}|\Z) | \{::comment\}.*?(?:\{:/\w*\}|\Z)
        | \{\#\s(?:(?!\{\#).)*?\#\} | \{\{-?\s*/\*.{0,5000}?\*/\s*-?\}\}
        | ^[ \t]*<(?P<element>script|style)\b.*?(?:</(?P=element)>|\Z)
        | ^import\ (?:(?:\w+,\s*)?(?:\w+|\*\ as\ \w+|\{[^{}]*\})\s*from\s*)?['"][^\n]*
        | ^export\ (?:const|let|default|function|\{)(?:[^{\n]|(?&braces)|\n(?=[ \t)\]]))*+
        | ^[ \t]*[*-]\ [^\n]*+\n\{:\s*toc\} | ^\[\[?_?TOC_?\]\]?$
        | \{:[^{}\n]*\} | (?<=[)\]])\{\ ?(?:[.\#][\w-]|\w+=)[^{}\n]*\})
    | \{\#(?P<anchor>[\w.:-]+)\}
    | (?:\{%-?|\{\{[<%])\s*(?P<tag>/?[\w-]+)
        (?P<options>(?:(?!\{%|\{\{[<%]).){0,2000}?)(?:-?%\}\}?|>\}\})
    | \{\{-?\s*(?P<value>[^{}|\n]*+)[^{}\n]*+\}\}
    | (?<=^[ \t>]{0,40})(?::::++\ ?|[!?]{3}\+?\ |===\ (?=")|\[!(?=[A-Z]+\]))
        (?P<callout>[\w-]*+)(?P<caption>[^\n]*+)
    | \[\^(?P<note>[^\]\s]{1,40})\]:?
    | </?(?P<name>[A-Za-z][\w.]*+|(?=>))
        (?P<props>(?:\s(?:[^<>{"']++|"[^"]*+"|'[^']*+'|(?&braces)){0,2000}+)?)/?>
    | """
    + f"{_BRACES})",
    regex.S | regex.M | regex.X,
)
_INERT = {ord(mark): f"&#{ord(mark)};" for mark in "\n *_`[\\~|"}  # not Markdown, as entities
_LABEL = regex.compile(r"""\b(?:title|label|summary|question|header)=\{?(["'])(.*?)\1""")
_QUOTED = regex.compile(r"""\s*(["'`])(.*?)\1\s*""", regex.S)


def read(file: Input) -> Document:
    text, front = _front_matter(read_text(file.path, file.max_bytes))
    if str(front.get("draft")).lower() == "true" or str(front.get("published")).lower() == "false":
        raise UsageError("its front matter marks it as a draft")
    plain = _Untemplated(text, front, is_mdx=file.path.suffix.lower() == ".mdx")
    html = _parser(plain.indents_content).render(plain.text)
    unknown = ", ".join(list(plain.unknown)[:5])
    return Document(
        Page(html, file.link).blocks(),
        _Untemplated(unescape(str(front.get("title") or "")), front, is_mdx=False).text,
        first_date(str(front.get(key, "")) for key in _DATES),
        [f"what only the site's generator knows is left out: {unknown}"] if unknown else [],
    )


def _front_matter(text: str) -> tuple[str, dict[str, Any]]:
    found = _FRONT_MATTER.match(text)
    keys = found and regex.findall(r"""(?m)^["']?([\w-]+)["']?[ \t]*[:=](.*)""", found[2])
    if not found or (not keys and regex.search(r"(?m)^[^#\s]", found[2])):
        return text, {}  # a page may open with a rule
    front = {key: value.strip(" '\"") for key, value in keys or ()}  # all there is, if it is broken
    with suppress(yaml.YAMLError, ValueError, TypeError, RecursionError):
        loader = _QUICK_LOADER if len(found[2]) < 2000 else yaml.BaseLoader
        parsed = tomllib.loads(found[2]) if found[1] == "+++" else yaml.load(found[2], loader)
        if "&" not in found[2] or "*" not in found[2]:  # aliases can make a huge value of little
            front |= parsed
    return text[found.end() :], front


@cache
def _parser(indents_content: bool) -> MarkdownIt:
    """Reads the Markdown inside HTML elements too, as MDX and most generators do."""
    parser = MarkdownIt("commonmark", {"maxNesting": 50}).enable(["table", "strikethrough"])
    parser.add_render_rule("paragraph_open", lambda *_: "<hr>")  # an element may span paragraphs
    for rule in ("paragraph_close", "strong_open", "strong_close"):  # many, and they add nothing
        parser.add_render_rule(rule, lambda *_: "")
    return parser.disable(["html_block", "code"] if indents_content else ["html_block"])


class _Untemplated:
    def __init__(self, text: str, front: dict[str, Any], is_mdx: bool) -> None:
        self.unknown: dict[str, None] = {}
        self.indents_content = self._is_mdx = is_mdx
        self._values = dict.fromkeys(("site.baseurl", "site.url"), "")
        for key, value in front.items():
            self._values |= {f"{of}.{key}": str(value) for of in ("page", "frontMatter")}
        self.text = _MARKUP.sub(self._replace, text)

    def _replace(self, found: regex.Match[str]) -> str:
        if found["code"]:
            return regex.sub(r"\{%-?\s*(?:end)?raw\s*-?%\}", "", found[0])
        if found["raw"] is not None:
            return found["raw"]
        if found["pre"] is not None:
            code = unescape(regex.sub(r"</?(?:code|span)\b[^<>]*>", "", found["pre"]))
            return f"<pre>{escape(code).translate(_INERT)}</pre>"
        if found["unseen"]:
            self._is_mdx |= found[0].startswith("import")
            return ""
        if found["anchor"]:
            return f'<a id="{found["anchor"]}"></a>'
        if found["note"]:  # a footnote's own text starts a line
            return ("\n" if found[0].endswith(":") else "") + f"<sup>{found['note']}</sup>"
        if found["tag"]:
            return self._tag(found["tag"], found["options"].strip())
        if found["value"] is not None:
            return self._value(found["value"].strip())
        if found["callout"] is not None:
            self.indents_content |= found[0][0] in "!?="
            caption = _MARKUP.sub(self._replace, regex.sub(r"\{[^{}]*\}", "", found["caption"]))
            words = (found["callout"].capitalize(), caption.strip('[]" '))
            return f"<hr>{': '.join(filter(None, words))}<hr>"
        if (name := found["name"]) is None:
            return self._value(found[0][1:-1].strip()) if self._is_mdx else found[0]
        is_html = name.islower() or (name.isupper() and len(name) > 1)
        if found.string[found.start() - 1 : found.start()] in ("\n", ""):
            self.indents_content |= not is_html or name in BLOCKS
        if is_html or name == "Link":
            return self._element(found)
        return _label(found["props"]) if name != "Image" else ""

    def _element(self, found: regex.Match[str]) -> str:
        """An HTML tag in which an attribute may be JavaScript or a template."""

        def attribute(part: regex.Match[str]) -> str:
            if part["braces"] is None:
                return _MARKUP.sub(self._replace, part[0]) if "href" in part[0][:5] else part[0]
            code, quoted = part[0][1:-1], _QUOTED.search(part[0])
            style = regex.sub(r"""["'{}]""", "", code).replace(",", ";")
            value = quoted[2] if quoted and code[:1] != "{" else style
            return f'"{escape(value)}"' if part.string[part.start() - 1] == "=" else ""

        tag = regex.sub(rf"""[\w-]++=(?:"[^"]*+"|'[^']*+')|{_BRACES}""", attribute, found[0])
        tag = regex.sub(r"(?<=^</?)Link\b", "a", " ".join(tag.split()).replace("/ >", "/>"))
        return tag.replace(" className=", " class=").replace(" to=", " href=")

    def _tag(self, name: str, options: str) -> str:
        if name in ("link", "post_url", "ref", "relref"):
            return options.strip("\"'")
        if name in ("capture", "assign"):  # a capture's text is read where it stands
            variable, _, value = options.partition("=")
            self._values[variable.strip()] = self._value(value.strip()) if value else ""
        elif name.startswith(("include", "render", "data")):
            self.unknown[f"{name} {options[:60]}".partition("\n")[0]] = None
        elif name.startswith(("if", "unless", "case")):
            self.unknown[f"which text follows from {name} {options[:60]}"] = None
        return " / " if name in ("else", "elsif", "elif", "when") else _label(options)

    def _value(self, name: str) -> str:
        if quoted := _QUOTED.fullmatch(name):
            return quoted[2]
        if name in self._values or regex.fullmatch(r"[\d.]*", name):
            return self._values.get(name, name)
        self.unknown[" ".join(name.split())[:60]] = None
        return "…"


def _label(options: str) -> str:
    """What a tab, a callout or a card shows of its options."""
    label, link = _LABEL.search(options), regex.search(r' href="[^"]*"', options)
    return f"<hr><a{link[0] if link else ''}>{escape(label[2])}</a><hr>" if label else ""
