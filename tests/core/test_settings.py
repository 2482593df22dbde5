import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from redraft.core import settings
from redraft.core.settings import (
    SettingsError,
    clean_host,
    clean_url,
    load_settings,
    redact,
    save_secret,
    save_settings,
    secret,
    secret_source,
)


def test_settings_are_kept_with_keys_from_a_newer_version():
    path = settings.home() / "settings.json"
    path.write_text('{"from_the_future": 1}', encoding="utf-16")
    edited = load_settings()
    edited.allowed_hosts.append("wiki.internal")
    assert load_settings().allowed_hosts == []
    save_settings(edited)
    assert json.loads(path.read_text()) == {
        "allowed_hosts": ["wiki.internal"],
        "from_the_future": 1,
    }


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("{", "is damaged"),
        ("[]", "names and values"),
        ('{"timeout_seconds": -1}', "timeout_seconds"),
        ('{"endpoints": [{"name": "a", "url": "nowhere"}]}', "bad endpoint"),
    ],
)
def test_a_bad_file_is_named(content, words):
    (settings.home() / "settings.json").write_text(content)
    with pytest.raises(SettingsError, match=rf"settings\.json.*{words}"):
        load_settings()


def test_a_data_folder_that_cannot_be_made_is_named(home):
    home.touch()
    with pytest.raises(SettingsError, match="REDRAFT_HOME"):
        settings.home()


def test_a_key_comes_from_the_environment_then_streamlit_then_the_file(tmp_path, monkeypatch):
    monkeypatch.delenv("STREAMLIT_SECRETS_FILES", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.chdir(tmp_path)
    assert secret("BRAVE_API_KEY") is None
    save_secret("BRAVE_API_KEY", " one\n")
    assert (secret("BRAVE_API_KEY"), secret_source("BRAVE_API_KEY")) == ("one", "saved")
    (tmp_path / ".streamlit").mkdir()
    (tmp_path / ".streamlit" / "secrets.toml").write_text('BRAVE_API_KEY = "from-streamlit"')
    assert secret("BRAVE_API_KEY") == "from-streamlit"
    monkeypatch.setenv("BRAVE_API_KEY", "three")
    assert (secret("BRAVE_API_KEY"), redact("from-streamlit")) == ("three", "[redacted]")


def test_keys_saved_at_once_are_all_kept_for_the_owner_only(home):
    names = [f"KEY_{number}" for number in range(6)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(save_secret, names, names))
    save_secret("KEY_0", None)
    assert list(map(secret, names)) == [None, *names[1:]]
    assert stat.S_IMODE((home / "secrets.json").stat().st_mode) == 0o600


def test_keys_are_redacted_however_they_are_written_but_words_are_not(monkeypatch):
    save_secret("anything", 'abc/123"def456')
    monkeypatch.setenv("REDRAFT_API_TOKENS", "first-token-1, second-token-2")
    monkeypatch.setenv("OPENAI_API_KEY", "ollama")
    text = 'abc/123"def456 abc%2F123%22def456 abc/123\\"def456 second-token-2 ollama'
    assert redact(text) == "[redacted] " * 4 + "ollama"


def test_addresses_have_one_spelling():
    assert clean_url(" HTTPS://Api.Example/v1/chat/completions/ ") == "https://api.example/v1"
    assert clean_host("https://Wiki.Example:8080/page") == "wiki.example:8080"
    for bad in ("*.example", "10.0.0.0/8"):
        with pytest.raises(SettingsError, match="not a host"):
            clean_host(bad)


@pytest.mark.parametrize(
    "url", ["", "host:80", "ftp://h", "http://h:port", "http://u:hunter2@h", "http://h?key=hunter2"]
)
def test_a_bad_address_is_refused_without_being_repeated(url):
    with pytest.raises(SettingsError) as raised:
        clean_url(url)
    assert "hunter2" not in str(raised.value)


def test_assets_are_found():
    assert (settings.asset_root() / "pages" / "settings.py").is_file()
