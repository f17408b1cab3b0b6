"""The simulated model, behaving as each provider is documented to."""

from tests.support.model_server import KEY, error
from tests.support.server import Response

PROVIDERS = (
    "openai",
    "azure",
    "groq",
    "openrouter",
    "anthropic",
    "gemini",
    "vllm",
    "ollama",
    "llamacpp",
)
LLAMACPP_SLOTS = 4


def act_as(provider, model, monkeypatch):
    """Point the provider's name at the stand-in, and give it that provider's habits."""
    monkeypatch.setenv(f"{provider.upper()}_BASE_URL", f"{model.url}/v1")
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", KEY)
    model.honours_n = provider not in ("ollama", "openrouter")
    model.intercept = lambda call: _refusal(provider, call)


def gemini_error(status, message, **fields):
    return Response(status, [{"error": {"code": status, "message": message, **fields}}])


def completion(*choices, headers=None, **fields):
    """A 200 with these choices. A text stands for an ordinary one."""
    whole = [{"message": {"content": c}} if isinstance(c, str) else c for c in choices]
    return Response(200, {"choices": whole, **fields}, headers or {})


def about(word, response):
    """An interceptor that gives this response to the case whose input has the word."""
    return lambda call: response if word in call.body["messages"][-1]["content"] else None


def _refusal(provider, call):
    body = call.body
    n = body.get("n", 1)
    match provider:
        case "openai" if "n" in body:
            return error(400, "Unsupported parameter: 'n'", code="unsupported_parameter", param="n")
        case "azure" if call.headers["api-key"] != KEY:
            return error(401, "Access denied due to invalid subscription key", code="401")
        case "groq" | "anthropic" if n > 1:
            return error(400, "'n' : number must be at most 1", type="invalid_request_error")
        case "gemini" if "seed" in body:
            return gemini_error(400, 'Invalid JSON payload received. Unknown name "seed"')
        case "gemini" if n > 1:
            return gemini_error(400, "Multiple candidates is not enabled for this model")
        case "vllm" if n > 1 and body.get("temperature") == 0:
            message = f"n must be 1 when using greedy sampling, got {n}."
            return Response(400, {"object": "error", "message": message, "param": None})
        case "llamacpp" if n > LLAMACPP_SLOTS:
            return error(400, "n_cmpl cannot be greater than the number of slots", code=400)
    return None
