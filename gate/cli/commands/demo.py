"""`prompt-gate demo`: catch a harmful edit, name its line and repair it, on a small real model."""

import re
import shutil
from argparse import Namespace
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from gate import authoring
from gate.atomic_write import write_atomically
from gate.cli.console import Console
from gate.cli.session import Session
from gate.errors import InputError, MeasureError
from gate.flows.blame.check import check_and_blame
from gate.flows.prepare.local_base import local_trees
from gate.flows.prepare.suites import prepare_check
from gate.flows.refresh import RefreshOptions, refresh
from gate.flows.selection import Selection
from gate.flows.workspace import open_workspace
from gate.providers.calls.pool import Limits
from gate.report.markdown import check_markdown
from gate.report.terminal import refresh_text
from gate.verdict.results.check import CheckResult, Verdict

_ASSETS = Path(authoring.__file__).parent
_DETAILS_BLOCK = re.compile(r"<details><summary>(.*?)</summary>.*?\n</details>\n", re.DOTALL)


def main(args: Namespace, console: Console) -> int:
    if not shutil.which("git"):
        raise InputError("The demo needs git, which is not on PATH. Install it.")
    if not find_spec("ctranslate2"):
        raise InputError(
            'The demo needs the `local` extra. In a clone, run `pip install ".[local]"`.'
        )
    if args.keep is None:
        with TemporaryDirectory(prefix="prompt-gate-demo-") as folder:
            return _Demo(Path(folder), console).run()
    if args.keep.exists() and (args.keep.is_file() or any(args.keep.iterdir())):
        raise InputError("is in use. Name a new or empty folder.", file=str(args.keep))
    return _Demo(args.keep.resolve(), console).run()


class _Demo:
    def __init__(self, root: Path, console: Console) -> None:
        from gate.repo.repository import Repository  # This import fails without git.

        self._root = root
        self._console = console
        self._script = yaml.safe_load((_ASSETS / "demo_edits.yaml").read_bytes())
        self._selection = Selection((self._script["suite"],))
        # A wheel has the example inside the package. A clone has it in prompts/.
        packaged = _ASSETS / "example"
        shutil.copytree(
            packaged if packaged.is_dir() else _ASSETS.parents[1] / "prompts", root / "prompts"
        )
        identity = [("user.name", "Prompt Gate demo"), ("user.email", "demo@localhost")]
        self._git = Repository(root, [*identity, ("commit.gpgsign", "false")]).run

    def run(self) -> int:
        self._git("init", "-q", "--initial-branch=main")
        self._step(1, "On main: record the baseline of a card-dispute classifier")
        tree, options = open_workspace(self._root).tree, RefreshOptions(self._selection)
        result = Session(self._console, Limits()).run(lambda source: refresh(tree, source, options))
        self._console.say(refresh_text(result))
        if result.exit_code():
            return result.exit_code()
        for path, content in result.changes.items():
            write_atomically(self._root / path, content or b"")
        self._commit("Gate the dispute classifier")
        self._propose_edit()
        harmful = last = self._check("harmful")
        summary = f"The harmful edit: {harmful.verdict}."
        if harmful.patch:
            self._apply(harmful.patch)
            last = self._check("repaired")
            summary += f" With the patch: {last.verdict}."
        else:
            summary += " This run found no patch to apply."
        self._console.say(f"\n{summary}\nTo gate a prompt of your own: prompt-gate init --help")
        return MeasureError.exit_code if last.verdict is Verdict.ERROR else 0

    def _propose_edit(self) -> None:
        title, edits = self._script["title"], self._script["edits"]
        self._step(2, f'A pull request edits {len(edits)} lines: "{title}"')
        self._git("checkout", "-q", "-b", "tidy", "main")
        prompt = self._root / "prompts" / self._script["file"]
        text = prompt.read_text("utf-8")
        for edit in edits:
            self._console.say(f"- {edit['old']}\n+ {edit['new']}")
            text = text.replace(edit["old"], edit["new"])
        write_atomically(prompt, text)
        self._commit(title)

    def _apply(self, patch: str) -> None:
        self._step(3, "Apply the patch from the comment, and check again")
        self._console.say(patch)
        self._console.write(self._root / "fix.patch", patch)
        self._git("apply", "fix.patch")
        self._commit("Undo the harmful line")

    def _check(self, name: str) -> CheckResult:
        found = prepare_check(local_trees(open_workspace(self._root), "main"), self._selection)
        session = Session(self._console, Limits())
        result = session.run(lambda source: check_and_blame(found, source))
        comment = check_markdown(result)
        self._console.write(self._root / f"{name}-comment.md", comment)
        lines = re.sub("</?sub>", "", _DETAILS_BLOCK.sub(r"▸ \1", comment)).splitlines()
        self._console.say("\nThe reviewer gets this comment:\n")
        self._console.say("\n".join(f"  │ {line}" for line in lines))
        return result

    def _step(self, number: int, title: str) -> None:
        self._console.say(f"\n[{number}/3] {title}\n")

    def _commit(self, message: str) -> None:
        self._git("add", "--force", "prompts", "baselines")
        self._git("commit", "-q", "--no-verify", "-m", message)
