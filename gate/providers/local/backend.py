"""Answering a request with a model on this machine."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event
from typing import TYPE_CHECKING

from gate.errors import InputError, Rejected
from gate.messages import Reply, Request
from gate.providers.backend import Completion
from gate.providers.local.conversation import Conversation, text_of
from gate.providers.local.decoding import Decoding
from gate.providers.local.json_reply import write_records
from gate.providers.local.model_cache import ModelCache, check_name
from gate.providers.local.schema import read_fields
from gate.providers.local.worker import Worker

if TYPE_CHECKING:
    from gate.providers.local.embedder import Embedder
    from gate.providers.local.t5 import T5

MAX_BATCH = 20


class LocalBackend:
    """Loads each model when it is first asked for, and keeps it until `close`."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        """`notify` is called from the worker thread, with messages about downloads."""
        self._cache = ModelCache(os.environ, notify)
        self._worker = Worker()
        self._writers: dict[str, T5] = {}
        self._embedders: dict[str, Embedder] = {}

    async def complete(self, request: Request, count: int) -> Completion:
        # Whatever can be refused without the model is refused before it is downloaded.
        check_name(request.model)
        if request.kind == "embedding":
            if request.params:
                raise Rejected(
                    f"Local embeddings take no parameters. Remove {', '.join(request.params)}."
                )
            text = text_of(request.messages[0])
            return await self._worker.run(lambda _: self._embed(request.model, text))
        if request.images:
            raise Rejected("The local provider cannot see images or PDFs. Use a hosted one.")
        decoding = Decoding.of(request)
        fields = read_fields(request.params.get("response_format"))
        if fields and decoding.stop:
            raise Rejected("The local provider can't apply `stop` to a JSON record. Remove it.")
        conversation = Conversation.of(request.messages)
        count = min(count, MAX_BATCH)

        def chat(cancelled: Event) -> Completion:
            model, rng = self._writer(request.model), decoding.random()
            if fields:
                return write_records(model, conversation, fields, decoding, count, rng, cancelled)
            return model.write(conversation.prompt(), decoding, count, rng, cancelled)

        return await self._worker.run(chat)

    async def close(self) -> None:
        self._worker.close()
        self._writers.clear()
        self._embedders.clear()

    def _writer(self, name: str) -> "T5":
        if name not in self._writers:
            with _needs_extra("local"):
                from gate.providers.local.t5 import RECIPE, T5

                self._writers[name] = self._cache.open(name, RECIPE, T5)
        return self._writers[name]

    def _embed(self, name: str, text: str) -> Completion:
        if name not in self._embedders:
            with _needs_extra("embeddings"):
                from gate.providers.local.embedder import RECIPE, Embedder

                self._embedders[name] = self._cache.open(name, RECIPE, Embedder)
        model = self._embedders[name]
        vector, tokens = model.embed(text)
        return Completion((Reply(model=model.label, embedding=vector),), input_tokens=tokens)


@contextmanager
def _needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"The local provider needs the `{extra}` extra ({error}). In a clone of Prompt Gate, "
            f'run `pip install ".[{extra}]"`, or build the image with `--build-arg EXTRAS={extra}`.'
        ) from None
