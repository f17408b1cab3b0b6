"""Set up .venv with what a task needs, then run it. Needs only Python 3.11+ and git.

python3 scripts/dev.py demo            the whole loop on a small local model
python3 scripts/dev.py test [ARGS]     the tests that need no key and no download
python3 scripts/dev.py lint            ruff, mypy and the import directions
python3 scripts/dev.py TIER [ARGS]     apps, live, browser, container, install or llamacpp
python3 scripts/dev.py promptfoo       the comparison with promptfoo; needs Linux and Node 22.22+
python3 scripts/dev.py forge [ARGS]    act and a real Gitea; needs Linux, and them or micromamba
python3 scripts/dev.py picture         the README's picture, from Gitea; needs Chromium too
python3 scripts/dev.py bench NAME      a benchmark; benchmarks/README.md lists them
python3 scripts/dev.py gate [ARGS]     prompt-gate itself, with the local models
"""

import hashlib
import os
import platform
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = str(VENV / ("Scripts" if os.name == "nt" else "bin") / "python")
TIERS = {
    "apps": "test",
    "live": "test,local,embeddings",
    "browser": "test,browser",
    "container": "test",
    "install": "test",
    "llamacpp": "test,local",
}
PROMPTFOO = VENV / "promptfoo"
LOOPBACK_UP = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
LOOPBACK_ONLY = ["unshare", "-rn", *LOOPBACK_UP]
# Gitea needs a user who is not root, and `unshare -r` would leave no such user.
AS_SELF = [] if os.name == "nt" or os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
FORGE_NETWORK = ["unshare", "--net", *AS_SELF, *LOOPBACK_UP]
FORGE_TOOLS = [PYTHON, "-m", "tests.forge.tools"]


def plan(task: str, args: list[str]) -> "tuple[str, list[list[str]]] | None":
    """The extras that a task needs, and its commands."""
    if task in TIERS:
        return TIERS[task], [[PYTHON, "-m", "pytest", "-m", task, *args]]
    return {
        "demo": ("local", [[PYTHON, "-m", "gate", "demo", *args]]),
        "gate": ("local,embeddings", [[PYTHON, "-m", "gate", *args]]),
        "test": ("test", [[PYTHON, "-m", "pytest", "-n", "auto", *args]]),
        "promptfoo": (
            "test",
            [
                ["npm", "install", "--prefix", str(PROMPTFOO), "--ignore-scripts", *npm_packages()],
                [*LOOPBACK_ONLY, PYTHON, "-m", "pytest", "-m", "promptfoo", *args],
            ],
        ),
        "forge": (
            "test",
            [FORGE_TOOLS, [*FORGE_NETWORK, PYTHON, "-m", "pytest", "-m", "forge", *args]],
        ),
        "picture": (
            "test,local,browser",
            [FORGE_TOOLS, [*FORGE_NETWORK, PYTHON, "-m", "tests.forge.picture", *args]],
        ),
        "bench": ("bench", [[PYTHON, "-m", "benchmarks." + "".join(args[:1]), *args[1:]]]),
        "lint": (
            "lint,test,local,embeddings",
            [
                [PYTHON, "-m", "ruff", "check", "."],
                [PYTHON, "-m", "ruff", "format", "--check", "."],
                [PYTHON, "-m", "mypy"],
                [str(Path(PYTHON).with_name("lint-imports"))],
            ],
        ),
    }.get(task)


def npm_packages() -> list[str]:
    """promptfoo's optional packages are very large, and it needs only its database's."""
    processor = "arm64" if platform.machine() == "aarch64" else "x64"
    return ["--omit=optional", "promptfoo@0.126.0", f"@libsql/linux-{processor}-gnu@0.5.29"]


def install(extras: str) -> int:
    """Nothing is done where these extras were installed from this very pyproject.toml."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + extras.encode()).hexdigest()
    stamp = VENV / f"installed-{wanted[:16]}"
    if stamp.exists():
        return 0
    if not (VENV / "pyvenv.cfg").exists() or not Path(PYTHON).with_name("pip").exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing Prompt Gate with [{extras}] into .venv", file=sys.stderr, flush=True)
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--editable", f".[{extras}]"]
    code = subprocess.call(command, cwd=ROOT)
    if code == 0:
        stamp.touch()
    return code


def main() -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Prompt Gate needs Python 3.11 or later.")
    task = plan("".join(sys.argv[1:2]), sys.argv[2:])
    if task is None:
        sys.exit(__doc__)
    extras, commands = task
    code = install(extras)
    for command in commands:
        code = code or subprocess.call(command, cwd=ROOT)
    return code


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
