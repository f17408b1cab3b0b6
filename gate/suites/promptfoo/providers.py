"""The providers of a promptfoo config, as a suite's model settings."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from gate.errors import InputError
from gate.suites.javascript import dump
from gate.suites.promptfoo.config import DOCUMENTS, FILE, Config, NotCarried, listed, mapping
from gate.suites.promptfoo.nunjucks import written
from gate.suites.promptfoo.wire import reasons_at_groq

_COMPATIBLE = "openai anthropic azure groq ollama openrouter gemini mistral deepseek xai togetherai"
_COMPATIBLE += " cerebras fireworks perplexity litellm localai github"
_OTHER_NAMES = {"google": "gemini", "azureopenai": "azure"}
_NOT_CHAT = r"assistant|agents?(-api)?|codex[\w-]*|realtime|image|video|audio|tts|live|claude-.*sdk"
_SENT = {
    "chat": "seed top_p presence_penalty frequency_penalty stop tool_choice response_format user "
    "metadata store service_tier reasoning_effort verbosity max_tokens max_completion_tokens",
    "responses": "top_p tool_choice response_format user metadata store service_tier reasoning "
    "max_output_tokens max_tool_calls parallel_tool_calls truncation include",
    "messages": "top_p top_k tool_choice metadata service_tier thinking stop_sequences max_tokens "
    "effort output_format",
}
_GROQS_OWN = "reasoning_format include_reasoning compound_custom search_settings"
_READ = "temperature tools passthrough extra_body omitDefaults model maxRetries stream"
CONNECTION = re.compile("api(Key|Host|BaseUrl).*|headers|organization")
_OTHER_SPELLINGS = {"maxOutputTokens": "max_tokens", "num_predict": "max_tokens", "topP": "top_p"}


@dataclass(frozen=True)
class Provider:
    id: str
    label: str
    config: Mapping[str, Any]
    prompts: list[str] | None = None
    transforms: bool = False
    number: int = 1

    @property
    def name(self) -> str:
        return (self.label or self.id) + (f"#{self.number}" if self.number > 1 else "")


def read_providers(config: Config) -> list[Provider]:
    """Where two have the same name, the second is NAME#2."""
    found = as_providers(config.keys.get("providers", config.keys.get("targets")), config)
    names = [provider.name for provider in found]
    return [
        replace(one, number=names[:index].count(one.name) + 1) for index, one in enumerate(found)
    ]


def as_providers(entries: Any, config: Config) -> list[Provider]:
    found = []
    for entry in listed(entries):
        is_file = isinstance(entry, str) and entry.startswith(FILE) and entry.endswith(DOCUMENTS)
        for item in listed(config.load(entry)) if is_file else [entry]:
            keys = mapping({"id": item} if isinstance(item, str) else item, "a provider")
            if "id" not in keys and len(keys) == 1:
                ((name, options),) = keys.items()
                keys = mapping(options, "a provider") | {"id": name}
            if not keys.get("id"):
                raise InputError("a provider has no `id`. Add one, such as openai:MODEL.")
            settings = mapping(keys.get("config"), "a provider's `config`")
            name, label = written(keys["id"]), written(keys.get("label"))
            found.append(Provider(name, label, settings, keys.get("prompts"), "transform" in keys))
    return found


def model_settings(
    provider: Provider, extra: Mapping[str, Any], config: Config
) -> tuple[dict[str, Any], list[str]]:
    """The suite keys that send what promptfoo sends, and the provider's keys that are not used."""
    given = {_OTHER_SPELLINGS.get(k, k): v for k, v in {**provider.config, **extra}.items()}
    name, api, model = _route(provider.id, written(given.get("model")))
    known = _SENT[api].split() + _GROQS_OWN.split() * (name == "groq")
    used = config.load(config.load({k: given[k] for k in (*known, "tools") if k in given}))
    if "{{" in dump([used, model]):
        raise NotCarried("its id or its settings hold a template")
    if FILE in dump(used):
        raise NotCarried("its settings come from code")
    params = {key: value for key, value in used.items() if key != "tools" and value is not None}
    temperature = _with_defaults(name, api, model, given, params)
    if api == "responses" and given.get("reasoning_effort"):
        params["reasoning"] = {"effort": given["reasoning_effort"]} | mapping(
            params.get("reasoning"), "`reasoning`"
        )
    params |= mapping(given.get("passthrough") or given.get("extra_body"), "`passthrough`")
    keys = {"provider": name, "model": params.pop("model", model), "api": api}
    keys |= {"temperature": params.pop("temperature", temperature), "params": params}
    if api == "responses" and "response_format" in params:
        params["response_format"] = _always_strict(params["response_format"])
    if used.get("tools"):
        keys["tools"] = [tool for entry in listed(used["tools"]) for tool in listed(entry)]
    read = {
        *known,
        *_READ.split(),
        *(["reasoning_effort", "instructions"] if api == "responses" else []),
    }
    return keys, sorted(given.keys() - read)


