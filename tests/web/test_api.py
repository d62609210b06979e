import json
import re
from concurrent.futures import ThreadPoolExecutor
from subprocess import run

import httpx
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from jsonschema import validate

from ledger import Conflict, Ledger, Policy, Step
from ledger.web.openapi import document
from tests.support import ROOT, column, failed, passed, program, run_python, sql

ROLES = ("auditor", "approver", "reviewer", "orchestrator")
READERS = {"auditor", "approver"}
RUN = {"run_id": "r", "round": 2}
EVENT = {
    "run_id": "r",
    "seq": 1,
    "type": "run.opened",
    "version": 2,
    "recorded_at": "2020-01-01T00:00Z",
    "facts": {},
    "prose": {},
}
# Each method, arguments that it takes, and who may call it.
ROUTES = {
    "status": ({"run_id": "r"}, set(ROLES)),
    "runs": ({"status": ["human_review"], "since": "2020-01-01T00:00:00Z"}, {*READERS, "orchestrator"}),
    "wait": ({"run_id": "r", "timeout": 0}, {*READERS, "orchestrator"}),
    "explain": ({"run_or_artifact": "r", "at": 9}, READERS),
    "replay": ({"run_id": "r"}, READERS),
    "replay_all": ({}, READERS),
    "what_if": ({"policy": {"method": "weighted"}}, READERS),
    "calibrate": ({"max_false_accept": 0.05}, READERS),
    "record_human_decision": (RUN | {"decision": "reject", "reason": "No."}, {"approver"}),
    "waive": ({"run_id": "shipped", "exception_id": "released_unapproved:1:2", "reason": "Known."}, {"approver"}),
    "annotate": (RUN | {"verdict": "pass"}, {"approver"}),
    "reattribute": ({"run_id": "r", "target_task_id": "api", "root_cause": "doc", "reason": "So."}, {"approver"}),
    "submit_review": (
        RUN | {"decision": {"verdict": "fail", "reviewer_agent_id": "reviewer"}},
        {"reviewer", "orchestrator"},
    ),
    "record_review_error": (RUN | {"reviewer_agent_id": "reviewer", "error": "Late."}, {"reviewer", "orchestrator"}),
    "open_run": ({"run_id": "new", "tasks": ["api"], "policy": {"deadline": 60}}, {"orchestrator"}),
    "open_round": ({"run_id": "new", "round": 1, "panel": ["a"]}, {"orchestrator"}),
    "record_check": (RUN | {"check": {"criterion": "lint", "passed": True}}, {"orchestrator"}),
    "close_round": (RUN, {"orchestrator"}),
    "expire_overdue": ({}, {"orchestrator"}),
    "record_release": ({"run_id": "r", "artifact": "v2", "occurred_at": "2020-01-01T00:00:00+01:00"}, {"orchestrator"}),
    "subscribe": ({"name": "s", "types": ["run.released"]}, {"orchestrator"}),
    "consume": ({"name": "s"}, {"orchestrator"}),
    "acknowledge": ({"name": "s", "event": EVENT}, {"orchestrator"}),
    "unsubscribe": ({"name": "s"}, {"orchestrator"}),
    "gate": ({"name": "prod"}, {*READERS, "orchestrator"}),
    "clearance": ({"gate": None, "artifact": "v0"}, {*READERS, "orchestrator"}),
    "release_if_cleared": ({"gate": None, "artifact": "good"}, {"orchestrator"}),
    "queue": ({}, {"reviewer"}),
    "set_gate": ({"name": "prod", "policy": {"panel": ["a", "b"]}, "reason": "Mine."}, set()),
    "redact": ({"run_id": "r", "reason": "Asked."}, set()),
    "rebuild": ({}, set()),
}
PAGES = ("/", "/run?id=r", "/search", "/overview", "/reviewers", "/gates", "/integrity")
FORMS = ("/decide?id=r", "/annotate?id=r", "/waive?id=r", "/reattribute?id=r")


def prepare(ledger, waiting):
    """So that every request of ROUTES can succeed."""
    waiting("r")
    ledger.annotate("r", "fail")
    ledger.record_release("shipped", "v1")
    ledger.set_gate("prod", Policy(panel=["a", "b"]), by="owner", reason="Two reviews.")
    ledger.open_round("good", 1, artifact="good", panel=["a", "b"])
    for name in "ab":
        ledger.submit_review("good", passed(name))


@pytest.mark.parametrize("role", [None, *ROLES])
def test_every_route_with_every_role(call, waiting, ledger, url, role):
    prepare(ledger, waiting)
    client, before = call(role), ledger.status("r").seq

    def due(allowed, status=200):
        return 401 if role is None else status if role in allowed else 403

    statuses = {name: client.post(f"/api/v1/{name}", json=body).status_code for name, (body, _) in ROUTES.items()}
    assert statuses == {name: due(allowed) for name, (_, allowed) in ROUTES.items()}
    assert [client.get(page).status_code for page in PAGES] == [due(READERS)] * len(PAGES)
    assert [client.post(form).status_code for form in FORMS] == [due({"approver"}, 422)] * len(FORMS)
    assert (client.get("/openapi.json").status_code, client.get("/next?id=r").status_code) == (
        due(ROLES),
        due(READERS, 303),
    )
    assert {
        client.get(path).status_code for path in ("/healthz", "/sign-in", "/static/app.js", "/static/page.css")
    } == {200}
    assert (ledger.status("r").seq > before) == (role not in (None, "auditor"))


def test_the_table_and_the_document_have_every_method_that_takes_no_path(call):
    roles = {
        path.split("/")[-1]: set(item["post"]["x-roles"]) - {"deployer"} for path, item in document()["paths"].items()
    }
    assert roles == {name: allowed for name, (_, allowed) in ROUTES.items() if allowed}
    with_a_path = {"checkpoint", "export", "import_file", "report", "verify", "local"}
    assert {name for name in dir(Ledger) if name[0] != "_"} - ROUTES.keys() == with_a_path | {"close", "using"}
    assert {
        call("approver").post(f"/api/v1/{name}").status_code for name in (*with_a_path, "close", "_status_keeping_loss")
    } == {404}
    assert (
        set(re.findall(r"#/components/schemas/([\w-]+)", str(document()))) <= document()["components"]["schemas"].keys()
    )


def test_requests_and_answers_fit_the_document(call, waiting, ledger):
    prepare(ledger, waiting)
    unsigned = RUN | {"decision": {"verdict": "fail"}}
    for name, (body, roles) in (ROUTES | {"submit_review": (unsigned, {"reviewer"})}).items():
        if roles:
            answer = call(min(roles)).post(f"/api/v1/{name}", json=body).raise_for_status().json()
            route = document()["paths"][f"/api/v1/{name}"]["post"]
            for value, part in ((body, route["requestBody"]), (answer, route["responses"]["200"])):
                validate(
                    value, part["content"]["application/json"]["schema"] | {"components": document()["components"]}
                )


def test_a_token_signs_what_it_records_and_nothing_else(call, waiting, url):
    waiting("r")
    lead, body = call("approver", "lead"), ROUTES["record_human_decision"][0]
    assert lead.post("/api/v1/record_human_decision", json=body | {"by": "another"}).status_code == 403
    assert lead.post("/api/v1/record_human_decision", json=body | {"as_of_seq": 3}).json()["error"] == "RunMoved"
    assert Step.from_dict(lead.post("/api/v1/record_human_decision", json=body).json()).status == "failed"
    assert column(url, "SELECT decided_by FROM ledger.human_decisions") == ["lead"]


def test_a_reviewer_opens_nothing_has_no_say_in_its_weight_and_sees_no_other_review(call, ledger, url):
    bot = call("reviewer", "bot")

    def submit(round=None, **decision):
        body = {
            "run_id": "r",
            "round": round,
            "decision": {"verdict": "pass", **decision},
            "occurred_at": "1999-01-01T00:00Z",
        }
        return bot.post("/api/v1/submit_review", json=body)

    statuses = [submit().status_code]
    ledger.open_run("r", policy=Policy(spot_check=1))
    statuses.append(submit().status_code)
    ledger.open_round("r", 1, content="The draft.")
    ledger.submit_review("r", failed("other", "api", summary="A secret.", issues=[{"criterion": "secret"}]))
    ledger.record_review_error("r", "third", "A secret.")
    answers = [submit(reviewer_agent_id="other"), submit(weight=99), bot.post("/api/v1/status", json={"run_id": "r"})]
    assert statuses + [answer.status_code for answer in answers] == [404, 409, 403, 200, 200]
    assert [("secret" in answer.text, "The draft." in answer.text) for answer in answers[1:]] == [(False, True)] * 2
    assert "names no artifact" in submit(artifact="mine").json()["message"]
    assert ledger.close_round("r").status == "rework"
    assert (submit(2).status_code, submit(1, verdict="fail").json()["uncounted_reason"]) == (409, "late")
    own = "SELECT weight = 1 AND occurred_at = recorded_at FROM ledger.reviews WHERE reviewer_agent_id = 'bot'"
    assert column(url, own) == [True, True]
    assert (ledger.status("r").round, bot.post("/api/v1/status", json={"run_id": "r"}).json()["spot_check"]) == (
        1,
        False,
    )


def test_two_reviewers_cannot_have_tokens_under_names_that_look_alike(token):
    assert token("reviewer", "bot") != token("reviewer", "bot")
    with pytest.raises(Conflict, match="only by case"):
        token("reviewer", "Bot")


FAILURES = [
    ("status", b'{"run_id": "absent"}', 404, "no run 'absent'"),
    ("open_round", b'{"run_id": "r", "round": 3}', 409, "cannot open"),
    ("open_run", b'{"run_id": "r", "objective": "Another"}', 409, "already open"),
    ("status", b'{"run": "r"}', 422, "run_id is missing; it has no argument 'run'"),
    ("close_round", b'{"run_id": "r", "round": "1"}', 422, "round: "),
    ("submit_review", b'{"run_id": "r", "decision": {"verdict": "maybe"}}', 422, "verdict is 'maybe'"),
    ("close_round", b'{"run_id": "r", "occurred_at": "2020-01-01T00:00"}', 422, "timezone"),
    ("status", b"[" * 100_000, 422, "nested too deeply"),
    ("status", b"\xff", 422, "UTF-8"),
    ("status", b" " * 1_200_001, 413, "Too Large"),
]


def test_a_failure_has_its_status_and_names_its_cause(call, ledger):
    ledger.open_run("r")
    client = call("orchestrator")
    for method, content, status, message in FAILURES:
        answer = client.post(f"/api/v1/{method}", content=content)
        assert (answer.status_code, message in answer.text, ledger.status("r").seq) == (status, True, 1), answer.text


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["verdict", "a", "method"]), inner),
    max_leaves=4,
)


def test_no_argument_makes_the_server_fail(call, waiting):
    waiting("r")
    clients = {role: call(role) for role in ROLES}
    schemas = document()["components"]["schemas"]

    @settings(max_examples=400, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from([name for name, (_, roles) in ROUTES.items() if roles and name != "wait"]), JSON, st.data())
    def attempt(name, value, data):
        body, roles = ROUTES[name]
        keys = set(schemas[name.title().replace("_", "") + "Arguments"]["properties"]) - {"wait"}
        body = body | {data.draw(st.sampled_from(sorted(keys) or ["x"])): value}
        assert clients[data.draw(st.sampled_from(sorted(roles)))].post(f"/api/v1/{name}", json=body).status_code < 500

    attempt()


def test_a_wait_ends_with_the_change(call, ledger):
    step = ledger.submit_review("r", passed("a"))
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(call("orchestrator").post, "/api/v1/wait", json={"run_id": "r", "since": step.to_dict()})
        ledger.close_round("r")
    assert waited.result().json()["status"] == "human_review"


