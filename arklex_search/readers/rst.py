"""reStructuredText, with Sphinx's additions reduced to their text."""

import re
from typing import Any

from docutils import core, nodes
from docutils.parsers.rst.languages import en

from arklex_search.files import read_text
from arklex_search.readers.document import Document, Input, first_date
from arklex_search.readers.html import Page

_SETTINGS = {
    "_disable_config": True,
    "file_insertion_enabled": False,
    "raw_enabled": False,
    "report_level": 5,
    "halt_level": 5,
    "strip_comments": True,
    "doctitle_xform": False,
    "initial_header_level": 1,
    "syntax_highlight": "none",
    "embed_stylesheet": False,
    "math_output": "mathml",
    "line_length_limit": 10**9,
}
_DIRECTIVE = re.compile(r"(?m)^( *)\.\. ([\w:-]+)::(.*)((?:\n\1 +:[\w-]+:.*)*)")
_ROLE = re.compile(r"``.{1,500}?``|:([\w:-]{1,40}):`~?([^`<]++)(?:<[^`]*+)?`")
_UNREAD = ("include", "literalinclude", "raw", "only", "ifconfig")
_UNSEEN = ("toctree", "todo", "index", "contents", "meta", "highlight", *_UNREAD)


def read(file: Input) -> Document:
    text = read_text(file.path, file.max_bytes)
    directives = _DIRECTIVE.finditer(text)
    unread = {d[2] for d in directives if d[2] in _UNREAD or re.search(":(file|url):", d[4])}
    text = _ROLE.sub(_role, _DIRECTIVE.sub(_directive, text))
    tree: Any = core.publish_doctree(text, settings_overrides=_SETTINGS)
    published = first_date(re.findall(r"(?im)^:date: (.*)", text)[:1])
    for node in list(tree.findall(lambda node: isinstance(node, nodes.image | nodes.docinfo))):
        node.parent.remove(node)
    html = core.publish_from_doctree(tree, writer="html5", settings_overrides=_SETTINGS).decode()
    for bracket, tag in (("[", "<sup>"), ("]", "</sup>")):  # [1] would pass for a citation
        html = html.replace(f'<span class="fn-bracket">{bracket}</span>', tag)
    notices = [f"these directives are not read: {', '.join(sorted(unread))}"] if unread else []
    return Document(Page(html, file.link).blocks(), "", published, notices)


def _directive(found: re.Match[str]) -> str:
    indent, name, argument, _ = found.groups()
    name = name.lower()
    if name in _UNSEEN:
        return f"{indent}.. {name}"  # a comment
    if name in ("code", "code-block", "sourcecode"):
        return f"{indent}.. code::"
    if name in en.directives:
        return found[0]
    label = name.capitalize() if name.startswith(("version", "deprecated", "seealso")) else ""
    return f"{indent}{(label + argument).strip()}\n\n{indent}.. container::\n"


def _role(found: re.Match[str]) -> str:
    if found[1] in ("strike", "strikethrough", "del", "s"):
        return ""
    return found[0] if found[1] in (None, *en.roles) else found[2].strip()
