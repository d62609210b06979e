import re
from contextlib import closing

import httpx

from benchmarks.serving import served
from tests.faults.cluster import Cluster
from tests.support import column, login, sql, tamper


def signed_in(address, token):
    client = httpx.Client(base_url=address)
    assert client.post("/sign-in", data={"token": token}).status_code == 303
    return client


def form_of(client, run_id="r"):
    fields = re.findall(r'name="(csrf|seq|round)" value="([^"]*)"', client.get(f"/run?id={run_id}").text)
    return dict(reversed(fields)) | {"decision": "accept", "reason": "Read it."}


def test_a_request_from_elsewhere_records_nothing(address, token, waiting, ledger):
    waiting("r")
    client = signed_in(address, token("approver"))
    form = form_of(client)
    refused = [
        client.post("/decide?id=r", data=form | {"csrf": "guess"}),
        client.post("/decide?id=r", data=form, headers={"Origin": "http://127.0.0.1:1"}),
        client.post("/decide?id=r", data=form, headers={"Sec-Fetch-Site": "same-site"}),
        client.post("/sign-in", data={"token": token("approver")}, headers={"Origin": "https://elsewhere.example"}),
        client.post("/decide?id=r", data=form, headers={"Host": "elsewhere.example"}),
        client.post("/api/v1/record_human_decision", json={"run_id": "r"}),
        client.post("/decide?id=r", data=form | {"reason": "x" * 1_300_000}),
    ]
    assert [answer.status_code for answer in refused] == [403, 403, 403, 403, 400, 401, 413]
    assert all("default-src 'none'" in answer.headers["content-security-policy"] for answer in refused)
    assert ledger.status("r").status == "human_review"
    assert [client.post("/decide?id=r", data=form).status_code for _ in range(2)] == [303, 303]
    assert len(ledger.explain("r").rounds[-1].outcomes) == 2  # its close, and one decision


def test_signing_in_leads_back_to_our_own_page(address, token):
    for wanted, led in (("/run?id=a%23b", "/run?id=a%23b"), ("//elsewhere.example", "/"), ("/\\x", "/")):
        answer = httpx.post(f"{address}/sign-in", data={"token": token("auditor"), "next": wanted})
        assert (answer.headers["location"], "httponly; samesite=lax" in answer.headers["set-cookie"]) == (led, True)


def test_a_person_is_told_of_lost_events_and_can_then_go_on(address, token, waiting, url):
    waiting("r")
    client = signed_in(address, token("approver"))
    client.post("/annotate?id=r", data=form_of(client) | {"note": "Soon lost."})
    tamper(url, "DELETE FROM ledger.events WHERE type = 'run.annotated'; DELETE FROM ledger_private.annotations")
    onlooker = {"json": {"run_id": "r"}, "headers": {"Authorization": f"Bearer {token('auditor')}"}}
    assert [client.post("/api/v1/status", **onlooker).json()["error"] for _ in range(2)] == ["EventsLost"] * 2
    told = client.post("/decide?id=r", data=form_of(client))
    assert ("has lost some" in told.text, "Read it." in told.text) == (True, True)
    assert client.post("/decide?id=r", data=form_of(client)).status_code == 303


def test_revoking_and_signing_out_end_sessions_and_only_hashes_are_stored(address, cli, url):
    printed = cli("token", "lead", "--role", "approver").stdout
    assert re.fullmatch(r"rl_\S{43}\n", printed)
    assert printed.strip()[3:] not in str(sql(url, "SELECT credentials::text FROM ledger_private.credentials"))
    first, second = (signed_in(address, printed) for _ in range(2))
    copied = httpx.Client(base_url=address, cookies=first.cookies)
    first.post("/sign-out", data={"csrf": re.search(r'"csrf" value="([^"]*)', first.get("/").text)[1]})
    assert (copied.get("/").status_code, second.get("/").status_code) == (401, 200)
    assert ("lead" in cli("token").stdout, cli("token", "lead", "--revoke").exit_code) == (True, 0)
    with_token = httpx.get(address, headers={"Authorization": f"Bearer {printed.strip()}"})
    assert (second.get("/").status_code, with_token.status_code, cli("token", "lead", "--revoke").exit_code) == (
        401,
        401,
        2,
    )


def test_a_second_process_with_least_privilege_shares_sessions_and_its_link_works_once(address, url, waiting, capfd):
    waiting("r")
    with login(url, "IN ROLE ledger_writer, ledger_auditor") as limited, served(limited) as link:
        client = httpx.Client(base_url=link.partition("/sign-in")[0])
        assert [client.get(link).status_code, httpx.get(link).status_code] == [303, 401]
        assert client.get(f"{address}/overview").status_code == 200
        assert client.post("/decide?id=r", data=form_of(client)).status_code == 303
    assert column(url, "SELECT decision FROM ledger.human_decisions") == ["accept"]
    assert link.partition("code=")[2] not in capfd.readouterr().err


def test_an_outage_is_a_503_that_keeps_the_reason_and_passes(open_folder):
    with closing(Cluster(open_folder, synchronous=False)) as cluster, served(cluster.url) as link:
        client = httpx.Client(base_url=link.partition("/sign-in")[0], timeout=60)
        client.get(link)
        cluster.control(cluster.primary, "stop")
        down = [client.get("/healthz"), client.post("/decide?id=r", data={"reason": "My words."})]
        assert [answer.status_code for answer in down] == [503, 503]
        assert ("cannot be reached" in down[1].text, "My words." in down[1].text) == (True, True)
        cluster.control(cluster.primary, "start")
        assert client.get("/").status_code == 200
