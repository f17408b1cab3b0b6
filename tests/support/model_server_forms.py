"""The three APIs, for the simulated model: reading their requests and writing their responses.

Tests see every request, and write every answer, in the form of Chat Completions.
"""

import json

INPUT_TOKENS, OUTPUT_TOKENS = 100, 5


def api_of(path):
    name = path.partition("?")[0].rpartition("/")[2]
    return name if name in ("responses", "messages") else "chat"


def as_chat(api, body):
    """The body with `messages` that hold only text, and with the data URLs of its `images`."""
    turns = body["input"] if api == "responses" else body["messages"]
    turns = [{"role": "user", "content": turns}] if isinstance(turns, str) else turns
    if api == "chat" and not any(isinstance(turn.get("content"), list) for turn in turns):
        return body
    if system := body.get("instructions" if api == "responses" else "system"):
        turns = [{"role": "system", "content": system}, *turns]
    messages = [
        {"role": "assistant", **turn, "content": _text(turn.get("content", turn.get("output")))}
        for turn in turns
        if turn.get("type") != "reasoning"
    ]
    images = [url for turn in turns for part in parts(turn) if (url := image_url(part))]
    return body | {"messages": messages, "images": images}


def parts(turn):
    return turn["content"] if isinstance(turn.get("content"), list) else []


def image_url(part):
    match part:
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return url
        case {"type": "input_image", "image_url": str(url)}:
            return url
        case {"type": "file", "file": {"file_data": str(url), "filename": str()}}:
            return url
        case {"type": "input_file", "file_data": str(url), "filename": str()}:
            return url
        case {
            "type": "image" | "document",
            "source": {"type": "base64", "media_type": kind, "data": data},
        }:
            return f"data:{kind};base64,{data}"
    return None


def _text(content):
    if isinstance(content, list):
        return "".join(_text(part.get("text", part.get("content"))) for part in content)
    return content or ""


def render(api, number, model, answers):
    """An answer is text, or the fields of a choice's message and its `finish_reason`."""
    answers = [{"content": a} if isinstance(a, str) else dict(a) for a in answers]
    if api == "chat":
        return _completion(number, model, answers)
    return (_response if api == "responses" else _message)(number, model, answers[0])


def _completion(number, model, answers):
    written = OUTPUT_TOKENS * len(answers)
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [
            {
                "index": index,
                "finish_reason": answer.pop("finish_reason", "stop"),
                "message": {"role": "assistant", **answer},
            }
            for index, answer in enumerate(answers)
        ],
        "usage": {
            "prompt_tokens": INPUT_TOKENS,
            "completion_tokens": written,
            "total_tokens": INPUT_TOKENS + written,
        },
    }


def _response(number, model, answer):
    reasons = {"length": "max_output_tokens", "content_filter": "content_filter"}
    reason = reasons.get(answer.get("finish_reason"))
    status = "incomplete" if reason else "completed"
    output, content = [], []
    if thought := answer.get("reasoning"):
        summary = [{"type": "summary_text", "text": thought}]
        item = {"type": "reasoning", "id": f"rs_{number}", "summary": summary}
        output.append(item | {"encrypted_content": f"signed-{number}"})
    if answer.get("content"):
        content.append({"type": "output_text", "text": answer["content"], "annotations": []})
    if answer.get("refusal"):
        content.append({"type": "refusal", "refusal": answer["refusal"]})
    if content:
        message = {"type": "message", "id": f"msg_{number}", "role": "assistant"}
        output.append(message | {"status": status, "content": content})
    for index, call in enumerate(answer.get("tool_calls", ())):
        kind = "custom_tool_call" if "custom" in call else "function_call"
        called = call.get("custom") or call["function"]
        output.append({"type": kind, "call_id": f"call_{number}_{index}", **called})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": status,
        "error": None,
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": OUTPUT_TOKENS,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        },
    }


def _message(number, model, answer):
    content = []
    if thought := answer.get("reasoning"):
        content.append({"type": "thinking", "thinking": thought, "signature": f"signed-{number}"})
    if answer.get("content"):
        content.append({"type": "text", "text": answer["content"]})
    for index, call in enumerate(answer.get("tool_calls", ())):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        use = {"type": "tool_use", "id": f"use_{number}_{index}"}
        content.append(use | {"name": name, "input": arguments})
    reasons = {"length": "max_tokens", "content_filter": "refusal"}
    usual = "tool_use" if answer.get("tool_calls") else "end_turn"
    refusal = answer.get("refusal")
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "refusal" if refusal else reasons.get(answer.get("finish_reason"), usual),
        "stop_details": refusal and {"type": "refusal", "explanation": refusal},
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }
