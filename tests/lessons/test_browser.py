"""The lessons in headless Chromium, and their Jupyter copies."""

import http.client
from urllib.parse import urlsplit

import pytest

from snn_causal.lessons import NOTEBOOKS
from snn_causal.lessons.jupyter import as_jupyter

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def driver():
    from experiments.benchmarks import lessons  # needs the browser extra, which the default run does not

    return lessons


@pytest.fixture(scope="module")
def address(driver):
    with driver.served() as found:
        yield found


@pytest.fixture(scope="module")
def page(driver):
    with driver.chromium() as browser:
        yield browser.new_page(viewport=driver.LAPTOP)


@pytest.mark.parametrize("number", range(1, 6))
def test_a_lesson_loads_offline_and_its_controls_change_the_numbers(driver, address, page, number):
    errors, requests = [], []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("request", lambda request: requests.append(request.url))
    driver.load(page, address, number)
    for slider in page.get_by_role("slider").all():
        before = page.locator(".lesson-view table").all_inner_texts()
        driver.nudge(page, slider, "End")
        only_scrolls = number == 1 and slider.get_attribute("aria-valuenow") == "4.5"
        assert only_scrolls or page.locator(".lesson-view table").all_inner_texts() != before
    assert before
    assert page.locator(".lesson-view").count() == driver.VIEWS[number]
    assert page.locator("#lessons a[aria-current]").inner_text().startswith(str(number))

    answer = page.locator("details").first
    assert not answer.locator(".paragraph, p").first.is_visible()
    answer.locator("summary").click()
    assert answer.locator(".paragraph, p").first.is_visible()
    assert errors == []
    assert [url for url in requests if not url.startswith((address, "data:", "blob:"))] == []


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 307), ({"Host": "other.invalid"}, 403), ({"Origin": "http://other.invalid"}, 403)],
)
def test_only_its_own_pages_are_answered(address, headers, status):
    connection = http.client.HTTPConnection(urlsplit(address).netloc)
    connection.request("GET", "/", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


@pytest.mark.parametrize("number", range(1, 6))
def test_the_jupyter_copy_runs_from_top_to_bottom(driver, number, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.reads(as_jupyter(NOTEBOOKS[number - 1].read_text("utf-8")), 4)
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert ["<img" in each.get("text/html", "") for each in shown] == [True] * driver.VIEWS[number]
