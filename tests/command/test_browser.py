"""The printed link, opened in a real browser on MLflow's real UI."""

import base64
import re
import shutil
import signal

import psutil
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from project import family, free_port, is_alive, statuses, wait_for
from servers import ADMIN, Server

ONE_RUN = "experiment=locomotive", "plots=false"
SWEEP = "-m", *ONE_RUN, "level=0.5,0.9"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Each run's points in the chart titled curve/..., once it has `count` runs. Charts load in any
# order, and MLflow 3 draws every line twice.
POSTERIORS = """count => {
    for (const chart of document.querySelectorAll('.js-plotly-plot')) {
        let card = chart;
        while (card && !/(curve|trace)[/]/.test(card.textContent)) card = card.parentElement;
        if (card?.textContent.match(/(curve|trace)[/]/)[1] != 'curve') continue;
        const drawn = (chart.data || []).filter(line => line.x?.length > 1);
        const lines = [...new Map(drawn.map(line => [line.uuid, line])).values()];
        if (lines.length == count) return lines.map(line => [line.x, line.y]);
        return null;
    }
}"""


@pytest.fixture
def page(needs):
    needs("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        opened = browser.new_page(viewport={"width": 2200, "height": 1100})
        opened.route(re.compile(r"^https?://(?!127\.0\.0\.1)"), lambda route: route.abort())
        opened.set_default_timeout(60_000)
        expect.set_options(timeout=60_000)
        yield opened
        browser.close()


def peaks(page, count):
    lines = page.wait_for_function(POSTERIORS, arg=count).json_value()
    return sorted(x[y.index(max(y))] for x, y in lines)


def test_the_link_opens_a_finished_comparison(stored, page):
    def link(*arguments):
        printed = stored.run("-m", *arguments, "plots=false").stdout
        return re.search(r"http://\S+", printed)[0].replace(":5000", f":{port}")

    port = free_port()
    stored.run("experiment=locomotive", "observations=one-train", "plots=false")
    coin, candy = link("experiment=coin-bias"), link("experiment=candy")
    both = link("experiment=locomotive,german-tanks")
    trains = link(
        "experiment=locomotive", "prior=uniform,power-law", "space.fleet.stop=range(500,3500,500)"
    )
    ui = stored.start("ui", "--port", str(port))
    assert ui.stdout.readline().split()[-1] == trains
    sockets = [found for member in family(ui) for found in member.net_connections()]
    assert {found.laddr.ip for found in sockets if found.status == psutil.CONN_LISTEN} == {
        "127.0.0.1"
    }

    page.goto(trains)
    means = page.locator('.ag-cell[col-id*="fleet/mean"]')
    expect(means).to_have_count(12)
    assert [float(text) for text in means.all_inner_texts()[:2]] == pytest.approx(
        [151.85, 164.31], abs=0.06
    )
    expect(page.locator('.ag-cell[col-id*="space.fleet.stop"]').first).to_have_text("500")
    page.locator('label:has(input[value="CHART"])').click()
    assert peaks(page, 12) == [90] * 12

    page.goto("about:blank")
    page.goto(f"{coin}&compareRunsMode=CHART")
    assert peaks(page, 3) == pytest.approx([189 / 348, 0.56, 139.5 / 249], abs=0.003)

    page.goto("about:blank")
    page.goto(candy)
    expect(page.locator('.ag-cell[col-id*="bag/h1"]')).to_have_count(5)
    page.goto(f"{candy}&compareRunsMode=CHART")
    assert peaks(page, 5) == [0, 1, 2, 3, 4]

    page.goto("about:blank")
    page.goto(both)
    expect(page.locator('.ag-cell[col-id*="tanks/mean"]')).to_have_text(["-", re.compile("88.5")])

    members = family(ui)
    ui.send_signal(signal.SIGINT)
    assert ui.wait(60) == 0
    wait_for(lambda: not any(map(is_alive, members)))


def link_of(done):
    return re.search(r"http://\S+", done.stdout)[0]


def assert_shows_the_sweep(page, link, count):
    page.goto("about:blank")
    page.goto(link)
    means = page.locator('.ag-cell[col-id*="fleet/mean"]')
    expect(means).to_have_count(count)
    expect(means.first).to_contain_text("164.3")
    page.goto("about:blank")
    page.goto(f"{link}&compareRunsMode=CHART")
    assert peaks(page, count) == [90] * count


def assert_shows_the_files(page, link):
    page.goto("about:blank")
    page.goto(link.replace("?", "/artifacts?"))
    page.get_by_text("experiment.yaml").first.click()
    expect(page.get_by_text("uniform-serial").first).to_be_visible()


def test_links_and_files_on_an_mlflow_2_22_server(project, page, tmp_path, old_mlflow):
    server = Server(tmp_path, old_mlflow)
    try:
        uri = f"tracking.uri={server.start().uri}"
        assert_shows_the_files(page, link_of(project.run(*ONE_RUN, uri)))
        assert_shows_the_sweep(page, link_of(project.run(*SWEEP, uri)), 2)
        many = [f"derived.a_rather_long_name_{i}=fleet * {i}.5" for i in range(8)]
        page.goto("about:blank")
        page.goto(link_of(project.run(*SWEEP, *many, uri)))
        expect(page.locator('.ag-cell[col-id*="fleet/mean"]')).to_have_count(2)
        assert statuses(server.uri) == ["FINISHED"] * 5
    finally:
        server.stop()


def test_logins_permissions_links_and_files_on_a_server_with_basic_auth(project, page, server):
    server.start("--app-name", "basic-auth")
    logins = {}
    for name in ("first", "second"):
        user = {"username": name, "password": f"{name}-password-1"}
        address = f"{server.uri}/api/2.0/mlflow/users/create"
        requests.post(address, json=user, auth=ADMIN, timeout=60).raise_for_status()
        logins[name] = {f"MLFLOW_TRACKING_{key.upper()}": value for key, value in user.items()}
    uri = f"tracking.uri={server.uri}"

    assert "MLFLOW_TRACKING_PASSWORD" in project.run(*ONE_RUN, uri, fails=True).stderr
    assert "Logged 1 run " in project.run("sync", uri, env=logins["first"]).stdout

    error = project.run(*SWEEP, uri, env=logins["second"], fails=True).stderr
    assert error.count("permission denied") == 1
    assert "MLFLOW_EXPERIMENT_NAME" in error
    assert "sync" not in error
    own = logins["second"] | {"MLFLOW_EXPERIMENT_NAME": "mine"}
    sweep, one = project.run(*SWEEP, uri, "--resume", env=own), project.run(*ONE_RUN, uri, env=own)

    login = base64.b64encode(b"second:second-password-1").decode()
    page.set_extra_http_headers({"Authorization": f"Basic {login}"})
    assert_shows_the_sweep(page, link_of(sweep), 2)
    assert_shows_the_files(page, link_of(one))


def test_links_and_files_on_a_current_server(project, page, server):
    uri = f"tracking.uri={server.start().uri}"
    assert_shows_the_files(page, link_of(project.run(*ONE_RUN, uri)))
    assert_shows_the_sweep(page, link_of(project.run(*SWEEP, uri)), 2)


def test_the_report_stands_alone(project, page):
    project.run("-m", "experiment=locomotive", "tracking.enabled=false")
    (report,) = project.outputs.rglob("report.html")
    page.set_content(report.read_text())
    expect(page.locator("#runs tr")).to_have_count(9)
    expect(page.locator("#runs tr").nth(1)).to_contain_text("151.8496")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 500)") == [
        True,
        True,
    ]
