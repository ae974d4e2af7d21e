"""How long a lesson's control takes to answer: from a key press in Chromium to the new picture and numbers.

python -m experiments.benchmarks.lessons [--screenshots DIR]

It needs the `browser` extra, and Chromium on PATH. Of the screenshots, lesson3_top.png is figures/lesson.png.
"""

import argparse
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Locator, Page, sync_playwright

VIEWS = {1: 1, 2: 1, 3: 2, 4: 2, 5: 1, 6: 2}  # the pictures in each lesson
LAPTOP = {"width": 1366, "height": 768}
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
KEYS = ("End", "Home", "ArrowRight")  # no slider starts at its end
PATIENCE = 120_000  # ms; a first load compiles
NARROW = {"width": 640, "height": 768}
_SHOWN = "[...document.querySelectorAll('.lesson-view')].map(view => view.innerText).join()"
_DRAWN = "[...document.querySelectorAll('.lesson-view img')].every(img => img.complete && img.naturalWidth)"


@contextmanager
def served(port: int = 0) -> Iterator[str]:
    """The address of a new `snn-causal teach`, which Ctrl-C must end cleanly."""
    command = [sys.executable, "-m", "snn_causal", "teach", "--headless", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://\S+", server.stdout.readline())[0]
            server.send_signal(signal.SIGINT)
            if server.wait(30):
                raise RuntimeError(f"the server ended with status {server.returncode}")
        finally:
            server.kill()


@contextmanager
def chromium() -> Iterator[Browser]:
    """The system's Chromium, with no window."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        raise FileNotFoundError("chromium is not on PATH; install it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def wait_for_state(page: Page, state: str) -> None:
    """Wait until the page is "current", "loading", "redrawing", "stuck" or "disconnected"."""
    page.locator(f"#lesson-header[data-state={state}]").wait_for()


def load(page: Page, address: str, lesson: int) -> None:
    """Open a lesson, and wait for all its pictures."""
    page.set_default_timeout(PATIENCE)
    page.goto(f"{address}{lesson}/")
    page.locator(".lesson-view").nth(VIEWS[lesson] - 1).wait_for()
    page.get_by_text("Answer", exact=True).nth(1).wait_for()
    wait_for_state(page, "current")


def nudge(page: Page, slider: Locator, key: str) -> float:
    """Press a key on a slider, and give the seconds until other numbers and their picture are shown."""
    slider.focus()
    before, started = page.evaluate(_SHOWN), time.perf_counter()
    page.keyboard.press(key)
    page.wait_for_function(f"before => {_SHOWN} !== before && {_DRAWN}", arg=before)
    return time.perf_counter() - started


def save_screenshots(page: Page, folder: Path, lesson: int) -> None:
    """Save the whole lesson as a narrow window and a laptop show it, and the laptop's first screen."""
    for size in (NARROW, LAPTOP):
        page.set_viewport_size(size)
        page.screenshot(path=folder / f"lesson{lesson}_{size['width']}.png", full_page=True)
    page.screenshot(path=folder / f"lesson{lesson}_top.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--screenshots", type=Path, metavar="DIR")
    folder, started = parser.parse_args().screenshots, time.perf_counter()
    with served() as address:
        print(f"start of the server: {time.perf_counter() - started:.1f} s")
        print("lesson  first load  moves  median  slowest (s)")
        with chromium() as browser:
            page = browser.new_page(viewport=LAPTOP)
            for lesson in VIEWS:
                started = time.perf_counter()
                load(page, address, lesson)
                first = time.perf_counter() - started
                if folder:
                    save_screenshots(page, folder, lesson)
                sliders = page.get_by_role("slider").all()
                times = [nudge(page, slider, key) for slider in sliders for key in KEYS]
                median = statistics.median(times)
                print(f"{lesson:6}  {first:10.1f}  {len(times):5}  {median:6.2f}  {max(times):7.2f}")


if __name__ == "__main__":
    main()
