"""Finds act and Gitea. Run as a module, it fetches what the tier needs before the network goes."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "prompt-gate-tests"
WHEELS = CACHE / "wheels"
VERSIONS = {"act": "0.2.87", "gitea": "1.25.5"}
HOW = "Run this tier with `python3 scripts/dev.py forge`."


def find(name):
    return shutil.which(name) or shutil.which(name, path=CACHE / name / "bin")


def program(name):
    """act's servers and Chromium reach beyond loopback if they can, so nothing else may exist."""
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"], text=True)
    only_loopback = [line.split()[0] for line in links.splitlines()] == ["lo"]
    assert only_loopback, f"This needs a network namespace with only loopback. {HOW}"
    assert find(name), f"{name} is not installed. {HOW}"
    return find(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def fetch():
    if not (shutil.which("unshare") and shutil.which("ip")):
        sys.exit("The forge tier cannot run: it needs Linux, with `unshare` and `ip` on PATH.")
    for name, version in VERSIONS.items():
        if find(name):
            continue
        if not shutil.which("micromamba"):
            sys.exit(f"The forge tier cannot run: put {name} {version} or micromamba on PATH.")
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        if subprocess.call([*create, "--prefix", CACHE / name, f"{name}={version}"]):
            sys.exit(f"The forge tier cannot run: micromamba did not install {name} {version}.")
    download = [sys.executable, "-m", "pip", "download", "--quiet", "--only-binary", ":all:"]
    if subprocess.call([*download, "--dest", WHEELS, "-r", ROOT / "image/core.txt"]):
        sys.exit("The forge tier cannot run: pip did not download the action's packages.")


if __name__ == "__main__":
    fetch()
