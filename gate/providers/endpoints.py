"""A provider's address and key. They come only from the environment, never from a suite."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlsplit

from gate.errors import InputError, NoAccess
from gate.messages import Api, Request
from gate.providers.secrets import header_secrets

LOCAL = "local"
DEFAULT_BATCH = 20
DEFAULT_MAX_TOKENS = 8192
"""The Messages API requires a limit."""
ANTHROPIC_VERSION = "2023-06-01"
"""Later versions refuse a temperature, even for the models that take one."""

ADDRESSES = {
    "anthropic": "https://api.anthropic.com/v1",
    "gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "groq": "https://api.groq.com/openai/v1",
    "llamacpp": "http://localhost:8080/v1",
    "ollama": "http://localhost:11434/v1",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
    "vllm": "http://localhost:8000/v1",
}
KEYLESS = ("llamacpp", "ollama", "vllm")
_ONE_REPLY_A_CALL = ("anthropic", "groq", "ollama", "openrouter")
_IGNORED_PARAMS = {
    "anthropic": ("seed", "logprobs"),
    "ollama": ("max_completion_tokens",),
}
_PATHS = {"chat": "/chat/completions", "responses": "/responses", "messages": "/messages"}
_SDK_PATHS = {"anthropic": "/v1", "groq": "/openai/v1", "ollama": "/v1", "vllm": "/v1"}
"""What other clients add to a bare host in the same variable."""
_HEADER = re.compile(r"\s*([\w!#$%&'*+.^`|~-]+)\s*:\s*([ -~]*?)\s*", re.ASCII)


@dataclass(frozen=True)
class Endpoint:
    provider: str
    address: str
    key: str = field(repr=False)
    custom_headers: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def base_url(self) -> str:
        """Portals show the whole address of an API, so that is accepted too."""
        given = self.address.partition("?")[0].rstrip("/")
        path, usual = urlsplit(given).path, _SDK_PATHS.get(self.provider, "")
        if f"{usual}/".startswith(f"{path}/"):
            return given.removesuffix(path) + usual
        return re.sub(f"({'|'.join(_PATHS.values())})$", "", given)

    def path(self, api: Api) -> str:
        """Gateways give the address of a Messages API as Anthropic's SDKs want it: with no /v1."""
        whole = re.search(r"/(v\d\w*|messages)/?$", self.address.partition("?")[0])
        versioned = whole or self.base_url.endswith("/v1")
        return "/v1/messages" if api == "messages" and not versioned else _PATHS[api]

    @property
    def query(self) -> dict[str, str]:
        """Sent with every call, as Azure's `api-version` must be."""
        return dict(parse_qsl(self.address.partition("?")[2]))

    @property
    def headers(self) -> dict[str, str]:
        bearer = {"Authorization": f"Bearer {self.key or 'none'}"}
        azure = {"api-key": self.key} if self.provider == "azure" else {}
        custom = {k: v for k, v in self.custom_headers.items() if k.lower() != "authorization"}
        return custom | bearer | azure

    def api_headers(self, api: Api) -> dict[str, str]:
        """What one API needs besides `headers`. A call sends the key in only one of them."""
        needed = {"anthropic-version": ANTHROPIC_VERSION, "x-api-key": self.key or "none"}
        custom = {name.lower() for name in self.custom_headers}
        return {k: v for k, v in needed.items() if api == "messages" and k not in custom}

    @property
    def secrets(self) -> list[str]:
        lines = (f"{name}: {value}" for name, value in self.custom_headers.items())
        return [self.key, *header_secrets("\n".join(lines))]


def variable(provider: str, suffix: str) -> str:
    return f"{provider.upper().replace('-', '_')}_{suffix}"


def find_endpoint(provider: str, env: Mapping[str, str]) -> Endpoint:
    key_name, address_name = variable(provider, "API_KEY"), variable(provider, "BASE_URL")
    address = env.get(address_name, "").strip() or ADDRESSES.get(provider)
    key = env.get(key_name, "").strip()
    if not address:
        raise NoAccess(
            f'The provider "{provider}" has no built-in address. Set {address_name} to its '
            f"endpoint, or use one of: {', '.join([*ADDRESSES, LOCAL])}."
        )
    if not is_address(address):
        raise InputError(f"{address_name} should be an address such as https://example.com/v1.")
    if not key and provider not in KEYLESS:
        raise NoAccess(
            f"{key_name} is not set, so nothing can be evaluated. Set it to the provider's key "
            "(or to `none`, for a server that needs none)."
        )
    if not (key.isascii() and key.isprintable()):
        raise NoAccess(f"{key_name} holds a line break or an invalid character. Copy it again.")
    return Endpoint(provider, address, key, custom_headers(provider, env))


def custom_headers(provider: str, env: Mapping[str, str]) -> dict[str, str]:
    """The variable has the name and the form that OpenAI's and Anthropic's SDKs read."""
    name, headers = variable(provider, "CUSTOM_HEADERS"), {}
    for line in filter(str.strip, env.get(name, "").split("\n")):
        if not (header := _HEADER.fullmatch(line)):
            raise InputError(f"{name} should have one `Name: value` on each line, in plain ASCII.")
        headers[header[1]] = header[2]
    return headers


def batch_limit(provider: str, env: Mapping[str, str]) -> int:
    """The most replies to ask for in one call, until the endpoint shows that it gives fewer."""
    name = variable(provider, "MAX_N")
    if not (value := env.get(name, "").strip()):
        return 1 if provider in _ONE_REPLY_A_CALL else DEFAULT_BATCH
    if not value.isdecimal() or not 1 <= int(value) <= 128:
        raise InputError(f"{name} should be a whole number from 1 to 128.")
    return int(value)


def ignored_settings(request: Request) -> list[str]:
    """A notice for each setting that is known not to take effect as the suite has it."""
    provider, sent = request.provider, {**request.params, **request.corrections}
    limits = [name for name in sent if re.fullmatch(r"max_(\w+_)?tokens", name)]
    notices = [
        f"The prompt file's {name} is not sent, as {request.model} takes none through this API."
        for name, value in request.corrections.items()
        if value is None and name not in limits
    ]
    if request.api != "chat":
        if provider == "llamacpp" and "response_format" in sent:
            notices.append("llamacpp is known to ignore a schema, except with `api: chat`.")
        if limits or request.api != "messages" or provider == LOCAL:
            return notices
        return [
            *notices,
            f"The Messages API needs a limit, so {request.model} was given max_tokens "
            f"{DEFAULT_MAX_TOKENS}. Set `params.max_tokens` to choose it yourself.",
        ]
    notices += [
        f"{provider} is known to ignore the parameter {name}."
        for name in _IGNORED_PARAMS.get(provider, ())
        if name in request.params
    ]
    if provider == "anthropic" and (request.temperature or 0) > 1:
        notices.append(f"{provider} is known to cap the temperature at 1.")
    return notices


def is_address(address: str) -> bool:
    try:
        parts = urlsplit(address)
        valid_port = parts.port is None or parts.port > 0
    except ValueError:
        return False
    plain = address.isprintable() and " " not in address and "#" not in address
    return parts.scheme in ("http", "https") and bool(parts.hostname) and valid_port and plain
