"""A real gate, the real server and headless Chromium."""

import re

import pytest

from support.browser import expect, needs_chromium, open_page
from support.workloads import WIDE_BAND, workload


@pytest.fixture
def page(dashboard):
    with open_page(dashboard) as opened:
        yield opened


@needs_chromium
def test_signing_in_and_following_a_gates_upload_to_its_run_and_history(repo, dashboard, page):
    page.goto(dashboard.url)
    page.get_by_label("Token").fill(dashboard.admin)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("link", name="Create a ci token").click()
    page.get_by_role("button", name="Create").click()
    repo.environment["KERNEL_GATE_TOKEN"] = page.locator("pre").inner_text()

    inputs = "torch.randn(256, 256)"
    repo.commit({"bench.py": workload(inputs=inputs)})
    head = repo.commit({"bench.py": workload("x.sort()\nreturn x + 1", inputs=inputs)})
    run = repo.run(*WIDE_BAND, "--base", "HEAD~1", "--upload", dashboard.url)
    assert run.status == 1
    url = re.search(r"Uploaded: (\S+)", run.out)[1]

    page.get_by_role("link", name="Runners").click()
    page.get_by_placeholder("none").fill("$3.60")
    page.get_by_role("button", name="Set").click()
    expect(page.get_by_placeholder("none")).to_have_value("3.6")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in")

    page.goto(url)
    page.get_by_label("Token").fill(dashboard.admin)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Failed 1 slower")
    expect(page.locator("main")).to_contain_text(
        re.compile(r"the edit at bench\.py:18.*aten::sort was added there")
    )
    assert page.locator(".charts svg circle.head").count() >= 5

    page.get_by_role("link", name="History").click()
    expect(page.locator(".remark")).to_contain_text(re.compile(f"Step of .* at {head[:7]}"))
    plot = page.locator("canvas").first
    plot.hover()
    shown = page.wait_for_function(
        "() => Chart.getChart(document.querySelector('canvas')).tooltip.body?.[0]?.lines"
    )
    assert re.fullmatch(r"Index \+.*This merge \+.*per million items", " ".join(shown.json_value()))
    page.set_viewport_size({"width": 380, "height": 800})
    page.wait_for_function("() => document.documentElement.scrollWidth <= 380")
    plot.click()
    expect(page).to_have_url(url)

    page.get_by_role("link", name="my répo").click()
    expect(page.locator(".remark")).to_have_text("main has become slower in 1 of 1 configuration.")
