"""The `prompt-gate` command."""

import atexit
import gc
import os
import traceback
from argparse import Namespace
from collections.abc import Callable, Sequence

from gate.cli.arguments import build_parser
from gate.cli.console import Console
from gate.cli.signals import interrupt_on_ending_signals
from gate.errors import GateError, MeasureError
from gate.suites.permission import MAY_RUN_CODE

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if args.command is None:
        parser.print_help()
        return GateError.exit_code
    _reduce_garbage_collection()
    console = Console(os.environ)
    interrupt_on_ending_signals()
    permission = MAY_RUN_CODE.set(getattr(args, "run_apps", False))
    try:
        return _import_command(args.command)(args, console)
    except GateError as error:
        console.notify(f"error: {error}")
        return error.exit_code
    except KeyboardInterrupt:
        console.notify("Interrupted. No file was left half written.")
        return INTERRUPTED
    except Exception:
        # Python's own exit code would be 1, which here means a regression.
        console.notify(f"{traceback.format_exc()}This is a bug in Prompt Gate. Please report it.")
        return MeasureError.exit_code
    finally:
        MAY_RUN_CODE.reset(permission)


def _import_command(name: str) -> Callable[[Namespace, Console], int]:  # noqa: C901
    """Import only the command that will run, which keeps start-up short."""
    match name:
        case "action":
            from gate.cli.commands.action import main as command
        case "audit":
            from gate.cli.commands.audit import main as command
        case "check" | "merge":
            from gate.cli.commands.check import main as command
        case "compare":
            from gate.cli.commands.compare import main as command
        case "demo":
            from gate.cli.commands.demo import main as command
        case "history":
            from gate.cli.commands.history import main as command
        case "import":
            from gate.cli.commands.import_logs import main as command
        case "init":
            from gate.cli.commands.init import main as command
        case "pin":
            from gate.cli.commands.pin import main as command
        case "refresh":
            from gate.cli.commands.refresh import main as command
        case "run":
            from gate.cli.commands.run import main as command
        case "schema":
            from gate.cli.commands.schema import main as command
        case "validate":
            from gate.cli.commands.validate import main as command
    return command


def _reduce_garbage_collection() -> None:
    """Modules, suites and replies live until exit, so scanning them for garbage wastes time."""
    gc.set_threshold(20_000)
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)  # Otherwise Python scans them all again when it exits.
