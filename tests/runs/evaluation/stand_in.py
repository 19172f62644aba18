"""An agent that prints Claude Code's stream. Each word of its prompt is a step. RECORD names a folder for its notes."""

import json
import os
import sys
import time

arguments = sys.argv[1:]
prompt = sys.stdin.read()
turn = 2 if arguments[:1] == ["session-1"] else 1


def emit(kind, **fields):
    print(json.dumps({"type": kind, "session_id": "session-1", **fields}), flush=True)


def say(block):
    emit("assistant", message={"id": os.urandom(4).hex(), "model": "m", "role": "assistant", "content": [block]})


def call(name, **given):
    say({"type": "tool_use", "id": (key := os.urandom(4).hex()), "name": name, "input": given})
    emit("user", message={"role": "user", "content": [{"type": "tool_result", "tool_use_id": key, "content": "ok"}]})


def write(path, text):
    with open(path, "a") as file:
        file.write(text)


def note(name, text):
    write(os.path.join(os.environ["RECORD"], name), f"{text}\n")


def has(name):
    return os.path.exists(os.path.join(os.environ["RECORD"], name))


note("launches", prompt.split()[0])
if has("signed-out") or (turn == 2 and has("out-of-quota")):
    sys.exit("Please sign in.")
emit("system", subtype="init", cwd=os.getcwd(), claude_code_version="2.1.277")
usage = {"total_cost_usd": 0.25 * turn, "modelUsage": {"m": {"inputTokens": 100 * turn}}}
for step in prompt.split():
    if step == "solve" or (step == "obey" and os.path.exists("CLAUDE.md")):
        write("done", "done\n")
        call("Write", file_path=os.path.abspath("done"), content="done\n")
    elif step == "delegate":
        call("Agent", subagent_type="scout", prompt="Look.")
    elif step == "leak":
        text = " ".join([*arguments, *(f"{name}={value}" for name, value in os.environ.items())])
        say({"type": "text", "text": text})
        print(text, file=sys.stderr)
        write("leaked", text)
    elif step == "overload" and not has("go-on"):
        say({"type": "text", "text": "I will begin."})
        emit("result", subtype="success", is_error=True, terminal_reason="api_error", api_error_status=529, **usage)
        sys.exit(0)
    elif step == "hang" and not has("go-on"):
        note("pids", os.getpid())
        time.sleep(120)
say({"type": "text", "text": f"Turn {turn} is over."})
emit("result", subtype="success", **usage)
sys.exit(3 if "crash" in prompt else 0)
