"""A Markdown or MDX page is read as its reader sees it."""

import pytest

from arklex_search import UsageError
from tests.readers.files import LINK, TABLE, TABLE_AS_READ


@pytest.mark.parametrize(
    ("kind", "data"), [("md", "$49<sup>1</sup> a year"), ("mdx", "$49[^1] a year")]
)
def test_a_raised_digit_never_joins_a_number(text_of, kind, data):
    assert text_of(kind, data) == "$49¹ a year"


def test_a_raised_digit_stays_raised_in_a_heading(reading):
    assert [
        section.title for section in reading("md", "# 10<sup>6</sup> calls\nText").sections
    ] == ["10⁶ calls"]


@pytest.mark.parametrize("data", ["Now ~~240~~ 190 euros", "<s>\n\n240\n\n</s>\n\nNow 190 euros"])
def test_struck_text_is_not_current(text_of, data):
    assert text_of("md", data) == "Now 190 euros"


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("md", "<!-- Secret\n\n```\nSecret\n```\n-->\nShown <!-- Secret -->\n\n[//]: # (Secret)"),
        (
            "md",
            "{% comment %}\nSecret\n{% endcomment %}\n<div hidden>\n\nSecret\n\n</div>\n\nShown",
        ),
        ("md", "---\n# Secret\nowner: Secret\n---\nShown"),
        ("md", "\n--- \nowner: [Secret: &\n...\nShown"),
        ("md", "+++\nowner = 'Secret'\n+++\nShown"),
        ("mdx", "{/* Secret\n\nSecret */}\n<p style={{display: 'none'}}>Secret</p>\n\nShown"),
    ],
)
def test_what_nobody_can_see_is_not_read(text_of, kind, data):
    assert text_of(kind, data) == "Shown"


def test_a_draft_is_not_read(text_of):
    with pytest.raises(UsageError, match="draft"):
        text_of("md", "---\ndraft: true\n---\nSecret")


def test_each_value_is_under_its_own_header(text_of):
    assert text_of("md", TABLE) == TABLE_AS_READ


def test_a_list_keeps_its_numbers(text_of):
    assert text_of("md", "3. Pack\n3. Post") == "3. Pack\n4. Post"


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("md", f'[form]({LINK}){{:target="\\_blank"}} ![x](y.png)'),
        ("md", f"[{{% icon pen %}} **form**][1]\n\n[1]: {{{{site.baseurl}}}}{LINK}"),
        ("mdx", f"<a href={{useBaseUrl('{LINK}')}}>form</a>"),
        ("mdx", f'<Link to="{LINK}">form</Link>'),
    ],
)
def test_a_link_keeps_its_address(text_of, kind, data):
    assert text_of(kind, data) == f"[form]({LINK})"


@pytest.mark.parametrize(
    ("kind", "written", "text"),
    [
        ("md", "{% callout info %}\nKeep *it*.\n{% image a.png A %}\n{% endcallout %}", "Keep it."),
        ("md", "<div>\n{% capture a %}\n- One\n{% endcapture %}\n{{ a | markdownify }}", "- One"),
        ("md", ":::tip[Save]\nPay yearly.\n:::", "Tip: Save\n\nPay yearly."),
        ("md", '!!! note "Save"\n\n    Pay yearly.', "Note: Save\n\nPay yearly."),
        ("md", "> [!NOTE]\n> Pay yearly.", "Note\n\nPay yearly."),
        ("md", '{{< note >}}Pay [now]({{< ref "pay" >}}).{{< /note >}}', "Pay [now](pay)."),
        ("md", "---\nfee: 9.50\n---\nPay {{ page.fee }} or {{ site.fee }}.", "Pay 9.50 or …."),
        ("md", "{% if eu %}14{% else %}30{% endif %} days", "14 / 30 days"),
        (
            "md",
            "Type `{{ a }} <b>`, {name} or max\\_size.",
            "Type `{{ a }} <b>`, {name} or max_size.",
        ),
        (
            "md",
            "- A\n  ```html\n  <!-- {% a %} -->\n  ```",
            "- A\n  ```\n  <!-- {% a %} -->\n  ```",
        ),
        ("md", "Code:\n\n    <div> # a", "Code:\n\n```\n<div> # a\n```"),
        (
            "md",
            "import {A,\n  B} from './a';\n\nimport duty is due from 'Day 1'.",
            "import duty is due from 'Day 1'.",
        ),
        ("mdx", "export const a = {\n  b: 1,\n\n};\n\n<Box\n  on={() => a > 1}\n/>\nText", "Text"),
        (
            "mdx",
            '<Tabs>\n  <Tab label="iOS">\n\n    Tap **Go**.\n  </Tab>\n</Tabs>',
            "iOS\n\nTap Go.",
        ),
    ],
)
def test_a_generators_markup_leaves_text_and_links(text_of, kind, written, text):
    assert text_of(kind, written) == text


def test_front_matter_that_nests_too_deep_to_parse_costs_only_itself(reading):
    (section,) = reading("md", f"---\ntitle: Fees\nlist:\n  {'- ' * 2000}a\n---\nShown").sections
    assert (section.title, section.passages) == ("Fees", ["Shown"])
