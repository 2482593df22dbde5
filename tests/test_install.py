import os
import subprocess
import sys
import urllib.request
import zipfile

import psutil

from support.browser import ROOT, RunningApp

OPEN_ASK = """
import redraft
from redraft.core.settings import asset_root
from streamlit.testing.v1 import AppTest

app = AppTest.from_file(asset_root() / "pages" / "shell.py", default_timeout=120).run()
assert not app.exception and not app.error
print(redraft.__file__, app.title[0].value)
"""


def test_the_wheel_serves_the_app_away_from_the_checkout(tmp_path, server):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    assert {path.name.partition("-")[0] for path in site.iterdir()} == {"redraft"}
    needed = [ROOT / "app.py", ROOT / ".streamlit" / "config.toml"]
    needed += [*(ROOT / "data").rglob("*.*"), *(ROOT / "pages").rglob("*.*")]
    needed += [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")]
    for file in (file for file in needed if file.suffix != ".pyc"):
        assert (site / "redraft" / file.relative_to(ROOT)).read_bytes() == file.read_bytes()

    installed = {"PYTHONPATH": str(site)}
    opened = subprocess.check_output(
        [sys.executable, "-c", OPEN_ASK], cwd=tmp_path, env=os.environ | installed, text=True
    )
    assert opened.split() == [str(site / "redraft" / "__init__.py"), "Ask"]

    command = [sys.executable, "-c", "from redraft.cli.main import main; main()", "--port"]
    with RunningApp(installed, command) as app:
        sockets = psutil.Process(app.process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}
        with urllib.request.urlopen(f"{app.url}/v1/models") as models:
            assert b'"reflect"' in models.read()
