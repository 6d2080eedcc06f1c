"""The five steps, in headless Chromium. KERNEL_GATE_SCREENSHOTS=FOLDER keeps a picture of each page."""

import os
import re
from pathlib import Path

import yaml

from support.browser import expect, needs_chromium, open_page
from support.dashboard import merge_with
from support.github import REPOSITORY
from support.hosted import ENDLESS, TUNABLE
from support.proposals import BENCH


def look_at(page, name):
    page.wait_for_load_state()  # A click does not wait for the next page's stylesheet.
    for width in (380, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("KERNEL_GATE_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{width}.png", full_page=True)


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def join(page, hosted):
    page.goto(hosted.url + "/server")
    look_at(page, "sign-in")
    page.get_by_label("Token").fill(hosted.admin)
    press(page, "Sign in")
    page.get_by_label("New team").fill("Vision <b>")
    press(page, "Create")
    invitation = page.locator("pre").inner_text()
    page.locator("summary").last.click()
    look_at(page, "server")
    press(page, "Sign out")
    page.goto(invitation)
    expect(page.locator("h1")).to_have_text("Join the team Vision <b>")
    look_at(page, "invitation")
    page.get_by_role("link", name="Sign in with 127.0.0.1").click()
    expect(page.locator("nav")).to_contain_text("first@example.invalid")
    look_at(page, "no-workloads")


def upload_and_cancel(page):
    page.get_by_label("Source code").set_input_files(
        {"name": "slow.py", "mimeType": "text/x-python", "buffer": f"import os\n{ENDLESS}".encode()}
    )
    press(page, "Upload")
    expect(page.locator("table")).to_contain_text("os reaches the operating system")
    look_at(page, "upload")
    press(page, "Profile")
    expect(page.get_by_role("status")).to_have_text("Profile: running")
    expect(page.locator(".log")).to_contain_text("Copying the working tree")
    look_at(page, "running")
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("Profile: cancelled")


@needs_chromium
def test_from_an_invitation_to_a_faster_kernel_and_a_gate(hosted, forge, openid):
    forge.repository.commit(
        {"benchmarks/bench.py": BENCH, "benchmarks/kernel.py": "", "requirements.txt": ""}
    )
    with open_page(hosted, forge, openid) as page:
        join(page, hosted)
        upload_and_cancel(page)

        page.locator("nav").get_by_role("link", name="Workloads").click()
        press(page, "Add from GitHub", "link")
        look_at(page, "connect")
        press(page, "Connect GitHub", "link")
        look_at(page, "repositories")
        press(page, REPOSITORY, "link")
        look_at(page, "files")
        press(page, "benchmarks/bench.py")
        expect(page.locator(".remark")).to_contain_text("The scan found no use")
        commit, statuses = forge.push({"benchmarks/kernel.py": TUNABLE})
        assert statuses == [204]

        page.reload()
        page.get_by_label("pytorch_eager").uncheck()
        page.get_by_label("python", exact=True).check()
        page.get_by_label("Batch sizes").fill("2")
        page.get_by_label("Price an hour").fill("$3.60")
        look_at(page, "linked")
        press(page, "Profile")
        expect(page.get_by_role("status")).to_have_text("Profile: done", timeout=120_000)
        expect(page.locator("main")).to_contain_text(
            re.compile(
                f"{commit[:7]}.*A million items take .* cost .* at 3.6 an hour.*kernel.py:5", re.DOTALL
            )
        )
        look_at(page, "profile")

        press(page, "Optimise")
        expect(page.get_by_role("status")).to_have_text("Optimisation: done", timeout=300_000)
        expect(page.locator("ins")).to_contain_text("REPEATS = 1")
        expect(page.locator("circle.winner").first).to_be_visible()
        look_at(page, "optimised")
        press(page, "Open a pull request")
        expect(page.get_by_role("link", name="See the pull request")).to_have_attribute(
            "href", forge.pulls[0]["html_url"]
        )
        assert forge.files_of(forge.pulls[0]) == {"benchmarks/kernel.py": TUNABLE.replace("= 60", "= 1")}

        press(page, "Add the gate")
        expect(page.locator(".remark").first).to_contain_text("is now the repository's secret")
        look_at(page, "gate")
        press(page, "Team", "link")
        press(page, "Invite")
        look_at(page, "team")
        press(page, "Workloads", "link")
        look_at(page, "workloads")

    files = forge.files_of(forge.pulls[1])
    assert (
        yaml.safe_load(files[".kernel-gate.yml"]).items()
        >= {
            "runtimes": ["python"],
            "batch_sizes": [2],
            "workloads": [{"path": "benchmarks/bench.py"}],
        }.items()
    )
    workflow = yaml.safe_load(files[".github/workflows/kernel-gate.yml"])
    *_, install, gate = workflow["jobs"]["kernel-gate"]["steps"]
    assert ("-r requirements.txt" in install["run"], gate["with"]["dashboard-url"]) == (True, hosted.url)
    assert workflow[True]["push"] == {"branches": ["main"]}  # YAML reads `on` as true.
    token = forge.secrets["KERNEL_GATE_TOKEN"]
    assert hosted.upload(merge_with(1, [0]), token=token).status == 201
    assert hosted.upload(merge_with(2, [0], repository="another/one"), token=token).status == 403
    assert hosted.all("runs") == []
