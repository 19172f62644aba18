"""`python -m tests.support.capped CASE_FOLDER ARGUMENTS`: the command on real paths, under a cap on memory."""

import os
import resource
import sys

from ctxtest.cli import run
from ctxtest.files.machine import Machine
from ctxtest.files.store import DiskStore
from ctxtest.host import Host

MOST_BYTES = 1024**3

if __name__ == "__main__":
    case, *arguments = sys.argv[1:]
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    machine = Machine(f"{case}/home", {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}, system=case, top=case)
    sys.exit(run(arguments, Host(machine, DiskStore(), f"{case}/repo")))
