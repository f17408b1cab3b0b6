"""A simulated model on loopback with a fixed latency, light enough not to be what is measured.

It prints its port and serves until its input closes. A case's input ends with its accuracy, and a
prompt that says HARMFUL breaks the first case. GET gives the traffic since the last GET.
"""

import asyncio
import contextlib
import itertools
import json
import random
import re
import sys
import time
from collections import Counter
from typing import Any

LATENCY = 0.1
HARMFUL = "Get the first case wrong."


class Model:
    def __init__(self) -> None:
        self._ids = itertools.count()
        self._draws: Counter[str] = Counter()
        self._calls: list[tuple[float, float]] = []

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer), contextlib.suppress(EOFError, ConnectionError):
            while True:
                head = await reader.readuntil(b"\r\n\r\n")
                length = re.search(rb"(?i)content-length: *(\d+)", head)
                data = await reader.readexactly(int(length[1]) if length else 0)
                body = json.dumps(await self._complete(data) if data else self._traffic()).encode()
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n"
                    b"content-length: %d\r\n\r\n%b" % (len(body), body)
                )

    async def _complete(self, data: bytes) -> dict[str, Any]:
        started, request = time.monotonic(), json.loads(data)
        prompt, text = (request["messages"][index]["content"] for index in (0, -1))
        broken = HARMFUL in prompt and text.startswith("Case 0 ")
        accuracy = 0.0 if broken else float(text.split()[-1])
        self._draws[prompt + text] += 1
        rng = random.Random(f"{prompt}{text}{self._draws[prompt + text]}")
        answers = ["YES" if rng.random() < accuracy else "NO" for _ in range(request.get("n", 1))]
        await asyncio.sleep(LATENCY)
        self._calls.append((started, time.monotonic()))
        return {
            "id": f"chatcmpl-{next(self._ids)}",
            "object": "chat.completion",
            "created": 0,
            "model": request["model"],
            "choices": [
                {
                    "index": i,
                    "finish_reason": "stop",
                    "message": {"role": "assistant", "content": a},
                }
                for i, a in enumerate(answers)
            ],
            "usage": {"prompt_tokens": 20, "completion_tokens": 1, "total_tokens": 21},
        }

    def _traffic(self) -> dict[str, float]:
        calls, self._calls = self._calls, []
        self._draws.clear()
        span = max(end for _, end in calls) - min(start for start, _ in calls) if calls else 1
        return {"calls": len(calls), "in_flight": sum(end - start for start, end in calls) / span}


async def main() -> None:
    server = await asyncio.start_server(Model().serve, "127.0.0.1", 0, backlog=512)
    print(server.sockets[0].getsockname()[1], flush=True)
    await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    asyncio.run(main())
