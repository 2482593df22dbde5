import errno
import os
import subprocess
import sys

import pytest

from redraft.core.files import WriteError, replacing, require_writable

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and devices")


@pytest.fixture
def good(tmp_path):
    (tmp_path / "good.csv").write_bytes(b"old")
    return tmp_path / "good.csv"


def test_the_old_file_stays_until_the_new_one_is_whole(good):
    require_writable(good)
    with replacing(good) as file:
        file.write(b"new")
        file.flush()
        assert good.read_bytes() == b"old"
    assert good.read_bytes() == b"new"
    assert list(good.parent.iterdir()) == [good]


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [
        (OSError(errno.ENOSPC, "No space"), WriteError, "good.csv: the disk is full"),
        (KeyboardInterrupt("stop"), KeyboardInterrupt, "stop"),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(good, failure, raised, words):
    with pytest.raises(raised, match=words), replacing(good) as file:
        file.write(b"half")
        raise failure
    assert good.read_bytes() == b"old"
    assert list(good.parent.iterdir()) == [good]


def test_a_place_that_cannot_be_written_is_refused_beforehand(tmp_path):
    with pytest.raises(WriteError, match="No such file"):
        require_writable(tmp_path / "missing" / "a.csv")
    with pytest.raises(WriteError, match="it is a folder"):
        require_writable(tmp_path)
    require_writable(tmp_path / ("long" * 60))
    assert list(tmp_path.iterdir()) == []


@posix
def test_a_link_is_followed_and_permissions_are_kept(good, tmp_path):
    good.chmod(0o640)
    (link := tmp_path / "link").symlink_to(good)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), good.read_bytes()) == (True, b"new")
    assert good.stat().st_mode & 0o777 == 0o640
    with replacing(good, private=True) as file:
        file.write(b"secret")
    assert good.stat().st_mode & 0o777 == 0o600


@posix
def test_standard_output_is_written_to_whether_a_pipe_or_a_file(good):
    code = (
        "import pathlib, redraft.core.files\n"
        "with redraft.core.files.replacing(pathlib.Path('/dev/stdout')) as f: f.write(b'+new')"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"+new"
    with good.open("ab") as appended:
        subprocess.run([sys.executable, "-c", code], stdout=appended, check=True)
    assert good.read_bytes() == b"old+new"
