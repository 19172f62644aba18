"""Runs `test_letter_case.py` on a mounted disk that ignores case. `make platforms` names this file."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

SYSTEM_PYTHON = "/usr/bin/python3"
HERE = Path(__file__).parent


@pytest.fixture
def folded_disk(tmp_path):
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("the folded disk needs Linux, and leave to use /dev/fuse")
    if subprocess.run([SYSTEM_PYTHON, "-c", "import fusepy"], capture_output=True).returncode:
        pytest.skip("the folded disk needs: apt-get install python3-fusepy libfuse2 fuse3")
    stored, mounted = tmp_path / "stored", tmp_path / "mounted"
    stored.mkdir()
    mounted.mkdir()
    command = [SYSTEM_PYTHON, HERE / "folded_disk.py", stored, mounted]
    with open(tmp_path / "log", "w") as log, subprocess.Popen(command, stderr=log) as server:
        try:
            while not mounted.is_mount():
                if server.poll() is not None:
                    said = (tmp_path / "log").read_text()
                    assert said.startswith("fuse"), said  # Anything else is a fault of our own.
                    pytest.skip(f"this machine does not allow the mount: {said.splitlines()[0]}")
                time.sleep(0.05)
            yield mounted
        finally:
            server.terminate()  # It unmounts as it ends.
    assert not mounted.is_mount()


def test_letter_case(folded_disk):
    (folded_disk / "name").touch()
    assert (folded_disk / "NAME").exists()
    command = [sys.executable, "-m", "pytest", "-q", HERE / "test_letter_case.py", f"--basetemp={folded_disk}/tests"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