def test_the_node_example_records_a_whole_run(address, token, ledger):
    environment = {"LEDGER_API": address, "LEDGER_TOKEN": token("orchestrator", "ci")}
    done = run([program("node"), ROOT / "examples" / "worker.mjs"], env=environment, capture_output=True, text=True)
    assert done.stdout == "round 1: rework\nround 2: accepted\n", done.stderr
    assert ledger.explain("node-1").releases[0].facts["by"] == "ci"
    assert httpx.get(f"{address}/healthz", headers={"Host": "probe.example"}).json() == {"ok": True}


def test_an_orchestrators_token_cannot_take_back_a_reviewers_veto_and_is_named_as_the_sender(call, ledger, url, cli):
    ledger.open_round("r", 1, panel=["reviewer", "other"])
    veto = {"run_id": "r", "decision": {"verdict": "fail", "affected_tasks": ["api"]}}
    assert call("reviewer").post("/api/v1/submit_review", json=veto).status_code == 200
    orchestrator = call("orchestrator")
    for name, status in (("reviewer", 409), ("other", 200)):
        forged = {"run_id": "r", "decision": {"verdict": "pass", "reviewer_agent_id": name}, "supersedes": True}
        assert orchestrator.post("/api/v1/submit_review", json=forged).status_code == status
    assert sql(url, "SELECT reviewer_agent_id, sender FROM ledger.reviews ORDER BY seq") == [
        ("reviewer", "reviewer"),
        ("other", "orchestrator"),
    ]
    assert "other: pass; sent by orchestrator" in cli("explain", "r").stdout
    assert ledger.verify().ok


def test_a_models_raw_answer_is_read_by_the_server(call, ledger):
    ledger.open_round("r", 1, panel=["reviewer", "other"])
    reviewer, orchestrator = call("reviewer"), call("orchestrator")

    def send(client, answer, **more):
        return client.post("/api/v1/submit_review", json={"run_id": "r", "answer": answer, **more})

    assert send(reviewer, "I guess so?").json()["error"] == "UnreadableAnswer"
    assert send(reviewer, "VERDICT: PASS", reviewer_agent_id="other").status_code == 403
    assert send(orchestrator, "VERDICT: PASS").status_code == 422
    send(reviewer, {"verdict": "pass", "reviewer_agent_id": "other", "weight": 9}).raise_for_status()
    send(orchestrator, "It crashes.\nVERDICT: FAIL", reviewer_agent_id="other").raise_for_status()
    votes = [(vote.reviewer_agent_id, vote.verdict, vote.weight) for vote in ledger.status("r").reviews]
    assert votes == [("reviewer", "pass", 1), ("other", "fail", 1)]


def test_a_generated_client_has_the_result_of_every_operation(address, token, tmp_path):
    (tmp_path / "api.json").write_text(json.dumps(document()))
    (tmp_path / "config.json").write_text('{"post_hooks": []}')
    options = "--path", "api.json", "--config", "config.json", "--meta", "none", "--output-path", "generated"
    made = run_python("-m", "openapi_python_client", "generate", "--fail-on-warning", *options, cwd=tmp_path)
    assert made.returncode == 0, made.stdout + made.stderr
    operations = [path.read_text() for path in (tmp_path / "generated" / "api" / "default").glob("[a-z]*.py")]
    assert ["response_200" in text for text in operations] == [True] * len(document()["paths"])
    program = f"""
from generated import AuthenticatedClient, models
from generated.api.default import clearance, open_round, submit_review
client = AuthenticatedClient({address!r}, {token("orchestrator")!r})
open_round.sync(client=client, body=models.OpenRoundArguments("r", 1, artifact="v1", panel=["a", "b"]))
for name in "ab":
    answer = models.SubmitReviewArguments("r", answer="VERDICT: PASS", reviewer_agent_id=name)
    step = submit_review.sync(client=client, body=answer)
cleared = clearance.sync(client=client, body=models.ClearanceArguments(None, "v1")).cleared
print(step.status, step.reviews[1].verdict, cleared)
"""
    used = run_python("-c", program, cwd=tmp_path)
    assert used.stdout == "accepted pass True\n", used.stderr
