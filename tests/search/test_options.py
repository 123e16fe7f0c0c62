import json
from importlib.metadata import EntryPoint

import pytest

from arklex_search.errors import ServiceError, UsageError
from arklex_search.files import validate
from arklex_search.search.options import SearchOptions
from arklex_search.search.providers.base import PROVIDER_REGISTRY
from tests.search.conftest import turn_of

PLUGIN = """
from arklex_search import Provider, ProviderOptions, register_provider

class WikiOptions(ProviderOptions):
    space: str

@register_provider
class Wiki(Provider):
    Options = WikiOptions
"""


@pytest.mark.parametrize(
    "typed", ["Example.ORG", "https://www.example.org/help?a=1", "*.example.org", " example.org. "]
)
def test_a_domain_may_be_typed_in_many_ways(typed):
    assert SearchOptions(include_domains=typed).include_domains == ["example.org"]


@pytest.mark.parametrize(
    ("typed", "code"), [("NO", "NO"), ("norway", "NO"), ("UK", "GB"), ("South Korea", "KR")]
)
def test_a_country_is_a_code_or_a_name(typed, code):
    assert SearchOptions(country=typed).country == code


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"providers": ["brave", "tavly"]}, r"providers\[1\]: .*did you mean 'tavily'"),
        ({"providers": [{"name": "exa", "baseurl": "x"}]}, r"providers\[0\]: .*'base_url'"),
        ({"providers": ["searxng"]}, r"providers\[0\].base_url: Field required"),
        ({"providers": [{"name": "pages", "path": "no.jsonl"}]}, r"\[0\].path: .*not exist"),
        ({"providers": []}, "providers: .*at least 1"),
        ({"country": "Norwya"}, "country: .*did you mean 'norway'"),
        ({"include_domains": "a.org, b.org"}, r"include_domains\[0\]: .*not a domain"),
    ],
)
def test_a_mistake_is_named_with_its_place(options, message, tmp_path):
    with pytest.raises(UsageError, match=f"bot.yaml: .*{message}"):
        validate(SearchOptions, options, tmp_path / "bot.yaml")


def test_the_options_have_a_json_schema():
    assert "ProviderConfig" in SearchOptions.model_json_schema()["$defs"]


@pytest.mark.parametrize("route", ["path", "entry point"])
def test_a_builders_provider_is_loaded(route, tmp_path, monkeypatch):
    (tmp_path / "wiki_provider.py").write_text(PLUGIN)
    entry = {"name": "wiki", "space": "help"}
    if route == "path":
        entry["path"] = "wiki_provider.py"
    else:
        monkeypatch.syspath_prepend(tmp_path)
        offered = [EntryPoint("wiki", "wiki_provider:Wiki", "arklex_search.providers")]
        monkeypatch.setattr("arklex_search.plugins.entry_points", lambda **_: offered)
    (provider,) = validate(SearchOptions, {"providers": entry}, tmp_path / "bot.yaml").providers
    del PROVIDER_REGISTRY["wiki"]
    assert provider.options.space == "help"


def line(name, text, day=None, host="example.org"):
    page = {"url": f"https://{host}/{name}", "title": name, "date": day, "text": text}
    return json.dumps(page, ensure_ascii=False)


@pytest.fixture
def pages(tmp_path, web_of):
    def write(*lines, encoding="utf-8", **options):
        path = tmp_path / "my pages.jsonl"
        path.write_bytes("\r\n\r\n".join(lines).encode(encoding))
        return web_of({"name": "pages", "path": path}, **options)

    return write


async def titles(web, query):
    return [source.title for source in await web.search(query, turn_of())]


async def test_pages_are_ranked_with_their_titles_and_dates(pages):
    turn = turn_of()
    web = pages(
        line("Spa", "The race was wet, unlike Monza.", "2020-01-01"),
        line("Monza", "The race was dry, unlike Spa.", turn.today.isoformat()),
        line("Tea", "A drink."),
    )
    assert await titles(web, "Spa race") == ["Spa", "Monza"]
    assert await titles(web, "latest race") == ["Monza", "Spa"]
    assert await web.search("volcano", turn) == []
    assert turn.log.warnings == ["Searched the sample pages in my pages.jsonl, not the web."]


async def test_pages_are_filtered_before_the_best_are_picked(pages):
    lines = line("Tea", "Tea tea."), line("Shop", "Tea and cake.", host="example.net")
    web, turn = pages(*lines, exclude_domains="example.org", max_results=1), turn_of()
    assert [source.title for source in await web.search("tea", turn)] == ["Shop"]
    assert "the local pages" in turn.log.warnings[0]


async def test_a_changed_file_is_read_again(pages):
    web = pages(line("Old", "Tea."))
    assert await titles(web, "tea") == ["Old"]
    pages(line("Newer", "Tea."))
    assert await titles(web, "tea") == ["Newer"]
    web.providers[0].options.path.write_text("{")
    with pytest.raises(ServiceError, match="line 1"):
        await titles(web, "tea")


async def test_a_local_page_is_read_without_fetching(pages):
    url = "https://example.org/Tea"
    (source,) = await pages(line("Tea", "A drink.")).read([url], turn_of(message=url))
    assert source.passages == ["A drink."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
async def test_pages_as_editors_save_them(encoding, pages):
    web = pages(line("Café", "The café opens.", "20 October 2024"), "", encoding=encoding)
    (source,) = await web.search("cafe", turn_of())
    assert (source.title, str(source.published)) == ("Café", "2024-10-20")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (line("A", "x", "03/04/2024"), "date: .*YYYY-MM-DD"),
        (line("A", "x", "3 days ago"), "date: .*YYYY-MM-DD"),
        ('{"url": "a.org", "text": "x"}', "url: must be"),
        ('{"url": "https://a.org", "txt": "x"}', "did you mean 'text'"),
        ('{"url": "https://a.org", "text": "x", "text": "y"}', "twice"),
        ("{'url': 1}", "not valid JSON"),
    ],
)
async def test_a_bad_page_is_named_by_its_line(bad, message, pages):
    with pytest.raises(UsageError, match=f"my pages.jsonl, line 3: .*{message}"):
        pages(line("Good", "Fine."), bad)
