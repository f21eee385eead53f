import pytest

from lafs.config.data import DataSettings
from lafs.io.dataset import read_dataset


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and return its path as a string."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def read(save):
    """Read the content of a file as a Dataset."""
    return lambda content, name="table.csv", **flags: read_dataset(
        DataSettings(data=save(content, name), **flags)
    )


@pytest.fixture
def read_column(read):
    """Read texts as the column x of a table, and return the Dataset."""

    def read_column(texts, separator=",", **flags):
        rows = [f'"{text}"{separator}{at % 2}{separator}k' for at, text in enumerate(texts)]
        return read("\n".join([separator.join(["x", "target", "other"]), *rows]), **flags)

    return read_column
