"""The client of a server: what is particular to HTTP. The commands themselves are in tests/test_ledger.py."""

import asyncio
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from ledger import (
    AsyncLedger,
    DatabaseError,
    InvalidInput,
    Ledger,
    NotCleared,
    Policy,
    Unauthorized,
    Unavailable,
    review_loop,
)
from ledger.cli.demo_history import record_history
from tests.support import column, passed, run_python


@pytest.fixture
def proxy(address):
    """It passes requests on, except that it first does each of `faults`: a status to answer with, or a lost reply."""
    faults, seen = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body, fault = self.rfile.read(int(self.headers["Content-Length"])), faults and faults.pop(0)
            seen.append(self.path)
            answer = httpx.Response(fault, text="<html>") if type(fault) is int else self.pass_on(body)
            if fault != "lost":
                self.send_response(answer.status_code)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(answer.content)

        def pass_on(self, body):
            headers = {"Authorization": self.headers["Authorization"]}
            return httpx.post(address + self.path, content=body, headers=headers, trust_env=False, verify=False)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}", faults, seen
        server.shutdown()


def test_the_audits_give_what_the_database_gives(address, token, ledger):
    record_history(ledger)
    with Ledger(address, token=token("auditor")) as remote:
        for call in (
            lambda client: client.explain("refund-api"),
            lambda client: client.replay("refund-api").events,
            lambda client: client.what_if(policy=Policy(method="weighted"), processes=2),
            lambda client: client.replay_all(),
            lambda client: client.calibrate(),
            lambda client: list(client.runs(status="accepted", labels={"team": "payments"})),
        ):
            assert call(remote) == call(ledger)
        with pytest.raises(InvalidInput, match="No server offers verify"):
            remote.verify()


def test_the_async_client_and_the_loop_work_over_http(address, token):
    async def main():
        async with AsyncLedger(address, token=token("orchestrator")) as ledger:
            await ledger.subscribe("s", ["round.closed"])
            reviewers = dict.fromkeys("ab", lambda brief: "VERDICT: PASS")
            step = await review_loop(ledger, "r", generate=lambda brief: "A draft.", reviewers=reviewers)
            events = [(event.type, await event.ack()) async for event in ledger.consume("s")]
            assert (events, [event async for event in ledger.consume("s")]) == ([("round.closed", None)], [])
            assert [run.run_id async for run in ledger.runs()] == [(await ledger.wait("r")).run_id]
            with pytest.raises(NotCleared, match="has reviewed exactly"):
                await ledger.release_if_cleared(None, "other", by="orchestrator")
            return step

    assert asyncio.run(main()).url == f"{address}/run?id=r"


def test_a_long_list_comes_whole_and_a_wait_ends_with_the_change(address, token, ledger, tmp_path):
    (tmp_path / "r.csv").write_text(
        "run_id,reviewer_agent_id,verdict\n" + "".join(f"r{n},a,pass\n" for n in range(1001))
    )
    ledger.import_file(tmp_path / "r.csv")
    with Ledger(address, token=token("orchestrator")) as remote:
        assert len({run.run_id for run in remote.runs()}) == 1001
        since = remote.wait("r1", timeout=0.01)
        ledger.record_human_decision("r1", "review_again", by="lead", reason="Again.")
        assert remote.wait("r1", since=since).round == 2


def test_an_outage_and_a_lost_reply_record_one_release(proxy, token, ledger, url):
    address, faults, _ = proxy
    ledger.open_round("r", 1, artifact="v1", panel=["a", "b"])
    for name in "ab":
        ledger.submit_review("r", passed(name))
    faults += [502, "lost", 503]
    with Ledger(address, token=token("orchestrator", "deploy")) as remote:
        assert remote.release_if_cleared(None, "v1", by="deploy").status == "accepted"
    assert (faults, column(url, "SELECT count(*) FROM ledger.releases")) == ([], [1])
    faults += ["lost"] * 1000
    with Ledger(address, token=token("orchestrator"), timeout=0.3) as remote, pytest.raises(Unavailable) as outage:
        remote.open_run("s")
    assert (outage.value.may_have_written, outage.value.safe_to_repeat) == (True, True)


@pytest.mark.parametrize("status", [200, 307, 404, 500])
def test_an_answer_that_is_not_ours_clears_nothing_and_no_redirect_is_followed(proxy, token, cli, monkeypatch, status):
    address, faults, seen = proxy
    monkeypatch.setenv("LEDGER_TOKEN", token("auditor"))
    faults += [status, status]
    with Ledger(address, token=token("auditor")) as remote, pytest.raises(DatabaseError):
        remote.clearance("prod", "v1")
    assert cli("gate", "check", "prod", "v1", "--db", address).exit_code == 3
    assert seen == ["/api/v1/clearance"] * 2


def test_a_token_goes_over_plain_http_only_to_loopback_and_by_no_proxy(address, proxy, token, monkeypatch):
    secret = token("auditor")
    for target in (
        "http://ledger.invalid",
        "http://127.0.0.1.invalid",
        f"https://u:{secret}@localhost",
        f"{address}/x",
    ):
        with pytest.raises(InvalidInput) as refused:
            Ledger(target, token=secret)
        assert secret not in str(refused.value)
    for wrong in (None, f"{secret}\nX: y"):
        with pytest.raises(InvalidInput, match="LEDGER_TOKEN"):
            Ledger(address, token=wrong)
    monkeypatch.setenv("HTTP_PROXY", proxy[0])
    monkeypatch.setenv("http_proxy", proxy[0])
    with Ledger(address, token=f"{secret}\n") as remote, Ledger(address, token="rl_other") as stranger:
        assert (list(remote.runs()), proxy[2]) == ([], [])
        with pytest.raises(Unauthorized):
            stranger.status("r")


def test_gate_check_of_a_server_imports_neither_the_models_nor_a_driver(address, token):
    program = """
import sys
from ledger.cli import main
try: main(["gate", "check", "prod", "v1"])
except SystemExit as end: print(end.code, {"pydantic", "psycopg", "sqlalchemy"} & set(sys.modules))"""
    done = run_python("-c", program, env={"LEDGER_URL": address, "LEDGER_TOKEN": token("auditor")})
    assert done.stdout.endswith("1 set()\n"), done.stderr
