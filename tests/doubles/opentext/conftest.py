import pytest

from tests.doubles.opentext import ContentServer


@pytest.fixture
def server():
    with ContentServer() as server:
        yield server
