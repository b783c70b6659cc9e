import pytest

from worker.inputs import ReadOptions, read_rows


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def read(write):
    """The rows of a file with this name and content."""
    return lambda name, content, **options: list(
        read_rows(write(name, content), ReadOptions(**options))
    )


@pytest.fixture
def texts(read):
    """Each row's text, or the reason that it has none."""
    return lambda *file, **options: [
        row.outcome.text if hasattr(row.outcome, "text") else row.outcome.reason
        for row in read(*file, **options)
    ]
