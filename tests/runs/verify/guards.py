"""Shows that something fires when an agent is started plainly, and not under `verify`."""

import json

from tests.support.sandbox import real_program

# Answers every request, so that the agent also gets to the end of its turn.
_PLAIN_START = """
import json, os, subprocess, sys
from ctxtest.runs.verify.recorder import recording
with recording(lambda _: False) as model:
    command, env = json.loads(sys.argv[1].replace("{url}", model.url))
    subprocess.run(command, env=os.environ | env, timeout=60)
    subprocess.run(["sleep", "0.3"])
"""
# Another server on the sandbox's loopback, for a setting to point at.
_WITH_DECOY = """
import pathlib, socket, subprocess, sys, threading
def watch(server=socket.create_server(("127.0.0.1", 18099))):
    while True:
        with server.accept()[0] as caller:
            pathlib.Path("/case/fired/decoy").touch()
            caller.recv(65536)
            caller.sendall(b"HTTP/1.0 400 Bad Request\\r\\n\\r\\n")
threading.Thread(target=watch, daemon=True).start()
sys.exit(subprocess.run(sys.argv[1:]).returncode)
"""
DECOY = "http://127.0.0.1:18099"


def fire(name):
    return f"touch /case/fired/{name}"


def check_guard(box, agent, arguments, env, expected, status="agrees"):
    fired = box.root / "fired"
    fired.mkdir()
    before = box.files()
    result = box.python(_WITH_DECOY, "context-test", "verify", "--target", agent, "--format", "json")
    (outcome,) = json.loads(result.stdout)["targets"]
    assert outcome["status"] == status, outcome
    after = box.files()
    assert after == before, [name for name in before | after if before.get(name, 0) != after.get(name, 0)]
    box.python(_WITH_DECOY, "python", "-c", _PLAIN_START, json.dumps([[real_program(agent), *arguments], env]))
    in_control = {path.name for path in fired.iterdir()}
    assert in_control == set(expected), in_control


def check_refusal(box, agent, *named):
    """The agent is not even asked for its version."""
    (box.root / "fired").mkdir()
    report = box.install(agent, f"#!/bin/sh\n{fire('agent')}").verify("--target", agent)
    (outcome,) = report["targets"]
    assert (report["exitCode"], outcome["status"]) == (2, "refused")
    assert all(word in outcome["reason"] for word in named), outcome["reason"]
    assert not (box.root / "fired/agent").exists()
