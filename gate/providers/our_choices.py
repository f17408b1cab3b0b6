"""Going without a temperature, a seed or a cache mark that we chose, where the model refuses it."""

from collections.abc import Set
from dataclasses import replace

from gate.errors import Rejected
from gate.messages import Request, digest


class ChoiceRefused(Rejected):
    """The error names a parameter that the user did not ask for."""

    def __init__(self, message: str, names: frozenset[str]) -> None:
        super().__init__(message)
        self.names = names


class RefusedChoices:
    """What each model has refused. That depends on its other parameters, such as reasoning."""

    def __init__(self) -> None:
        self._known: dict[str, frozenset[str]] = {}

    def known(self, request: Request) -> frozenset[str]:
        if not request.our_choices:
            return frozenset()
        return request.our_choices & self._known.get(_key(request), frozenset())

    def confirm(self, request: Request, names: frozenset[str]) -> list[str]:
        """The request was answered without these. Return the notices that say so.

        Nothing is remembered before that, as an error may only quote a word from the prompt.
        """
        if names:
            self._known[_key(request)] = names
        return [
            f"{request.model} rejects the parameter {name}, which Prompt Gate had added. "
            f"It ran without, so its replies may {'cost' if 'cache' in name else 'vary'} more."
            for name in sorted(names)
        ]


def without(request: Request, names: Set[str]) -> Request:
    if not names:
        return request
    return replace(
        request,
        temperature=None if "temperature" in names else request.temperature,
        params={name: value for name, value in request.params.items() if name not in names},
        our_choices=request.our_choices - names,
    )


def _key(request: Request) -> str:
    names = ("reasoning", "reasoning_effort", "thinking", "top_p")
    return digest(request.provider, request.model, request.api, *map(request.params.get, names))
