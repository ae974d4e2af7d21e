"""The lessons in headless Chromium, and their Jupyter copies."""

import http.client
import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from snn_causal.lessons import NOTEBOOKS
from snn_causal.lessons.jupyter import as_jupyter

pytestmark = pytest.mark.slow

DRAWN_BY = {
    1: ["watch"],
    2: ["see_and_do"],
    3: ["fit", "damage"],
    4: ["toss", "decompose"],
    5: ["race"],
    6: ["follow", "trace_back"],
}
PICTURES = [(number, place) for number, functions in DRAWN_BY.items() for place in range(len(functions))]
MOVES = "**/set_ui_element_value"
NO_RESENDING = 'addEventListener("marimo-value-ready", e => e.bubbles || e.stopPropagation(), true)'
READ_TABLE = """html => [...new DOMParser().parseFromString(html, "text/html").querySelectorAll("th, td")]
    .map(cell => cell.textContent)"""


@pytest.fixture(scope="module")
def driver():
    from experiments.benchmarks import lessons  # needs the browser extra, which the default run does not

    return lessons


@pytest.fixture(scope="module")
def address(driver):
    with driver.served() as found:
        yield found


@pytest.fixture(scope="module")
def browser(driver):
    with driver.chromium() as browser:
        yield browser


@pytest.fixture
def page(driver, browser):
    with browser.new_page(viewport=driver.LAPTOP) as page:
        page.set_default_timeout(driver.PATIENCE)
        yield page


class Tunnel(socketserver.ThreadingTCPServer):
    """A forwarded port, as ssh makes. While `down` is set, it closes every connection."""

    daemon_threads = True

    def __init__(self, address):
        super().__init__(("127.0.0.1", 0), None)
        self.target = ("127.0.0.1", urlsplit(address).port)
        self.address = f"http://127.0.0.1:{self.server_address[1]}/"
        self.down = threading.Event()

    def finish_request(self, near, _):
        with socket.create_connection(self.target) as far, suppress(ConnectionError):
            other_end = {near: far, far: near}
            while not self.down.is_set():
                for end in select.select(other_end, [], [], 0.05)[0]:
                    data = end.recv(65536)
                    if not data:
                        return
                    other_end[end].sendall(data)


@pytest.fixture
def tunnel(address):
    with Tunnel(address) as tunnel:
        threading.Thread(target=tunnel.serve_forever, daemon=True).start()
        yield tunnel
        tunnel.down.set()
        tunnel.shutdown()


def controls(page, place=0):
    return page.locator(".marimo-cell:has(marimo-ui-element)").nth(place)


def readings(page, place=0):
    """Each control's label and value, from the text that a student reads."""
    found = {}
    for control in controls(page, place).locator("marimo-ui-element").all():
        label = control.locator("label").first.inner_text().strip()
        if control.get_by_role("radio").count():
            found[label] = control.get_by_role("radio", checked=True).get_attribute("value")
        else:
            number = float(control.locator(".text-muted-foreground").inner_text().replace(",", ""))
            found[label] = int(number) if number.is_integer() else number
    return found


@pytest.fixture
def assert_in_step(driver, page, lesson):
    """Check a picture's numbers against those that its controls' values give here, away from the server."""

    def check(number, place=0):
        driver.wait_for_state(page, "current")
        settings = readings(page, place)
        expected = lesson(number)[DRAWN_BY[number][place]](*settings.values())
        view = page.locator(".lesson-view").nth(place)
        assert expected.settings == settings
        assert view.locator("th, td").all_text_contents() == page.evaluate(READ_TABLE, expected._repr_html_())
        assert all(f"{label} = " in view.locator(".lesson-settings").inner_text() for label in settings)

    return check


@pytest.mark.parametrize(("number", "place"), PICTURES)
def test_two_controls_moved_during_one_redraw_both_count(
    driver, address, page, assert_in_step, number, place
):
    page.add_init_script(NO_RESENDING)  # which would make up for a lost move
    driver.load(page, address, number)
    before, held = readings(page, place), []
    page.route(MOVES, lambda route: held.append(route))
    first, second = controls(page, place).get_by_role("slider").all()[:2]
    for count, (slider, key) in enumerate([(first, "ArrowRight"), (first, "End"), (second, "End")], 1):
        with page.expect_request(MOVES):  # fails, and does not hang, if the slider was at its end already
            slider.press(key)
        while len(held) < count:
            page.wait_for_timeout(10)
    for route in held:  # the first move starts a redraw, and the others queue behind it
        route.fulfill(response=route.fetch())
    assert_in_step(number, place)
    assert sum(before[label] != value for label, value in readings(page, place).items()) == 2


