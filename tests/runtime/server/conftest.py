import pytest

from tests.runtime.server.serving import running


@pytest.fixture(scope="module")
def client():
    with running() as client:
        yield client
