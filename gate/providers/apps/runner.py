"""Making one call to one version of an application, in one place."""

import json
from dataclasses import dataclass

from gate.messages import SHIPPED, Request
from gate.providers.apps.checkout import INJECTED, Place, TemporaryCheckout
from gate.providers.apps.envelope import read_output
from gate.providers.apps.functions import Function
from gate.providers.apps.processes import Processes
from gate.providers.apps.secrets import Secrets
from gate.providers.backend import Completion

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

    async def call(self, request: Request) -> Answer | None:
        """None if a function may have answered from memory. Raises AppFailed."""
        place, given = self.place, dict(request.params)
        given["images"] = [image.url for image in request.images if not image.is_pdf]
        if files := [image.url for image in request.images if image.is_pdf]:
            given["files"] = files
        if self.function:
            output = await self.function.call(
                request.fingerprint, given, self.seconds, fresh=request.fresh
            )
        else:
            line = f"{json.dumps(given)}\n".encode()
            data = await self.processes.run(
                _command(place), place.folder, place.env, self.seconds, line
            )
            output = data.decode("utf-8-sig", errors="replace")
        return None if output is None else read_output(self.secrets.hide(output))

    async def stop(self) -> None:
        """Leave no process that holds a file open, or remembers what was in it."""
        if self.function:
            await self.function.stop()


def _command(place: Place) -> list[str]:
    """One of our Python scripts runs under the application's Python."""
    words = [
        str(INJECTED / word.removeprefix(SHIPPED)) if word.startswith(SHIPPED) else word
        for word in place.command
    ]
    is_ours = place.command[0].startswith(SHIPPED) and words[0].endswith(".py")
    return [place.python, *words] if is_ours else words
