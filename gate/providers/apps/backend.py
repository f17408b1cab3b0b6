"""Answering a request by running the application, at the commit that the request is from."""

import asyncio
import contextlib
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from gate.errors import InputError, MeasureError, Rejected
from gate.file_tree import Commit, Variant
from gate.folder import Folder
from gate.messages import CHECK, SHIPPED, App, Request
from gate.providers.apps.caches import CacheGuard
from gate.providers.apps.checkout import Place, TemporaryCheckout
from gate.providers.apps.file_reads import FileReads
from gate.providers.apps.functions import Function
from gate.providers.apps.passing_faults import PassingFaults
from gate.providers.apps.processes import AppFailed, Fault, Processes
from gate.providers.apps.runner import Runner
from gate.providers.apps.secrets import Secrets
from gate.providers.apps.servers import Server
from gate.providers.apps.settings import AppSettings, app_environment
from gate.providers.backend import Completion, Retryable
from gate.providers.endpoints import custom_headers

if TYPE_CHECKING:
    from gate.providers.apps.services import Service

_MOST_IDLE_VERSIONS = 4
_SHOWN_ERROR_CHARS = 400
_ERROR_LINE = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)
_UNDERLINE = re.compile(r"^ *[~^]+$", re.MULTILINE)
_NO_TOOL_CALLS = (
    "The application {} never reported `tool_calls`, so the tool checks saw no calls. Have it "
    "return an envelope with that list, even when the list is empty."
)


