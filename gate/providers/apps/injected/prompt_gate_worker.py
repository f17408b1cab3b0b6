"""Serves calls to one function: a line of JSON in, a line of JSON out.

This runs under the user's Python, from 3.8 on, so it uses only the standard library.
"""

from __future__ import annotations

import asyncio
import contextvars
import dataclasses
import functools
import importlib
import inspect
import json
import os
import queue
import re
import signal
import socket
import ssl
import sys
import threading
import time
import traceback
import uuid
from pathlib import Path
from typing import Any

SENT: contextvars.ContextVar[list[int]] = contextvars.ContextVar("sent")
"""The sizes of what the running call has sent. A reply from memory needs no request."""
TLS_HANDSHAKE = b"\x16"


def count_sent(kind: Any, name: str) -> None:
    send = getattr(kind, name)

    def counted(self: Any, data: Any, *args: Any, **keys: Any) -> Any:
        # One byte is how asyncio wakes its loop, and only a first call shakes hands.
        if len(sent := bytes(data)) > 1 and not sent.startswith(TLS_HANDSHAKE):
            SENT.get([]).append(len(sent))
        return send(self, data, *args, **keys)

    setattr(kind, name, counted)


def load(root: Path, path: str, name: str) -> Any:
    """Import the file as part of its package, if it has one, so that relative imports work."""
    file = root / path
    top = file.parent
    if re.search(rb"(?m)^\s*from \.", file.read_bytes()):
        top = top.parent
    while (top / "__init__.py").exists():
        top = top.parent
    here = Path(__file__).resolve().parent
    sys.path[:] = [str(top), *(entry for entry in sys.path if Path(entry) != here)]
    sys.path += [str(root / folder) for folder in Path(path).parents]
    parts = file.relative_to(top).with_suffix("").parts
    module = importlib.import_module(".".join(part for part in parts if part != "__init__"))
    if Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
        raise ImportError(f"{path} has the same name as {module}. Rename it.")
    return functools.reduce(getattr, name.split("."), module)


def keywords(function: Any, call: dict[str, Any]) -> dict[str, Any]:
    """The variables that the function has parameters for, and all else that the case sends."""
    parameters = list(inspect.signature(function).parameters.values())
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    names = {parameter.name for parameter in parameters[1:]}
    required = {
        p.name for p in parameters[1:] if p.default is p.empty and p.kind != p.VAR_POSITIONAL
    }
    unset = {"files": [], "conversation_id": str(uuid.uuid4())}
    call = {**{key: value for key, value in unset.items() if key in required}, **call}
    lists = {key: call.get(key, []) for key in ("history", "images", "files")}
    chosen = {key: value for key, value in lists.items() if value or (key in names and key in call)}
    if (
        call.get("is_later")
        and "conversation_id" in names
        and not (takes_any or "history" in names)
    ):
        del chosen["history"]  # It keeps its own. A case's written one has failed the first turn.
    offered = {key: call[key] for key in ("conversation_id",) if key in call}
    offered.update(call["vars"])
    return {**chosen, **{k: v for k, v in offered.items() if takes_any or k in names}}


def as_json(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # One of NumPy's.
        return value.tolist()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise TypeError(f"The function returned a {type(value).__name__}. Return text or JSON values.")


def failure(problem: str) -> dict[str, str]:
    ours = tuple(f'  File "{name}' for name in ("<frozen", __file__, importlib.__file__))
    lines = traceback.format_exception(*sys.exc_info())
    own = (line for line in lines if not line.startswith(ours))
    return {"problem": problem, "errors": "".join(own)[-16000:]}


async def awaited(value: Any) -> tuple[Any, BaseException | None]:
    """Raised inside the loop, SystemExit would stop it for every call."""
    try:
        return await value, None
    except BaseException as error:
        return None, error


def answer(function: Any, call: dict[str, Any], loop: Any, limit: int) -> dict[str, str]:
    try:
        value = function(call["input"], **keywords(function, call))
        if inspect.isawaitable(value) and threading.current_thread() is threading.main_thread():
            value = loop.run_until_complete(value)
        elif inspect.isawaitable(value):
            value, error = asyncio.run_coroutine_threadsafe(awaited(value), loop).result()
            if error:
                raise error
        if value is not None and not isinstance(value, str):
            value = json.dumps(value, ensure_ascii=False, default=as_json)
        data = (value or "").encode(errors="replace")
    except BaseException:
        return failure("raised an exception")
    if len(data) > limit:
        return {"problem": "gave a reply of more than 1 MiB", "errors": ""}
    return {"output": data.decode()}


def main(root: str, path: str, name: str, limit: str, concurrency: str) -> None:
    # Keep both pipes for ourselves. What the function prints becomes error output.
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    lock, loop = threading.Lock(), asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    waiting: queue.Queue[dict[str, Any]] = queue.Queue()

    def send(number: int, message: dict[str, Any]) -> None:
        with lock:
            print("\nprompt-gate", json.dumps({"id": number, **message}), file=answers, flush=True)

    def serve(call: dict[str, Any]) -> None:
        SENT.set([])
        started = time.monotonic()
        outcome = answer(function, call, loop, int(limit))
        work = {"seconds": time.monotonic() - started, "sent": sum(SENT.get())}
        send(call["id"], {**outcome, **work})

    def listen() -> None:
        for line in calls:
            if concurrency == "1":
                waiting.put(json.loads(line))
            else:
                threading.Thread(target=serve, args=(json.loads(line),), daemon=True).start()
        os.killpg(0, signal.SIGKILL)  # Prompt Gate has ended. This group is the worker's own.

    count_sent(socket.socket, "send")
    count_sent(socket.socket, "sendall")
    count_sent(ssl.SSLSocket, "send")
    sys.argv = [path]
    try:
        function = load(Path(root), path, name)
    except BaseException:
        send(0, failure("could not be imported"))
        return
    send(0, {"output": ""})
    threading.Thread(target=listen, daemon=True).start()
    while concurrency == "1":  # In the thread that imported it, as a sqlite3 connection needs.
        serve(waiting.get())
    loop.run_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
