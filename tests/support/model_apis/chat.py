"""The OpenAI chat-completions API, which several agents speak."""

import json

from tests.support.model_apis import event_stream, texts


def prompts(body):
    return [text for turn in body["messages"] if turn["role"] == "user" for text in texts(turn["content"])]


def respond(path, body, reply):
    delta = {"role": "assistant", "content": reply.text}
    if reply.calls:
        delta["tool_calls"] = [
            {
                "index": index,
                "id": f"call_{call_id}",
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            for index, (call_id, name, arguments) in enumerate(reply.calls)
        ]
    finish = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if reply.calls else "stop"}
    usage = {"prompt_tokens": reply.tokens, "completion_tokens": 20, "total_tokens": reply.tokens + 20}
    chunks = [{"choices": [{"index": 0, "delta": delta}]}, {"choices": [finish], "usage": usage}]
    return event_stream([{"id": "c", "model": body["model"], **c} for c in chunks], end="data: [DONE]\n\n")
