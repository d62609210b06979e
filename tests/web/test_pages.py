"""The pages, in a real browser."""

import html
import re

import pytest
from playwright.sync_api import expect, sync_playwright

from ledger import Policy
from ledger.cli import demo_weeks
from tests.reports.test_report import MARKUP
from tests.support import column, failed, passed, program, sql, tamper

expect.set_options(timeout=30_000)  # for a busy machine

DECISIONS = "SELECT run_id, decision, decided_by, reason, targets FROM ledger.human_decisions ORDER BY recorded_at"


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, address, token):
    """Signed in as an approver. Nothing that it loads may break the security policy, or come from elsewhere."""
    page, faults = browser.new_page(base_url=address), []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
    page.goto("/")
    page.get_by_label("Your token").fill(token("approver", "lead"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Inbox")
    yield page
    page.close()
    assert faults == []


def arrive(page, heading):
    expect(page.locator("h1")).to_have_text(heading)
    page.wait_for_load_state()


def test_the_inbox_is_worked_through_by_keyboard(page, waiting, url):
    expect(page.locator("main")).to_contain_text("holds no run yet")
    for run_id in ("a/../b#1", "second", "third", "fourth"):
        waiting(run_id, labels={"team": "x"})
    waiting("other-team")
    expect(page.locator("[data-row]")).to_have_count(5)  # with no reload
    expect(page.locator("[data-row]").first).to_contain_text("no task of this run was named for rework")
    page.goto("/?label=team=x")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    arrive(page, "a/../b#1")
    assert page.locator(".diff mark").all_inner_texts() == ["1", "2"]
    for key, following in (("a", "second"), ("s", "third"), ("r", "fourth"), ("x", "Inbox")):
        if key == "s":
            page.get_by_role("button", name="Accept").click()
            page.get_by_label("docs").press("Space")
            expect(page.locator(".chosen")).to_have_count(0)
            page.keyboard.press("Enter")  # It must not press Accept.
            page.keyboard.press("Escape")
        page.keyboard.press(key)
        page.keyboard.press("Enter")
        page.keyboard.type("as read")
        page.keyboard.press("Control+Enter")
        arrive(page, following)
    expect(page.locator("main")).to_contain_text("Nothing waits for a person with this label")
    assert sql(url, DECISIONS) == [
        ("a/../b#1", "accept", "lead", "as read", []),
        ("second", "rework", "lead", "as read", ["docs"]),
        ("third", "review_again", "lead", "as read", []),
        ("fourth", "reject", "lead", "as read", []),
    ]


@pytest.mark.parametrize("is_decided", [False, True])
def test_a_run_that_moved_records_nothing_and_keeps_the_reason(page, waiting, ledger, url, is_decided):
    waiting("r")
    page.goto("/run?id=r")
    page.get_by_label("Reason").first.fill("My reason.")
    ledger.submit_review("r", failed("late", summary="It leaks."), round=2)
    if is_decided:
        ledger.record_human_decision("r", "reject", by="another", reason="No.", round=2)
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing was recorded")
    expect(page.locator("textarea").first).to_have_value("My reason.")
    expect(page.locator("main")).to_contain_text("It leaks.")
    assert column(url, "SELECT decided_by FROM ledger.human_decisions") == ["another"] * is_decided
    if not is_decided:
        page.get_by_role("button", name="Accept").dblclick()
        arrive(page, "Inbox")
        assert sql(url, DECISIONS) == [("r", "accept", "lead", "My reason.", [])]


def test_annotating_and_correcting_a_cause(page, waiting, url):
    waiting("r")
    page.goto("/run?id=r")
    page.get_by_label("Reason").first.fill("Half a thought")
    page.keyboard.press("Escape")
    page.keyboard.type("a bad a pp")  # Stray typing, which must decide nothing.
    page.keyboard.press("Control+Enter")
    page.keyboard.press("l")
    page.get_by_label("right verdict").select_option("fail")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("Annotated")
    expect(page.get_by_label("Reason").first).to_have_value("Half a thought")
    page.get_by_text("Correct the cause").click()
    page.locator("[name=cause]").select_option("doc")
    page.get_by_label("Why").fill("The guide was wrong.")
    page.get_by_role("button", name="Save the correction").click()
    expect(page.get_by_role("status")).to_contain_text("Corrected")
    assert sql(url, "SELECT round, verdict, annotated_by FROM ledger.annotations") == [(2, "fail", "lead")]
    assert sql(url, "SELECT root_cause, basis FROM ledger.rework_attributions") == [("doc", "human")]
    assert sql(url, DECISIONS) == []


def test_a_spot_check_hides_the_votes_until_it_is_labelled(page, ledger):
    ledger.open_run("r", policy=Policy(spot_check=1))
    ledger.open_round("r", 1, panel=["first-bot", "second-bot"], content="The draft.")
    for name in ("first-bot", "second-bot"):
        ledger.submit_review("r", passed(name))
    page.reload()
    assert "accepted" not in page.content()
    page.locator("#spot-checks a").click()
    arrive(page, "r")
    assert ("The draft." in page.content(), re.findall("first-bot|accepted", page.content())) == (True, [])
    page.keyboard.press("f")
    page.keyboard.press("Enter")
    expect(page.locator("main")).to_contain_text("No spot check waits")
    page.goto("/run?id=r")
    expect(page.locator("main")).to_contain_text("wrong in hindsight")
    expect(page.locator(".vote")).to_have_count(2)


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_hostile_text_stays_text_and_every_page_fits_and_is_labelled(page, waiting, ledger, url, width, scheme):
    waiting(MARKUP, MARKUP + "x" * 500, labels={MARKUP: MARKUP})
    ledger.submit_review("other", passed(MARKUP, model=MARKUP))
    ledger.record_release("other", MARKUP)
    tamper(url, "UPDATE ledger.events SET prose = NULL WHERE seq = 2")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.reload()
    for path in (
        "/",
        page.locator("[data-row]").get_attribute("href"),
        "/search",
        "/overview",
        "/reviewers",
        "/integrity",
    ):
        page.goto(path)
        assert MARKUP in page.inner_text("main"), path
        assert (page.locator("main script, main img").count(), page.locator("h1").count()) == (0, 1)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        assert page.evaluate(
            "[...document.querySelectorAll('input, select, textarea')].every(f => f.labels?.length !== 0)"
        )
    assert "The record was altered" in page.inner_text("main")
    assert (page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 26)") == (scheme == "dark")


def test_an_objection_that_was_not_counted_can_be_read_whole(call, ledger):
    texts = {"evidence": ["A trace."], "requested_changes": ["Escape it."]}
    ledger.submit_review("r", passed(" x"))
    ledger.submit_review("r", failed(" x", issues=[{"criterion": "security", "subject": "The login form"}], **texts))
    page = call("approver").get("/run?id=r").text
    assert [
        text for text in ("A trace.", "Escape it.", "The login form", "had voted already") if text not in page
    ] == []
    assert call("auditor").get("/search?reviewer=%20x").text.count("data-row") == 1


def test_each_release_is_held_against_the_acceptance_that_it_shipped_on(call, ledger):
    ledger.open_run("r", policy=Policy(revisions=True))
    for round, votes in enumerate(("pp", "ppf", "ppp"), 1):
        ledger.open_round("r", round, artifact=f"v{round}", panel=list("abc"[: len(votes)]))
        for name, vote in zip("abc", votes, strict=False):
            ledger.submit_review("r", (passed if vote == "p" else failed)(name), round=round)
        ledger.record_release("r", f"v{round}")
    ledger.record_release("r", "hotfix")
    client = call("auditor")
    assert re.search(r">2</a> of\s*<a[^>]*>4 releases</a> lacked", client.get("/overview").text)
    found = [client.get(f"/search?shipped={how}").text.count("data-row") for how in ("clean", "unclean", "unmatched")]
    assert found == [1, 1, 0]


def test_every_number_leads_to_that_many_runs(call, ledger, monkeypatch):
    monkeypatch.setattr(demo_weeks, "_EARLY", 60)
    monkeypatch.setattr(demo_weeks, "_LATE", 40)
    demo_weeks.record_weeks(ledger)
    client = call("auditor")

    def found(path):
        text = client.get(html.unescape(path)).raise_for_status().text
        older = re.search(r'href="([^"]*)" data-key="n"', text)
        return text.count("data-row") + (found(older[1]) if older else 0)

    for query in ("", "?label=team=payments"):
        links = re.findall(
            r'href="(/search\?[^"]*)">([\d,]+)(?: runs?| releases?)?<', client.get(f"/overview{query}").text
        )
        of_runs = {
            path: int(number) for path, number in links if "cause=" not in path
        }  # One run may have several reworks.
        assert {path: found(path) for path in of_runs} == of_runs
        assert len(of_runs) > 10
    links = set(re.findall(r'href="(/search\?[^"]*)">([\d.]+)', client.get("/reviewers").text))
    assert {bool(found(path)) == bool(float(number)) for path, number in links} == {True}
    run_ids = [run.run_id for run in ledger.runs()]
    queries = {
        "q=MENTS-10": sum("ments-10" in run_id for run_id in run_ids),
        f"q={run_ids[-1]}@v": 1,
        "to=2001-12-31": 0,
    }
    ledger.submit_review("Été [1] οδος", passed("a", artifact="only-in-a-review"))
    queries |= {"q=éTÉ [": 1, "q=ΟΔΟΣ": 1, "q=only-in": 1, "label=a=%00": 0}
    assert client.get("/search?after=nope").status_code == 404
    assert {query: found(f"/search?{query}") for query in queries} == queries
    assert {client.get(f"/search?{bad}").status_code for bad in ("status=x", "from=x", "q=%00", "to=9999-12-31")} == {
        422
    }


def test_a_reviewers_numbers_lead_only_to_the_votes_that_they_count(call, ledger):
    for run_id in ("closed", "closed too", "open"):
        for name in "ab":
            ledger.submit_review(run_id, passed(name))
        if run_id != "open":
            ledger.close_round(run_id)
        ledger.annotate(run_id, "pass")
    ledger.submit_review("closed", failed("late"), round=1)
    client = call("auditor")
    links = dict(re.findall(r'href="(/search\?[^"]*)">(\d+)<', html.unescape(client.get("/reviewers").text)))
    assert {path: str(client.get(path).text.count("data-row")) for path in links} == links
    assert set(links.values()) == {"0", "2", "3"}


@pytest.mark.parametrize("since", ["9998-12-01", "99981201", "+9998-12-01+"])
def test_a_bar_leads_to_its_own_days_however_the_period_is_spelt(call, ledger, since, tmp_path):
    rows = "".join(f"on {day},a,pass,9998-12-{day}T12:00Z\n" for day in (30, 31))
    (tmp_path / "late.csv").write_text(f"run_id,reviewer_agent_id,verdict,occurred_at\n{rows}")
    ledger.import_file(tmp_path / "late.csv")
    client = call("auditor")
    bars = re.findall(r'href="(/search\?[^"]*)">\s*<svg', html.unescape(client.get(f"/overview?from={since}").text))
    assert [re.findall(r"<b>(on \d+)", client.get(path).text) for path in bars] == [["on 30"], ["on 31"]]


def test_the_inbox_lists_what_blocks_and_approvers_waive_it_there(call, ledger):
    ledger.set_gate("prod", Policy(panel=["a", "b"]), by="owner", reason="<b>Two</b> reviews.")
    ledger.set_gate("prod", Policy(panel=["a", "b"], approvals=2, require_human=True), by="chief", reason="Sign it.")
    ledger.open_run("r", gate="prod")
    for name in "ab":
        ledger.submit_review("r", passed(name, artifact="v1"))
    lead, second = call("approver", "lead"), call("approver", "second")
    ledger.record_human_decision("r", "accept", by="lead", reason="Fine.")
    assert "It takes 2 people to accept. So far: <b>lead</b>" in second.get("/run?id=r").text
    ledger.record_human_decision("r", "accept", by="second", reason="Fine.")
    ledger.submit_review("r", failed("a", "api"))

    assert "Waive it" not in call("auditor").get("/").text
    action, exception = re.search(
        r'action="(/waive[^"]*)".*?"exception" value="([^"]*)"', lead.get("/").text, re.S
    ).groups()
    for person, is_cleared in ((lead, False), (second, True)):
        assert (
            person.post(html.unescape(action), data={"exception": exception, "why": "Known."}).headers["location"]
            == "/"
        )
        assert ledger.clearance("prod", "v1").cleared == is_cleared
    assert "No exception blocks a release" in lead.get("/").text
    gates = lead.get("/gates").text
    assert re.findall(r"Set by (\w+)", gates) == ["chief", "owner"]
    assert ("&lt;b&gt;Two" in gates, "<del><code>1</code></del> → <code>2</code>" in gates) == (True, True)
