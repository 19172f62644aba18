"""Windows' own CPython under Wine, with this checkout installed in it."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
PYTHON_VERSION = "3.12"
KEPT = CHECKOUT / ".tools/windows"
"""Python and the dependencies, which stay from one run to the next."""
PROGRAMS = {
    "wine": "apt-get install wine wine64",
    "x86_64-w64-mingw32-ld": "apt-get install binutils-mingw-w64-x86-64",
    "micromamba": "it fetches Python for Windows from conda-forge",
}


def what_is_missing():
    """Return why this machine cannot run it, or None."""
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        return "Wine is set up only on Linux for x86-64"
    return next((f"needs {name}: {advice}" for name, advice in PROGRAMS.items() if not shutil.which(name)), None)


def check_call(*command, **options):
    done = subprocess.run(command, input=b"", capture_output=True, timeout=600, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")


def install_python():
    """Return the folder of Python for Windows, with the package's dependencies in it."""
    python, stamp = KEPT / "python", KEPT / "installed"
    dependencies = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]
    dependencies.append("colorama")  # Click wants it on Windows alone, and pip judges that by the system it runs on.
    wanted = json.dumps([PYTHON_VERSION, dependencies])
    if stamp.exists() and stamp.read_text() == wanted:
        return python
    shutil.rmtree(KEPT, ignore_errors=True)
    places = ["--root-prefix", KEPT / "mamba", "--prefix", python]
    packages = ["--platform", "win-64", "--channel", "conda-forge", f"python={PYTHON_VERSION}"]
    check_call("micromamba", "create", "--yes", *places, *packages)
    wheels = ["--platform", "win_amd64", "--python-version", PYTHON_VERSION, "--only-binary", ":all:"]
    install = [sys.executable, "-m", "pip", "install", "--target", python / "Lib/site-packages"]
    check_call(*install, *wheels, *dependencies)
    check_call(*install, "--no-deps", CHECKOUT)  # For the version in reports. The code that runs is the checkout's.
    stamp.write_text(wanted)
    return python


def from_wine(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A Windows of its own in `folder`. The share \\\\srv\\share is its drive C:, and needs no network."""

    def __init__(self, folder, python):
        self._folder, self._python = folder, python
        self.drive = folder / "prefix/drive_c"
        self._env = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            "WINEPATH": f"{from_wine(python)};{from_wine(python / 'Library/bin')}",
            "PYTHONPATH": from_wine(CHECKOUT / "src"),
            "PYTHONPYCACHEPREFIX": r"C:\pycache",
            "CONTEXT_TEST_DEBUG": "1",
        }

    def start(self):
        (self._folder / "prefix").mkdir()
        # Wine's own services keep the streams of the command that starts them, so these get none.
        for command in (["wineserver", "--persistent"], ["wineboot", "--init"], ["wine", "winecfg", "-v", "win10"]):
            nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
            subprocess.run(command, env=self._env, check=True, timeout=300, **nowhere)
        self._add_random_numbers()
        host = self._folder / "prefix/dosdevices/unc/srv"
        host.mkdir(parents=True)
        (host / "share").symlink_to(self.drive)

    def _add_random_numbers(self):
        """jsonschema-rs needs bcryptprimitives.dll, which Wine 8 lacks. One forwarded export does."""
        exports = "LIBRARY bcryptprimitives.dll\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
        (self._folder / "exports.def").write_text(exports)
        library = self.drive / "windows/system32/bcryptprimitives.dll"
        if not library.exists():
            check_call("x86_64-w64-mingw32-as", "-o", "empty.o", cwd=self._folder)
            inputs = ["empty.o", "exports.def"]
            check_call("x86_64-w64-mingw32-ld", "-shared", "-e", "0", "-o", library, *inputs, cwd=self._folder)

    def stop(self):
        """End the processes of this prefix, and no others."""
        subprocess.run(["wineserver", "--kill"], env=self._env)
        subprocess.run(["wineserver", "--wait"], env=self._env)
        shutil.rmtree(self._folder / "prefix")

    def python(self, *arguments, env=None):
        """Return the finished process. Python needs all three streams to be pipes."""
        command = ["wine", self._python / "python.exe", *arguments]
        env = self._env | (env or {})
        return subprocess.run(command, cwd=self.drive, env=env, input=b"", capture_output=True, timeout=300)

    def run(self, folder, *arguments, env=None):
        """Return the finished `context-test`, started in a folder as Windows writes it."""
        start = f"import os; os.chdir({folder!r}); from ctxtest.cli import main; main()"
        return self.python("-c", start, *arguments, env=env)
