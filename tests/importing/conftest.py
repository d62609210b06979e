import json

import pytest


@pytest.fixture
def file(tmp_path):
    """Writes bytes as they are, and text or JSON with a final line break."""

    def write(content, name="reviews.csv"):
        text = content if isinstance(content, bytes | str) else json.dumps(content)
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode() + b"\n")
        return tmp_path / name

    return write
