"""`review --model`, through the real libraries, against a stand-in for two providers."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

MODELS = ("--model", "openai:gpt-6.1-sol", "--model", "claude=anthropic:claude-sonnet-5-6")


def reply(path, request, answer):
    """Claude gives structured output as text, and GPT as a call."""
    if "messages" in path:
        content = [{"type": "text", "text": json.dumps(answer)}]
        said = {"type": "message", "role": "assistant", "content": content, "stop_reason": "end_turn"}
    else:
        call = {"type": "function_call", "id": "1", "call_id": "1", "name": request["tools"][0]["name"]}
        said = {"object": "response", "created_at": 1, "output": [call | {"arguments": json.dumps(answer)}]}
    return said | {"id": "1", "model": request["model"], "usage": {"input_tokens": 1000, "output_tokens": 100}}


def streamed(message):
    """As Anthropic sends one."""
    events = [
        {"type": "message_start", "message": message | {"content": [], "stop_reason": None}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": message["content"][0] | {"type": "text_delta"}},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": message["usage"]},
        {"type": "message_stop"},
    ]
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


@pytest.fixture
def provider(monkeypatch):
    """`failures` has the statuses with which each model's next calls end."""

    class Provider(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.asked.append(request["model"])
            status = next(iter(server.failures.get(request["model"], ())), 200)
            answer = {"verdict": "pass"}
            if "+INJECT" in json.dumps(request):
                issue = {"criterion": "security", "subject": "src/app.py:1: It injects.", "task_id": "app.py"}
                answer = {"verdict": "fail", "issues": [issue], "affected_tasks": ["app.py"]}
            said = reply(self.path, request, answer) if status == 200 else {"error": {"message": "Later."}}
            is_stream = status == 200 and request.get("stream")
            body, kind = (streamed(said), "text/event-stream") if is_stream else (json.dumps(said), "application/json")
            self.send_response(status)
            for header in (("Content-Type", kind), ("Retry-After-Ms", "1"), ("Content-Length", len(body))):
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.asked, server.failures = [], {}
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in ("OPENAI", "ANTHROPIC"):
            monkeypatch.setenv(f"{name}_BASE_URL", f"http://127.0.0.1:{server.server_port}")
            monkeypatch.setenv(f"{name}_API_KEY", "none")
        yield server
        server.shutdown()


def test_two_providers_review_a_change_through_a_rate_limit(provider, clone, cli, ledger):
    provider.failures["gpt-6.1-sol"] = iter([429] * 4)
    clone.commit("INJECT")
    result = cli("review", *MODELS)
    assert (result.exit_code, "2,200 tokens" in result.stdout, "used $0.00" in result.stdout) == (1, True, True), (
        result.output
    )
    step = ledger.status("shop@work")
    assert {one.reviewer_agent_id: one.model for one in step.reviews} == {
        "openai:gpt-6.1-sol": "gpt-6.1-sol",
        "claude": "claude-sonnet-5-6",
    }
    assert (step.status, step.retried) == ("rework", ("openai:gpt-6.1-sol",))


def test_after_an_outage_only_the_missing_model_is_asked(provider, clone, cli):
    provider.failures["claude-sonnet-5-6"] = [529]
    clone.commit("good")
    assert cli("review", *MODELS).exit_code == 4
    provider.failures.clear()
    assert (cli("review", *MODELS).exit_code, provider.asked.count("gpt-6.1-sol")) == (0, 1)


@pytest.mark.parametrize(
    ("model", "said"), [("gpt-6.1-sol", "PROVIDER:NAME"), ("nobody:x", "nobody"), ("openai:gpt-6.1-sol", "API_KEY")]
)
def test_a_model_that_cannot_be_used_is_refused_at_once(clone, cli, monkeypatch, model, said):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    result = cli("review", "--model", model)
    assert (result.exit_code, said in result.stderr) == (2, True), result.output
