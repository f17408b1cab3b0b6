"""Making one call to one version of an application, in one place."""

import json
from dataclasses import dataclass

from gate.messages import Request
from gate.providers.apps.checkout import Place, TemporaryCheckout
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
        place, given = self.place, {**request.params, "images": [i.url for i in request.images]}
        if self.function:
            output = await self.function.call(
                request.fingerprint, given, self.seconds, fresh=request.fresh
            )
        else:
            line = f"{json.dumps(given)}\n".encode()
            data = await self.processes.run(
                place.command, place.folder, place.env, self.seconds, line
            )
            output = data.decode("utf-8-sig", errors="replace")
        return None if output is None else read_output(self.secrets.hide(output))

    async def stop(self) -> None:
        """Leave no process that holds a file open, or remembers what was in it."""
        if self.function:
            await self.function.stop()
