"""The report, in a real browser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from ledger import ReviewIssue
from ledger.cli.demo_history import record_history
from ledger.reports.drafts import changes
from tests.support import failed, passed, program

MARKUP = "<script>document.title='owned'</script><img src=x onerror=\"document.title='owned'\">\"'"


@pytest.fixture
def show(ledger, tmp_path):
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(viewport={"width": 1200, "height": 900})
        requests = []
        page.on("request", lambda request: requests.append(request.url))

        def open_report(run_id=None):
            ledger.report(tmp_path / "report.html", run_id)
            page.goto((tmp_path / "report.html").as_uri())
            assert set(requests) == {page.url}
            assert page.locator("script, img, a").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            return page

        yield open_report


def test_reports_show_the_history_and_keep_hostile_and_chinese_text_as_text(ledger, show):
    assert "No run was recorded" in show().inner_text("main")
    record_history(ledger)
    page = show("refund-api")
    assert page.locator(".timeline > li").count() == 3
    assert "raised in 1, resolved in 3" in page.locator("tr", has_text="refund()").inner_text()
    assert show().locator(".chart", has_text="Rework per day").locator("rect").count() == 4

    names = [MARKUP, *(f"评审员-{number}" for number in range(23))]
    for run, run_id in enumerate((MARKUP, "退款", "third")):
        ledger.open_run(run_id, objective=MARKUP, labels={MARKUP: MARKUP})
        for seat, name in enumerate(names):
            issues = [ReviewIssue(criterion=MARKUP, subject="x" * 500, blocking=False)]
            vote = failed if (seat + run) % 3 == 0 else passed
            ledger.submit_review(run_id, vote(name, summary=f"缺少单元测试。{MARKUP}", issues=issues))
        ledger.close_round(run_id)

    page = show(MARKUP)
    assert page.locator(".vote").count() == 24
    assert f"缺少单元测试。{MARKUP}" in page.inner_text("main")
    page = show()
    assert page.locator(".heat tbody td").count() == 27 * 27
    assert page.locator(".heat").bounding_box()["width"] <= page.locator("main").bounding_box()["width"]
    assert MARKUP in page.inner_text("main")


@given(*[st.lists(st.sampled_from(["a", "b", " ", "\n", "\n", "\r", "\u2028", "好"]), max_size=40).map("".join)] * 2)
def test_a_change_of_the_draft_shows_all_that_was_removed_and_added(before, after):
    lines = changes(before, after)
    assert bool(lines) == (before != after)
    if lines and all(line.kind != "skipped" for line in lines):
        for text, other in ((before, "added"), (after, "removed")):
            assert "\n".join("".join(part for _, part in line.parts) for line in lines if line.kind != other) == text


def test_a_small_change_of_a_long_draft_is_shown_alone():
    long = "".join(f"line {number}\n" for number in range(9000))
    kinds = [line.kind for line in changes(long, long.replace("line 4000\n", "line four\n"))]
    assert kinds == ["skipped", *["same"] * 3, "removed", "added", *["same"] * 3, "skipped"]
