import pytest

from somcli.formats import source
from somcli.formats.text import parser


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, and returns its path."""

    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a small table span many blocks."""
    monkeypatch.setattr(parser, "_PIECE_CHARACTERS", 40)
    monkeypatch.setattr(parser, "_FIRST_PIECE_CHARACTERS", 200)
    monkeypatch.setattr(source, "BLOCK_CELLS", 30)
