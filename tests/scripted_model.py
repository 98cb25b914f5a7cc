"""A scripted model server on loopback, for the Anthropic, OpenAI Responses and Gemini APIs.

Each request consumes the next step: a string, a block, a list of blocks, a ScriptedReply, a
ScriptedFailure, or a function from the request body to one of those. The `model` fixture serves
one.
"""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


def make_text_block(text):
    return {"type": "text", "text": text}


def make_thinking_block(text=""):
    return {"type": "thinking", "thinking": text, "signature": "scripted"}


def make_tool_call(name, /, **arguments):
    return {"type": "tool_use", "id": _generate_id("toolu"), "name": name, "input": arguments}


class ScriptedReply(NamedTuple):
    """A reply. `stream_fault` corrupts the stream's end: "closed", "dropped", "stalled"
    or "error".
    """

    blocks: list
    stop_reason: str = ""
    input_tokens: int = 100
    output_tokens: int = 20
    stream_fault: str = ""


class ScriptedFailure(NamedTuple):
    status: int
    kind: str = "api_error"
    message: str = "scripted failure"
    headers: tuple = (("retry-after-ms", "1"),)


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()
        self.set_script()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def set_script(self, *steps):
        """Set the replies to send and clear the recorded requests."""
        self.steps, self.requests = list(steps), []

    @property
    def received_text(self):
        """Everything that the model was sent, as one string."""
        return json.dumps(self.requests, ensure_ascii=False)

    def get_next_reply(self, request):
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else "(the script has ended)"
        step = step(request) if callable(step) else step
        if isinstance(step, ScriptedReply | ScriptedFailure):
            return step
        blocks = step if isinstance(step, list) else [step]
        return ScriptedReply(
            [make_text_block(block) if isinstance(block, str) else block for block in blocks]
        )

    def server_close(self):
        self.closing.set()
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.send_error(404)

    do_HEAD = do_GET

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if "count_tokens" in self.path:
            return self._send_body(200, json.dumps({"input_tokens": 100}))
        reply = self.server.get_next_reply(request)
        if isinstance(reply, ScriptedFailure):
            return self._send_body(
                reply.status, json.dumps(_build_error_body(reply)), reply.headers
            )
        if self.path.endswith("/responses"):
            return self._send_event_stream(list(_iter_response_events(reply)), reply.stream_fault)
        if ":streamGenerateContent" in self.path:
            event = f"data: {json.dumps(_build_gemini_response(reply))}\n\n"
            return self._send_body(200, event, content_type="text/event-stream")
        message = _build_message(reply, request["model"])
        if request.get("stream"):
            return self._send_event_stream(list(_iter_message_events(message)), reply.stream_fault)
        return self._send_body(200, json.dumps(message))

    def _send_event_stream(self, events, stream_fault):
        if stream_fault:
            events[-2:] = (
                [_build_error_body(ScriptedFailure(529, "overloaded_error"))]
                if stream_fault == "error"
                else []
            )
        body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        is_truncated = stream_fault in ("dropped", "stalled")
        self._send_body(200, body, content_type="text/event-stream", is_truncated=is_truncated)
        if stream_fault == "stalled":
            self.server.closing.wait(30)

    def _send_body(
        self, status, body, headers=(), content_type="application/json", is_truncated=False
    ):
        content = body.encode()
        self.send_response(status)
        length = str(len(content) + is_truncated)
        for name, value in (("content-type", content_type), ("content-length", length), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _generate_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:16]}"


def _build_error_body(failure):
    return {"type": "error", "error": {"type": failure.kind, "message": failure.message}}


def _build_message(reply, model):
    uses_tools = any(block["type"] == "tool_use" for block in reply.blocks)
    return {
        "id": _generate_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": reply.blocks,
        "stop_reason": reply.stop_reason or ("tool_use" if uses_tools else "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens},
    }


def _iter_message_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        kind = block["type"]
        if kind == "tool_use":
            empty_fields = {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        else:
            empty_fields, delta = {kind: ""}, {"type": f"{kind}_delta", kind: block[kind]}
        yield {"type": "content_block_start", "index": index, "content_block": block | empty_fields}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop_delta = {"stop_reason": message["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": stop_delta, "usage": message["usage"]}
    yield {"type": "message_stop"}


def _iter_response_events(reply):
    response = {"id": _generate_id("resp")}
    yield {"type": "response.created", "response": response}
    for block in reply.blocks:
        yield {"type": "response.output_item.done", "item": _build_response_item(block)}
    usage = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    usage["total_tokens"] = sum(usage.values())
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _build_response_item(block):
    """Blocks of other types, such as `custom_tool_call`, are Responses items already."""
    if block["type"] == "text":
        content = [{"type": "output_text", "text": block["text"]}]
        return {
            "type": "message",
            "role": "assistant",
            "id": _generate_id("msg"),
            "content": content,
        }
    if block["type"] == "tool_use":
        call = {"call_id": block["id"], "name": block["name"]}
        return {"type": "function_call", **call, "arguments": json.dumps(block["input"])}
    return block


def _build_gemini_response(reply):
    parts = [
        {"functionCall": {"name": block["name"], "args": block["input"]}}
        if block["type"] == "tool_use"
        else {"text": block["text"]}
        for block in reply.blocks
    ]
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": reply.input_tokens,
            "candidatesTokenCount": reply.output_tokens,
        },
    }