class AppBackend:
    def __init__(
        self,
        settings: AppSettings,
        env: Mapping[str, str],
        timeout: float,
        concurrency: int,
        notices: dict[str, None],
    ) -> None:
        self._users = settings.require()
        self._settings = settings
        self._timeout = timeout
        self._concurrency = concurrency
        self._notices = notices
        self._noted: dict[tuple[str, str], list[str]] = {}
        """The notices on each topic, for each version."""
        self._reports_tools: set[str] = set()
        self._faults: defaultdict[str, PassingFaults] = defaultdict(lambda: PassingFaults(timeout))
        self._env = app_environment(env)
        self._secrets = Secrets(env, self._users, [settings.url, settings.base_url])
        self._processes = Processes()
        self._versions: dict[str, asyncio.Task[CacheGuard]] = {}
        self._used: defaultdict[tuple[str, str], dict[CacheGuard, App]] = defaultdict(dict)
        """The versions of each application that may have processes, the last used last."""
        self._leftovers = contextlib.ExitStack()
        self._writer = ThreadPoolExecutor(1)

    async def complete(self, request: Request, count: int) -> Completion:
        app = request.app
        assert app
        is_check = request.provider == CHECK
        # A promptfoo config can have hundreds of assertions, too many for a checkout each.
        is_shared = is_check and any(word.startswith(SHIPPED) for word in app.command)
        key = f"{id(app.tree)} {app.folder} {app.files}" if is_shared else app.fingerprint
        if key not in self._versions:
            self._versions[key] = asyncio.create_task(self._prepare(app))
        guard = await asyncio.shield(self._versions[key])
        try:
            if not is_check:
                return await self._reply(guard, request, app)
            place = guard.runner.place
            runner = replace(guard.runner, place=replace(place, command=app.command))
            answer = await (runner if is_shared else guard.runner).call(request)
            return answer[0] if answer else Completion(())
        except AppFailed as failure:
            subject, root = "It" if is_check else "The application", guard.runner.place.root
            raise Rejected(self._describe(subject, failure, root)) from None
        finally:
            if guard.runner.checkout and (refusal := guard.runner.checkout.refusal()):
                raise MeasureError(f"The other commit would not run its own code. {refusal}")

    async def _reply(self, guard: CacheGuard, request: Request, app: App) -> Completion:
        await self._stop_unused(guard, app)
        faults, started = self._faults[app.fingerprint], time.monotonic()
        try:
            answer = await guard.call(request)
        except AppFailed as failure:
            if not faults.may_pass(failure, started):
                self._note("retries", app, [])  # The failure itself will be reported.
                raise
            problem = self._describe("It", failure, guard.runner.place.root)
            self._note("retries", app, [f"A failed call to {app.name} was made again. {problem}"])
            wait = None if isinstance(failure, Fault) else 0.01
            raise Retryable(f"it {failure.problem}", wait=wait) from None
        faults.answered(started)
        self._note("caches", app, guard.notices(app.name))
        self._notices.update(guard.runner.service.notices if guard.runner.service else {})
        if answer is None:
            return Completion(())
        completion, reports_tools = answer
        if reports_tools:
            self._reports_tools.add(app.fingerprint)
        if request.checks_tools:
            is_silent = app.fingerprint not in self._reports_tools
            self._note("tools", app, [_NO_TOOL_CALLS.format(app.name)] * is_silent)
        return completion

    async def _stop_unused(self, guard: CacheGuard, app: App) -> None:
        used = self._used[app.folder, app.name]
        used[guard] = used.pop(guard, app)
        for old, version in list(used.items())[:-_MOST_IDLE_VERSIONS]:
            # A call to it may have come while it was being stopped.
            if await old.stop_if_idle() and old in list(used)[:-_MOST_IDLE_VERSIONS]:
                used.pop(old, None)
                if isinstance(version.tree, Variant) and (checkout := old.runner.checkout):
                    self._versions.pop(version.fingerprint, None)  # Each may fill much of a disk.
                    self._writer.submit(shutil.rmtree, checkout.root, ignore_errors=True)

    def _note(self, topic: str, app: App, notices: Iterable[str]) -> None:
        """What is known now replaces what was said before."""
        for notice in self._noted.get((topic, app.fingerprint), ()):
            self._notices.pop(notice, None)
        self._noted[topic, app.fingerprint] = list(notices)
        for texts in self._noted.values():
            self._notices.update(dict.fromkeys(texts))

    async def close(self) -> None:
        try:
            for task in self._versions.values():
                task.cancel()
            await asyncio.gather(*self._versions.values(), return_exceptions=True)
        finally:
            with self._leftovers:  # Also where a second signal interrupts this.
                self._leftovers.callback(self._writer.shutdown)
                await self._processes.close()

    async def _prepare(self, app: App) -> CacheGuard:
        python, root = self._python(), self._users.root
        if app.function and not python:
            name = self._settings.python or "python"
            raise InputError(f"There is no program {name}. Name the app's Python with --python.")
        app = replace(app, command=app.serve) if app.serve else app
        is_here = isinstance(app.tree, Commit) and app.tree.commit == self._settings.commit
        if is_here or isinstance(app.tree, Folder) or (app.http and not app.serve):
            runner = self._runner(
                app, Place(root, root / app.folder, self._env, app.command, python)
            )
        else:
            runner = await self._check_out(app)
        reads = self._leftovers.enter_context(contextlib.closing(FileReads(app.tree.paths())))
        return CacheGuard(runner, reads, lambda: self._check_out(app, mirror=True))

    async def _check_out(self, app: App, *, mirror: bool = False) -> Runner:
        scratch = tempfile.TemporaryDirectory(prefix="prompt-gate-", ignore_cleanup_errors=True)
        self._leftovers.enter_context(scratch)
        checkout = TemporaryCheckout(app, self._users, Path(scratch.name).resolve())
        write = checkout.mirror if mirror else checkout.write
        try:
            await asyncio.wrap_future(self._writer.submit(write))
            if app.setup and not mirror:
                await checkout.set_up(self._processes, self._env, self._python())
        except OSError as error:
            raise MeasureError(f"The temporary checkout cannot be written: {error}") from None
        except AppFailed as failure:
            subject = "In the temporary checkout, `setup`"
            raise MeasureError(self._describe(subject, failure, checkout.root)) from None
        placed = self._writer.submit(checkout.place, self._env, self._python())
        return self._runner(app, await asyncio.wrap_future(placed), checkout)

    def _runner(self, app: App, place: Place, checkout: TemporaryCheckout | None = None) -> Runner:
        function = app.function and Function(
            place, app.function, self._processes, self._concurrency
        )
        service = self._service(app, place) if app.http else None
        return Runner(
            place, checkout, function, self._processes, self._timeout, self._secrets, service
        )

    def _service(self, app: App, place: Place) -> "Service":
        from gate.providers.apps.services import Service

        assert app.http
        head, base = self._settings.url, self._settings.base_url
        url = head if app.http.get("is_head") else base
        if not (app.serve or url):
            raise MeasureError(
                f"The service {app.name} has no address. Pass --url, or give the action the "
                "input `url`. To start it here, give the `app` block a `serve` command."
            )
        if app.serve and (head or base):
            self._notices[f"{app.name} was started with `serve`, so no address was used."] = None
        where = Server(place, self._processes, 2 * self._timeout) if app.serve else url
        name = app.name if app.serve else "--url" if url == head else "--base-url"
        return Service(app.http, where, custom_headers("app", self._env), name)

    def _python(self) -> str:
        names = [self._settings.python] if self._settings.python else ["python", "python3"]
        for name in names:
            if found := shutil.which(name, path=self._env.get("PATH")):
                return str(Path(found).absolute())  # Resolving the link would leave its venv.
        return ""

    def _describe(self, subject: str, failure: AppFailed, root: Path) -> str:
        errors = self._secrets.hide_in_errors(failure.errors)
        errors = _UNDERLINE.sub("", errors.replace(f"{root}/", ""))
        end = " ".join(errors.split())[-_SHOWN_ERROR_CHARS:]
        # Node prints the message first, and then every field of the error.
        for line in _ERROR_LINE.findall(errors)[-1:]:
            start = " ".join(line.split())[: _SHOWN_ERROR_CHARS // 2]
            end = end if start in end else f"{start} … {end[-_SHOWN_ERROR_CHARS // 2 :]}"
        return f"{subject} {failure.problem}." + (f" Its error output ends: {end}" if end else "")
