"""Making one call to one version of an application, in one place."""

import json
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from gate.messages import SHIPPED, Request
from gate.providers.apps.checkout import INJECTED, Place, TemporaryCheckout
from gate.providers.apps.envelope import read_output
from gate.providers.apps.functions import Function
from gate.providers.apps.processes import Processes
from gate.providers.apps.secrets import Secrets
from gate.providers.backend import Completion

if TYPE_CHECKING:
    from gate.providers.apps.services import Service

Answer = tuple[Completion, bool]
"""The reply, and whether it says which tools were called."""


@dataclass(frozen=True)
class Runner:
    place: Place
    checkout: TemporaryCheckout | None
    """None in the user's checkout."""
    function: Function | None
    processes: Processes
    seconds: float
    secrets: Secrets
    service: "Service | None" = None

    async def call(self, request: Request) -> Answer | None:
        """None if a function may have answered from memory. Raises AppFailed."""
        place, given, asked = self.place, dict(request.params), what_is_asked(request)
        given["images"] = [image.url for image in request.images if not image.is_pdf]
        if files := [image.url for image in request.images if image.is_pdf]:
            given["files"] = files
        goes_on, cached, output = bool(given.pop("turns_left", 0)), False, None
        turn = {"is_later": given.pop("is_later", False)}
        if self.function:
            output = await self.function.call(
                asked, given | turn, self.seconds, fresh=request.fresh, goes_on=goes_on
            )
        elif self.service:
            output, cached = await self.service.call(asked, given, self.seconds)
        else:
            line = f"{json.dumps(given)}\n".encode()
            data = await self.processes.run(
                _command(place), place.folder, place.env, self.seconds, line
            )
            output = data.decode("utf-8-sig", errors="replace")
        if output is None:
            return None
        completion, reports_tools = read_output(self.secrets.hide(output))
        omits = bool(self.service) and not reports_tools
        replies = tuple(replace(r, cached=cached, omits_tools=omits) for r in completion.replies)
        return replace(completion, replies=replies), reports_tools

    async def stop(self) -> None:
        """Leave no process that holds a file open, or remembers what was in it."""
        if self.function:
            await self.function.stop()
        if self.service and self.service.server:
            await self.service.server.stop()


def what_is_asked(request: Request) -> str:
    """Its fingerprint, but the same in every sample of a conversation, as a cache's key may be."""
    ours = "conversation_id", "turns_left", "is_later"
    params = {k: v for k, v in request.params.items() if k not in ours}
    return (request if params == request.params else replace(request, params=params)).fingerprint


def _command(place: Place) -> list[str]:
    """One of our Python scripts runs under the application's Python."""
    words = [
        str(INJECTED / word.removeprefix(SHIPPED)) if word.startswith(SHIPPED) else word
        for word in place.command
    ]
    is_ours = place.command[0].startswith(SHIPPED) and words[0].endswith(".py")
    return [place.python, *words] if is_ours else words
