"""The variables that every agent starts with. Nothing else of the user's environment is passed on."""

import os

from ctxtest.files.machine import Machine

_PRIVATE_FOLDERS = {
    "TMPDIR": "tmp",
    "XDG_CONFIG_HOME": "xdg/config",
    "XDG_DATA_HOME": "xdg/data",
    "XDG_STATE_HOME": "xdg/state",
    "XDG_CACHE_HOME": "xdg/cache",
}


def search_path(machine: Machine) -> str:
    """A relative entry would find the repository's own programs."""
    return os.pathsep.join(filter(os.path.isabs, machine.env.get("PATH", os.defpath).split(os.pathsep)))


def guarded_environment(machine: Machine, cwd: str, folder: str, url: str) -> dict[str, str]:
    """Also makes the folders that it names."""
    private = {name: f"{folder}/{route}" for name, route in _PRIVATE_FOLDERS.items()}
    for path in private.values():
        os.makedirs(path)
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "ALL_PROXY": url, "NO_PROXY": ""}
    return {
        "HOME": machine.home,
        "PATH": search_path(machine),
        "PWD": cwd,
        "LANG": "C.UTF-8",
        **private,
        **proxies,
        **{name.lower(): value for name, value in proxies.items()},
        # Git would run the filters and the monitor that a repository configures, and fetch marketplaces.
        "GIT_DIR": f"{folder}/none",
        "GIT_ALLOW_PROTOCOL": "none",
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
    }


def with_overrides(env: dict[str, str], overrides: dict[str, str]) -> dict[str, str]:
    """A proxy variable has two spellings, and programs differ in which one wins."""
    twins = {name.lower(): value for name, value in overrides.items() if name.lower() in env}
    return env | twins | overrides
