"""Where an application runs: in the user's checkout, or in a temporary one of another commit.

Whatever leads from a temporary checkout back to the user's code is redirected or refused.
Otherwise the control would run head's code, and every loss would look like drift.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from gate.errors import MeasureError
from gate.file_tree import Commit, Variant
from gate.folder import Folder
from gate.messages import App
from gate.providers.apps.file_reads import walk
from gate.providers.apps.node_modules import copy_node_modules
from gate.providers.apps.processes import Processes

INJECTED = Path(__file__).with_name("injected")
SETUP_SECONDS = 900
_CODE = re.compile(r"\.(pyc?|[cm]?[jt]sx?|rb|sh|jar|class|so|wasm)")
"""An ignored file of code may have been built from head's."""
_MAKE_VENV = (
    "import site, sys, venv; venv.create(sys.argv[1], symlinks=True); "
    "print(*site.getsitepackages(), sep='\\n')"
)
_ADD_SETUP = (
    "Give the suite's `app` block a `setup` command, such as [npm, ci], and merge that first."
)


@dataclass(frozen=True)
class Place:
    root: Path
    folder: Path
    """The suite's folder, where commands run."""
    env: Mapping[str, str]
    command: tuple[str, ...]
    python: str


class TemporaryCheckout:
    def __init__(self, app: App, users: Folder, scratch: Path) -> None:
        self.root = scratch / "checkout" / users.root.name
        self._app = app
        self._users = users
        self._scratch = scratch
        self._venv = scratch / "venv"
        if self.root.is_relative_to(users.root):
            raise MeasureError("TMPDIR is inside the repository. Set it to a folder outside.")

    def write(self) -> None:
        """Write the version's files. With no `setup`, it borrows the user's dependencies."""
        app, users = self._app, self._users
        if isinstance(app.tree, Variant):
            self._write_variant(app.tree)
        elif isinstance(app.tree, Commit):
            app.tree.check_out(self.root)
        else:
            raise MeasureError("This version of the application is in no commit, so it cannot run.")
        folders = {folder for path in app.tree.paths() for folder in PurePosixPath(path).parents}
        tracked = set(users.paths())
        for keys in (folder / name for folder in folders for name in (".env", ".env.local")):
            ignored = (users.root / keys).is_file() and str(keys) not in tracked
            if ignored and not os.path.lexists(self.root / keys):
                (self.root / keys).symlink_to(users.root / keys)
        for folder, files, _ in walk(users.root) if app.borrows_data else ():
            for path in ((folder / name).relative_to(users.root) for name in files):
                is_data = str(path) not in tracked and not _CODE.fullmatch(path.suffix)
                if is_data and not os.path.lexists(self.root / path):
                    self._file(str(path)).symlink_to(users.root / path)
        if not app.setup and (copy := copy_node_modules(users.root, self.root, folders)):
            problem = f"{copy} is a copy of a package in your checkout"
            if isinstance(app.tree, Commit):
                problem += f", so {app.tree.commit[:7]} would not run its own code. {_ADD_SETUP}"
            raise MeasureError(problem)

    def _write_variant(self, variant: Variant) -> None:
        """With no ignored file, as one may have been built from head's code, or be written to."""
        if isinstance(variant.tree, Commit):
            variant.tree.check_out(self.root)
        else:
            for path in self._users.paths():
                if (source := self._users.root / path).is_symlink() or source.is_file():
                    shutil.copy2(source, self._file(path), follow_symlinks=False)
        for path, data in variant.files.items():
            if data is None:
                self._file(path).unlink(missing_ok=True)
            else:
                self._file(path).write_bytes(data)

    def _file(self, path: str) -> Path:
        if not Path(os.path.realpath(file := self.root / path)).is_relative_to(self.root):
            raise MeasureError(f"{path} is behind a link that leaves the temporary checkout.")
        file.parent.mkdir(parents=True, exist_ok=True)
        return file

    def mirror(self) -> None:
        """Copy the user's checkout as it is, with a link in place of each file that git ignores."""
        users, tracked, folders = self._users.root, set(self._users.paths()), []
        for folder, files, unwalked in walk(users):
            folders.append(inside := PurePosixPath(folder.relative_to(users)))
            (self.root / inside).mkdir(parents=True)
            for name in {*files, *unwalked} - {".git", "__pycache__", "node_modules"}:
                if str(inside / name) in tracked:
                    shutil.copy2(folder / name, self.root / inside / name, follow_symlinks=False)
                else:
                    (self.root / inside / name).symlink_to(folder / name)
        if copy := copy_node_modules(users, self.root, folders):
            raise MeasureError(f"{copy} is a copy of a package in your checkout.")

    async def set_up(self, processes: Processes, env: Mapping[str, str], python: str) -> None:
        """Run `setup`. Python's installers get an empty environment, so that head's is spared."""
        folder, shared = self.root / self._app.folder, []
        env = self._moved_env(env)
        env.pop("UV_PROJECT_ENVIRONMENT", None)
        if python:
            command = python, "-I", "-c", _MAKE_VENV, str(self._venv)
            listed = await processes.run(command, folder, env, SETUP_SECONDS, b"")
            shared = [Path(os.fsdecode(line)) for line in listed.splitlines()]
            env |= {"VIRTUAL_ENV": str(self._venv), "PIP_PYTHON": str(self._venv / "bin/python")}
        before = _installed(shared)
        await processes.run(self._app.setup, folder, env, SETUP_SECONDS)
        if _installed(shared) != before:
            raise MeasureError(
                "`setup` changed the Python environment that head runs in, so the two cannot be "
                "compared. Install your packages again, and make `setup` use pip 22.3 or later, "
                "or an environment inside its own checkout."
            )

    def place(self, env: Mapping[str, str], python: str) -> Place:
        """Call this after `setup`, which may have made a Python environment or a link."""
        for link in self._links_to_users_code(self.root, set()):
            raise MeasureError(
                f"{link} leads back to your checkout, so the other commit would not run its own "
                "code. Make `setup` install the dependencies instead of linking them."
            )
        settings = self._scratch / "settings.json"
        files = [PurePosixPath(path) for path in self._app.files if path.endswith(".py")]
        guard = {
            "users": str(self._users.root),
            "temporary": str(self.root),
            "packages": [str(path) for path in self._venv.glob("lib/*/site-packages")],
            "refusal": str(self._scratch / "refusal"),
            "names": sorted({part for file in files for part in file.with_suffix("").parts}),
        }
        settings.write_text(json.dumps(guard))
        env = self._moved_env(env) | {"PROMPT_GATE_CHECKOUT": str(settings)}
        env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(INJECTED), env.get("PYTHONPATH")]))
        command = list(map(self._moved, self._app.command))
        if command and "/" not in command[0]:  # `npm link` puts a link to the code on the path.
            found = shutil.which(command[0], path=env.get("PATH")) or ""
            command[0] = self._moved(found) if self._moved(found) != found else command[0]
        folder = self.root / self._app.folder
        return Place(self.root, folder, env, tuple(command), self._moved(python))

    def refusal(self) -> str | None:
        """Why Python stopped, if it found that it would have run the user's code."""
        path = self._scratch / "refusal"
        return path.read_text() if path.exists() else None

    def _moved_env(self, env: Mapping[str, str]) -> dict[str, str]:
        return {
            name: os.pathsep.join(map(self._moved, value.split(os.pathsep)))
            for name, value in env.items()
        }

    def _moved(self, text: str) -> str:
        """A path into the user's checkout becomes ours, if we have that file or folder."""
        if not text.startswith("/"):
            return text
        for path in (Path(text), Path(os.path.realpath(text))):
            if path.is_relative_to(self._users.root):
                ours = self.root / path.relative_to(self._users.root)
                if os.path.exists(ours):  # noqa: PTH110 (Path.exists raises for a long name.)
                    return str(ours)
        return text

    def _links_to_users_code(self, top: Path, seen: set[str]) -> Iterator[Path]:
        for folder, folders, files in os.walk(top):
            for link in filter(Path.is_symlink, (Path(folder, name) for name in folders + files)):
                target = os.path.realpath(link)
                if target in seen or Path(target).is_relative_to(self.root):
                    continue
                seen.add(target)
                if Path(os.path.realpath(self._moved(target))).is_relative_to(self.root):
                    yield link
                elif "node_modules" in link.parts:
                    yield from self._links_to_users_code(link, seen)


def _installed(folders: list[Path]) -> dict[Path, int]:
    found = (path for folder in folders for path in folder.glob("*-info"))
    return {path: path.lstat().st_mtime_ns for path in found}
