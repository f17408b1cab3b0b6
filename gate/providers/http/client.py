"""One call to a hosted model. The openai SDK is the transport for every API."""

from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import replace

import httpx2
import openai

from gate.errors import InputError, MeasureError
from gate.messages import Request
from gate.providers.backend import Completion, Retryable, TooLarge
from gate.providers.endpoints import Endpoint, variable
from gate.providers.http.apis import read_completion, request_body
from gate.providers.http.chat import read_embedding
from gate.providers.http.errors import read_failure, real_status
from gate.providers.http.responses import with_true_status
from gate.providers.http.values import parse_body
from gate.providers.secrets import hide_keys, settings_for

MAX_RESPONSE_BYTES = 4 * 1024 * 1024


class CompatibleBackend:
    def __init__(self, endpoint: Endpoint, connections: int) -> None:
        self._endpoint = endpoint
        self._bearer = True
        self._seen: set[int] = set()
        self._requests_by_id: defaultdict[str, set[str]] = defaultdict(set)
        try:
            self._client = _client(endpoint, connections)
        except (httpx2.InvalidURL, ImportError, OSError, ValueError) as error:
            # Show only the error's type: its text may have an address with a password in it.
            raise InputError(
                f"Cannot create a client for {endpoint.provider} ({type(error).__name__}). Check "
                f"{variable(endpoint.provider, 'BASE_URL')}, the proxy variables and SSL_CERT_FILE."
            ) from None

    async def complete(self, request: Request, count: int) -> Completion:
        """Some Messages servers read only one header for the key, and Bedrock refuses both."""
        bearer = self._bearer
        response = await self._post(request, count, bearer=bearer)
        if response.status_code == 401 and request.api == "messages":
            response = await self._post(request, count, bearer=not bearer)
            self._bearer = bearer == (response.status_code == 401)
        return self._read(response, request, count)

    async def _post(self, request: Request, count: int, *, bearer: bool) -> httpx2.Response:
        endpoint = self._endpoint
        headers: dict[str, str | openai.Omit] = {**endpoint.api_headers(request.api)}
        if "x-api-key" in headers:
            headers["x-api-key" if bearer else "Authorization"] = openai.omit
        try:
            return await self._client.post(
                "/embeddings" if request.kind == "embedding" else endpoint.path(request.api),
                cast_to=httpx2.Response,
                body=request_body(request, count),
                options={"headers": headers},
            )
        except openai.APIStatusError as error:
            return error.response
        except openai.APIConnectionError as error:
            if isinstance(error.__cause__, MeasureError):
                raise error.__cause__ from None
            raise no_connection(error.__cause__ or error) from None
        except OSError as error:
            raise no_connection(error) from None

    async def close(self) -> None:
        await self._client.close()

    def _read(self, response: httpx2.Response, request: Request, count: int) -> Completion:
        text = hide_keys(response.content.decode("utf-8-sig", "replace"), self._endpoint.secrets)
        body = parse_body(text)
        if (status := real_status(response.status_code, body)) >= 300:
            return Completion((read_failure(status, body, response.headers, request, count),))
        if request.kind == "embedding":
            return read_embedding(body)
        if request.api == "responses":
            body = with_true_status(body, request)
        repeated = self._is_repeat(request, body, text)
        completion = read_completion(body, response.headers, repeated=repeated, api=request.api)
        return replace(completion, replies=completion.replies[:count])

    def _is_repeat(self, request: Request, body: object, text: str) -> bool:
        """The same response again, id and all. An id that other requests get too proves nothing."""
        if not (isinstance(body, dict) and body.get("id")):
            return False
        requests, seen = self._requests_by_id[str(body["id"])], hash(text) in self._seen
        requests.add(request.fingerprint)
        self._seen.add(hash(text))
        return seen and len(requests) == 1


def no_connection(error: BaseException) -> Retryable:
    """Show only the error's type, because its text can contain the request's headers."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return Retryable("no connection: its certificate is not trusted; see SSL_CERT_FILE")
    return Retryable(f"no connection: {type(error).__name__}")


def _client(endpoint: Endpoint, connections: int) -> openai.AsyncOpenAI:
    with settings_for(endpoint.provider):
        return openai.AsyncOpenAI(
            api_key=endpoint.key or "none",
            base_url=endpoint.base_url,
            default_query=endpoint.query,
            default_headers=endpoint.headers,
            max_retries=0,  # The pool retries, so that a rate limit slows every call.
            timeout=httpx2.Timeout(None, connect=10),
            http_client=openai.DefaultAsyncHttpxClient(
                follow_redirects=False,
                limits=httpx2.Limits(max_keepalive_connections=connections),
                event_hooks={"response": [_limit_size]},
            ),
        )


async def _limit_size(response: httpx2.Response) -> None:
    """The limit is on the decompressed size, so we decompress before we count."""
    coding = {"content-encoding": response.headers.pop("content-encoding", "identity")}
    response.stream = _LimitedStream(httpx2.Response(200, headers=coding, stream=response.stream))


class _LimitedStream(httpx2.AsyncByteStream):
    def __init__(self, source: httpx2.Response) -> None:
        self._source = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._source.aiter_bytes():
            size += len(chunk)
            if size > MAX_RESPONSE_BYTES:
                raise TooLarge(
                    f"A response passed the limit of {MAX_RESPONSE_BYTES // 2**20} MiB. "
                    "Set `params.max_completion_tokens`."
                )
            yield chunk

    async def aclose(self) -> None:
        await self._source.aclose()
