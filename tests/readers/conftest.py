import pytest

from arklex_search.documents.formats import read_file


@pytest.fixture
def reading(tmp_path):
    def read(kind, data):
        path, data = tmp_path / f"a.{kind}", data() if callable(data) else data
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return read_file(path, path.name, 10_000_000)

    return read


@pytest.fixture
def text_of(reading):
    return lambda kind, data: "\n\n".join(s.passages[0] for s in reading(kind, data).sections)
