import pytest

from support.live import serving


@pytest.fixture
def api(project, server):
    with serving(project) as running:
        yield running
