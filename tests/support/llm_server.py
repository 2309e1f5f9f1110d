"""An OpenAI-compatible server on loopback that plays a rule, with whatever faults a test wants."""

import json
import threading
import time
from dataclasses import dataclass, field
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Request:
    """A chat request. `seen` counts earlier requests with the same messages; `number` counts all, from 0."""

    body: dict
    headers: dict = field(default_factory=dict)
    path: str = ""
    seen: int = 0
    number: int = 0
    time: float = field(default_factory=time.monotonic)

    @property
    def text(self):
        """The last message."""
        return self.body["messages"][-1]["content"]

    @property
    def prompt(self):
        return "\n".join(message["content"] for message in self.body["messages"])

    @property
    def schema(self):
        return self.body["response_format"]["json_schema"]["schema"]


@dataclass
class Completion:
    """A reply with control over its details. A rule may also return just the content: a dict or text."""

    content: object = None
    finish_reason: str = "stop"
    refusal: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


@dataclass
class Raw:
    """Any HTTP reply. Status 0 hangs up without one."""

    status: int
    body: object = None
    headers: dict = field(default_factory=dict)


def error(status, message="Something went wrong.", code=None, param=None, headers=None):
    return Raw(status, {"error": {"message": message, "code": code, "param": param}}, headers or {})


class LoopbackServer:
    """`with LoopbackServer(rule) as server`: `rule(request)` answers each chat request sent to `server.url`.

    `requests` lists them, those in batches too, and `headers` has those of every call. A batch ends when it
    is next looked at, unless `hold_batches` is set; `end_batch(batch, rows)` may change the batch and returns
    the rows to deliver. `intercept(method, path, respond)` may replace the reply to any call.
    """

    def __init__(self, rule, latency=0.0):
        self.rule, self.latency = rule, latency
        self.requests, self.headers, self.files, self.batches = [], [], {}, []
        self.in_flight = self.most_in_flight = 0
        self.hold_batches = False
        self.end_batch = lambda batch, rows: rows
        self.intercept = lambda method, path, respond: respond()
        self._seen, self._files_made, self._lock = {}, 0, threading.RLock()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def route(self, method, target, headers, content):
        url = urlsplit(target)
        self.headers.append(headers)
        match method, url.path.strip("/").split("/")[1:]:
            case "POST", ["chat", "completions"]:
                return self._chat(Request(json.loads(content), headers, target), self.latency)
            case "POST", ["files"]:
                form = message_from_bytes(f"Content-Type: {headers['content-type']}\n\n".encode() + content)
                (upload,) = [part for part in form.get_payload() if part.get_filename()]
                return Raw(200, {"id": self._store(upload.get_payload(decode=True))})
            case "GET", ["files", name, "content"] if name in self.files:
                return Raw(200, self.files[name])
            case "DELETE", ["files", name] if name in self.files:
                del self.files[name]
                return Raw(200, {"id": name, "deleted": True})
            case "POST", ["batches"]:
                batch = json.loads(content) | {"id": f"batch_{len(self.batches)}", "status": "in_progress"}
                lines = [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]
                self.batches.append(batch | {"lines": lines})
                return Raw(200, batch)
            case "GET", ["batches"]:
                newest_first = [_public(batch) for batch in reversed(self.batches)]
                after = parse_qs(url.query).get("after")
                start = [batch["id"] for batch in newest_first].index(after[0]) + 1 if after else 0
                more = start + 2 < len(newest_first)
                return Raw(200, {"object": "list", "data": newest_first[start : start + 2], "has_more": more})
            case "GET", ["batches", name] if found := [one for one in self.batches if one["id"] == name]:
                if found[0]["status"] == "in_progress" and not self.hold_batches:
                    self._finish(found[0])
                return Raw(200, _public(found[0]))
        return error(404, "Not found.")

    def _chat(self, request, latency=0.0):
        with self._lock:
            request.seen, request.number = self._seen.get(request.prompt, 0), len(self.requests)
            self._seen[request.prompt] = request.seen + 1
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            time.sleep(latency)
            reply = self.rule(request)
        finally:
            with self._lock:
                self.in_flight -= 1
        return reply if isinstance(reply, Raw) else Raw(200, completion(request, reply))

    def _finish(self, batch):
        rows = []
        for line in batch["lines"]:
            reply = self._chat(Request(line["body"]))
            response = {"status_code": reply.status, "body": reply.body}
            rows.append({"custom_id": line["custom_id"], "response": response, "error": None})
        batch["status"] = "completed"
        rows = self.end_batch(batch, rows[::-1])
        good = [row for row in rows if row["response"] and row["response"]["status_code"] == 200]
        for name, part in ("output_file_id", good), ("error_file_id", [r for r in rows if r not in good]):
            if part:
                batch[name] = self._store("".join(json.dumps(row) + "\n" for row in part).encode())

    def _store(self, content):
        with self._lock:
            self._files_made += 1
            self.files[f"file-{self._files_made}"] = content
            return f"file-{self._files_made}"


def completion(request, reply):
    """The body of a successful reply."""
    reply = reply if isinstance(reply, Completion) else Completion(reply)
    content = reply.content if isinstance(reply.content, str | None) else json.dumps(reply.content)
    message = {"role": "assistant", "content": content, "refusal": reply.refusal}
    usage = {
        "prompt_tokens": reply.prompt_tokens or len(request.prompt.encode()) // 4 + 8,
        "completion_tokens": reply.completion_tokens or len(content or "") // 4 + 1,
    }
    choice = {"index": 0, "message": message, "finish_reason": reply.finish_reason}
    return {"object": "chat.completion", "model": request.body["model"], "choices": [choice], "usage": usage}


def _public(batch):
    return {name: value for name, value in batch.items() if name != "lines"}


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        try:
            super().handle()
        except ConnectionError:  # the client was killed, or stopped waiting
            self.close_connection = True

    def respond(self):
        length = int(self.headers.get("content-length", 0))
        content = self.rfile.read(length)
        if len(content) < length:
            raise ConnectionResetError
        headers = {name.lower(): value for name, value in self.headers.items()}
        owner = self.server.owner
        reply = owner.intercept(
            self.command, self.path, lambda: owner.route(self.command, self.path, headers, content)
        )
        if not reply.status:
            raise ConnectionResetError
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        for name, value in {"content-type": "application/json", **reply.headers}.items():
            self.send_header(name, value)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass
