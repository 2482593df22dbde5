import pytest

from support.live import serving


@pytest.fixture
def api(server):
    with serving() as running:
        yield running
