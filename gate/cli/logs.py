"""What `init --logs` and `import` share: reading the files, with a progress bar."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from tqdm import tqdm

from gate.authoring.from_logs.traffic import Source
from gate.folder import Folder
from gate.logs.files import log_files
from gate.logs.log import Log, read_log
from gate.logs.types import Call
from gate.text import list_ids

DEFAULT_LIMIT = 500


def log_source(args: Namespace, tree: Folder) -> Source:
    files = log_files(args.logs)
    size = sum(path.stat().st_size for path in files)

    def read(wanted: Callable[[Call], object]) -> Log:
        with tqdm(
            desc="Reading", total=size, unit="B", unit_scale=True, leave=False, disable=None
        ) as bar:
            return read_log(files, bar.update, wanted, 2 * (args.limit or 0))

    real = [path for path in map(Path.resolve, files) if path.is_relative_to(tree.root)]
    inside = {path.relative_to(tree.root).as_posix() for path in real}
    return Source(read, inside, args.limit or DEFAULT_LIMIT, not args.no_redact)


def keep_out_of_git(source: Source, tree: Folder) -> list[str]:
    """The log still holds what the cases were cleaned of."""
    listed = sorted(set(source.paths).intersection(tree.paths()))
    return [f"Keep the log out of git: delete or ignore {list_ids(listed, 1)}."] if listed else []