def _always_strict(shape: Any) -> Any:
    """Through Responses, promptfoo sends every schema as a strict one."""
    if mapping(shape, "`response_format`").get("type") != "json_schema":
        return shape
    given = shape | mapping(shape.get("json_schema"), "`json_schema`")
    described = {"name": given.get("name", "response_schema"), "schema": given.get("schema")}
    return {"type": "json_schema", "json_schema": described | {"strict": True}}


def _route(provider_id: str, configured: str) -> tuple[str, str, str]:
    """The provider, the API and the model."""
    name, _, rest = provider_id.partition(":")
    name = _OTHER_NAMES.get(name, name)
    kind, _, model = rest.partition(":")
    if kind not in ("chat", "responses", "messages", "completion", "embedding", "embeddings"):
        kind, model = "", rest
    model = model or configured
    is_chat = not re.fullmatch(_NOT_CHAT, rest.partition(":")[0])
    is_chat &= kind != "completion" or name == "ollama"
    if name not in _COMPATIBLE.split() or not model or not is_chat:
        raise NotCarried("it is not a named chat model behind an API that Prompt Gate speaks")
    if name == "anthropic":
        return name, "messages", model
    is_recent = name == "openai" and re.match(r"gpt-(5\.([6-9]|\d\d)|[6-9])", model)
    return name, "responses" if kind == "responses" or (is_recent and not kind) else "chat", model


def _with_defaults(
    name: str, api: str, model: str, given: Mapping[str, Any], params: dict[str, Any]
) -> Any:
    """Add the output cap that promptfoo adds, drop what it drops, and return the temperature."""
    temperature = given.get("temperature")
    if name in ("ollama", "gemini"):
        return temperature
    cap = "max_output_tokens" if api == "responses" else "max_tokens"
    if api == "messages":
        thinks = mapping(params.get("thinking"), "`thinking`").get("type", "disabled") != "disabled"
        is_recent = re.search(r"claude-([a-z]+-([5-9]|\d\d)\b|opus-4-[7-9]\b)", model)
        output = {"effort": params.pop("effort", None), "format": params.pop("output_format", None)}
        if output := {key: value for key, value in output.items() if value}:
            params["output_config"] = output
        params.setdefault(cap, 2048 if thinks or is_recent else 1024)
        if is_recent:
            params.pop("top_p", None), params.pop("top_k", None)
        return None if thinks or is_recent or "top_p" in params else temperature or 0
    if re.search(r"(^|/|ft:)(o[134]|gpt-[5-9])", model):
        limit, is_gpt6 = params.pop("max_tokens", None), bool(re.search("gpt-[6-9]", model))
        if is_gpt6 and limit:
            params.setdefault("max_completion_tokens", limit)
        effort = given.get("reasoning_effort") or mapping(given.get("reasoning"), "`reasoning`")
        if is_gpt6 and effort in ("none", {"effort": "none"}):
            return temperature if given.get("omitDefaults") else temperature or 0
        if is_gpt6:
            params.pop("top_p", None)
        return None
    if not reasons_at_groq(name, model):
        params.pop("max_completion_tokens", None)
        if "gpt-oss" not in model:
            params.pop("reasoning_effort", None)
    if given.get("omitDefaults"):
        return temperature
    params.setdefault(cap, 1024)
    return temperature or 0
