"""A scripted model that speaks the Anthropic, OpenAI and Gemini protocols, for the real agent programs.

    unshare --map-root-user --net python mock_model.py SCRIPT.json COMMAND...

It refuses to start unless loopback is the only network there is. Each request that can use tools gets the script's next
step: ["write", path, text], ["shell", command], ["say", text], or ["fail", status], which then answers every request.
RUN in a step stands for the run's id. Requests are appended to `requests.log` beside the script.
"""

import json
import re
import shlex
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PORT = 8399
URL = f"http://127.0.0.1:{PORT}"
SENT, RECEIVED = 1000, 50  # tokens, for each request
FAILURES = {
    401: ("authentication_error", "UNAUTHENTICATED", "Invalid API key."),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED", "Rate limit reached."),
}


def anthropic(number, kind, *rest):
    if kind == "say":
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": rest[0]}
    else:
        name, keys = ("Write", ("file_path", "content")) if kind == "write" else ("Bash", ("command",))
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(dict(zip(keys, rest, strict=True)))}
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn" if kind == "say" else "tool_use"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(number, kind, *rest):
    if kind == "say":
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": rest[0]}]}
    else:
        command = rest[0] if kind == "shell" else f"printf %s {shlex.quote(rest[1])} >{shlex.quote(rest[0])}"
        arguments = json.dumps({"cmd": command, "yield_time_ms": 30_000})
        item = {"type": "function_call", "call_id": f"call_{number}", "name": "exec_command", "arguments": arguments}
    usage = {"input_tokens": SENT, "output_tokens": RECEIVED, "total_tokens": SENT + RECEIVED}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item | {"id": f"item_{number}"}},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def gemini(number, kind, *rest):
    name, keys = ("write_file", ("file_path", "content")) if kind == "write" else ("run_shell_command", ("command",))
    call = {"name": name, "args": dict(zip(keys, rest, strict=True))}
    content = {"role": "model", "parts": [{"text": rest[0]} if kind == "say" else {"functionCall": call}]}
    usage = {"promptTokenCount": SENT, "candidatesTokenCount": RECEIVED, "totalTokenCount": SENT + RECEIVED}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}]


def chat(number, kind, text):
    choice = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return [{"id": f"chat_{number}", "object": "chat.completion.chunk", "model": "gpt-4o", "choices": [choice]}]


PROTOCOLS = {"/messages": anthropic, "/responses": responses, ":streamGenerateContent": gemini, "/completions": chat}


class Model(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode(errors="replace")
        path = self.path.partition("?")[0]
        with script.with_name("requests.log").open("a") as log:
            print(path, body, file=log)
        protocol = next((each for ending, each in PROTOCOLS.items() if path.endswith(ending)), None)
        if protocol is None:
            return self.reply(404, "application/json", "{}")
        step = steps[0] if steps and (protocol is chat or json.loads(body).get("tools")) else ["say", "Done."]
        if step[0] == "fail":
            kind, status, message = FAILURES[step[1]]
            error = {"type": kind, "code": step[1], "status": status, "message": message}
            return self.reply(step[1], "application/json", json.dumps({"type": "error", "error": error}))
        if steps and step is steps[0]:
            steps.pop(0)
        run = re.search(r"[a-z]+-\d{8}-\d{6}-[0-9a-f]{6}", body)
        events = protocol(len(steps), *(word.replace("RUN", run[0] if run else "") for word in step))
        names = [f"event: {each['type']}\n" if "type" in each else "" for each in events]
        text = "".join(f"{name}data: {json.dumps(each)}\n\n" for name, each in zip(names, events, strict=True))
        return self.reply(200, "text/event-stream", text)

    def reply(self, status, kind, text):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("mock_model.py runs only in a network namespace of its own")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    script = Path(sys.argv[1])
    steps = json.loads(script.read_text())
    threading.Thread(target=ThreadingHTTPServer(("127.0.0.1", PORT), Model).serve_forever, daemon=True).start()
    sys.exit(subprocess.run(sys.argv[2:]).returncode)