def test_quick_keys_on_two_sliders_end_at_the_numbers_for_both(driver, address, page, assert_in_step):
    driver.load(page, address, 5)
    page.get_by_role("slider").first.focus()
    for key in ["ArrowRight"] * 4 + ["Tab", "ArrowRight"]:
        page.keyboard.press(key)
        page.wait_for_timeout(200)
    assert readings(page) == {"Correlation": 0.8, "Bonus": 8}
    assert_in_step(5)


@pytest.mark.parametrize(("number", "place"), PICTURES)
def test_a_move_during_a_dropped_connection_is_caught_up(driver, tunnel, page, assert_in_step, number, place):
    driver.load(page, tunnel.address, number)
    tunnel.down.set()
    driver.wait_for_state(page, "disconnected")
    controls(page, place).get_by_role("slider").first.press("End")
    moved = readings(page, place)
    page.locator("[data-outdated] .lesson-view").wait_for()
    assert "out of date" in page.locator("#lesson-status").inner_text()
    tunnel.down.clear()
    assert_in_step(number, place)
    assert readings(page, place) == moved


def test_a_choice_made_offline_is_caught_up(driver, address, page, assert_in_step):
    driver.load(page, address, 3)
    page.context.set_offline(True)
    page.get_by_role("radio", name="a bonus").click()
    driver.wait_for_state(page, "disconnected")
    page.context.set_offline(False)
    assert_in_step(3, 1)
    assert readings(page, 1)["Fault"] == "a bonus"


def test_a_page_whose_moves_never_arrive_says_so(driver, address, page):
    driver.load(page, address, 2)
    page.route(MOVES, lambda route: route.abort())
    page.get_by_role("slider").first.press("End")
    driver.wait_for_state(page, "stuck")
    assert "out of date" in page.locator("#lesson-status").inner_text()


def test_a_page_that_marimo_has_given_up_offers_to_reload(driver, address, page, assert_in_step):
    driver.load(page, address, 2)
    page.evaluate("document.querySelector('#App').dataset.connectionState = 'CLOSED'")  # as after a long drop
    driver.wait_for_state(page, "stuck")
    with page.expect_navigation():
        page.get_by_role("link", name="Reload").click()
    assert_in_step(2)


def test_a_stopped_server_shows_and_a_new_one_takes_over(driver, page, assert_in_step):
    with driver.served() as address:
        driver.load(page, address, 2)
    driver.wait_for_state(page, "disconnected")
    assert "snn-causal teach" in page.locator("#lesson-status").inner_text()
    page.get_by_role("slider").first.press("End")
    with driver.served(urlsplit(address).port):
        assert_in_step(2)
        driver.nudge(page, page.get_by_role("slider").last, "End")
        assert_in_step(2)


def test_work_in_progress_shows_on_the_first_load_and_after_a_move(driver, address, page):
    def assert_status_shows(text):
        page.wait_for_function("getComputedStyle(document.querySelector('#lesson-status')).opacity == 1")
        assert text in page.locator("#lesson-status").inner_text()

    held = []
    page.route("**/assets/index-*.js", lambda route: held.append(route))
    page.goto(f"{address}5/", wait_until="commit")
    driver.wait_for_state(page, "loading")
    assert_status_shows("Simulating")
    page.unroute_all()  # lets the held scripts through
    page.locator(".lesson-view").wait_for()
    driver.wait_for_state(page, "current")

    page.route(MOVES, lambda route: held.append(route))
    page.get_by_role("slider").first.press("End")
    driver.wait_for_state(page, "redrawing")
    assert_status_shows("Redrawing")
    page.wait_for_function("getComputedStyle(document.querySelector('.lesson-view')).opacity < 0.5")


@pytest.mark.parametrize("width", [640, 360])
def test_a_narrow_window_shows_the_whole_bar_and_keys_scroll_it(driver, address, page, width):
    page.set_viewport_size({"width": width, "height": 700})
    driver.load(page, address, 3)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.keyboard.press("PageDown")
    page.wait_for_function("document.querySelector('h1').getBoundingClientRect().bottom < 0")
    boxes = [link.bounding_box() for link in page.locator("#lessons a").all()]
    assert len(boxes) == len(DRAWN_BY)
    assert all(0 <= box["x"] <= width - box["width"] and box["y"] >= 0 for box in boxes)


@pytest.mark.parametrize("number", DRAWN_BY)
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


@pytest.mark.parametrize("number", DRAWN_BY)
def test_the_jupyter_copy_runs_from_top_to_bottom(driver, number, tmp_path):
    import nbclient
    import nbformat

    notebook = nbformat.reads(as_jupyter(NOTEBOOKS[number - 1].read_text("utf-8")), 4)
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=str(tmp_path))
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert ["<img" in each.get("text/html", "") for each in shown] == [True] * driver.VIEWS[number]
