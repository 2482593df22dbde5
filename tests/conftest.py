import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from redraft.core.project import Project

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
OUTSIDE_SETTINGS = ("OPENAI_", "AZURE_OPENAI_", "REDRAFT_", "SERPER_", "BRAVE_", "TAVILY_")

# The same examples on every run, and no failure because the machine is busy.
settings.register_profile(
    "redraft", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("redraft")

# A shell's background job ignores Ctrl-C, and so would every process that a test starts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets an empty data folder, and none of the developer's endpoints or keys."""
    for name in list(os.environ):
        if name.startswith(OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    monkeypatch.setenv("REDRAFT_HOME", str(folder))
    monkeypatch.setenv("STREAMLIT_SECRETS_FILES", str(tmp_path / "secrets.toml"))
    return folder


@pytest.fixture
def project(home):
    """The project that pages, commands and the public functions use too."""
    return Project.default()


@pytest.fixture
def server(monkeypatch):
    """A scripted OpenAI-compatible server on loopback, selected as the endpoint."""
    from support.scripted_server import ScriptedServer

    with ScriptedServer() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789abcdef")
        yield scripted


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public reference data, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the public reference data is not beside this checkout")
    return SHARED_DATA
