import pytest

from redraft.models import sender
from support.calling import Caller


@pytest.fixture
def caller(monkeypatch):
    monkeypatch.setattr(sender, "FIRST_BACK_OFF", 0.001)
    return Caller()


@pytest.fixture(params=["chat", "responses"])
def either_api(request, server, monkeypatch):
    monkeypatch.setenv("REDRAFT_MODEL_API", request.param)
    return request.param
