"""Serving the lessons to this computer's browser."""

import gc
import json
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from threading import Thread

import marimo
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..support.brian import brian2
from . import NOTEBOOKS

HOST, USUAL_PORT = "127.0.0.1", 2718
_NAVIGATION = """<style>
#lessons {position: fixed; inset: 0 0 auto; z-index: 40; display: flex; justify-content: center;
  overflow-x: auto; white-space: nowrap; background: #0072B2; font: 15px sans-serif}
#lessons a {padding: 11px 16px; color: white}
#lessons a:hover, #lessons a[aria-current] {background: #004f7c}
[data-testid="notebook-actions-dropdown"] {display: none}
#App {padding-top: 12px}
</style><script>addEventListener("DOMContentLoaded", () => {
  const bar = Object.assign(document.createElement("nav"), {id: "lessons"});
  for (const [href, textContent] of Object.entries(LINKS)) {
    const link = bar.appendChild(Object.assign(document.createElement("a"), {href, textContent}));
    if (location.pathname === href) link.setAttribute("aria-current", "page");
  }
  document.body.prepend(bar);
})</script>"""


def application() -> ASGIApp:
    """Lesson n at /n/, under a bar that links to all. Visitors can move controls, but run no code."""
    links = {f"/{path.stem[0]}/": f"{path.stem[0]}. {_title(path.stem)}" for path in NOTEBOOKS}
    lessons = marimo.create_asgi_app(quiet=True, html_head=_NAVIGATION.replace("LINKS", json.dumps(links)))
    for link, path in zip(links, NOTEBOOKS, strict=True):
        lessons = lessons.with_app(path=link.rstrip("/"), root=str(path))
    routes = [Route("/", RedirectResponse(next(iter(links)))), Mount("/", lessons.build())]
    return own_pages_only(Starlette(routes=routes))


def _title(stem: str) -> str:
    return stem[2:].replace("_", " ").capitalize()


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """A page from elsewhere can ask the browser for loopback too, and marimo's builder lets any in."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = f"http://{host}"
        allowed = host.partition(":")[0] in (HOST, "localhost") and headers.get("origin", own) == own
        refusal = PlainTextResponse(f"Open the lessons at {HOST} or localhost.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def listen(port: int | None) -> socket.socket:
    """A socket on loopback: at `port`, or at the usual port or else any free one."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise OSError(f"port {port} is taken or not allowed; choose another, or leave --port out") from error


def serve(port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the address once it can be opened."""
    with listen(port) as listener, suppress(KeyboardInterrupt):
        brian2()  # tabs are threads, which must not race to import
        for name in ("plot", "simulation", "learning", "lessons.display"):
            import_module(f"..{name}", __package__)
        config = uvicorn.Config(application(), lifespan="off", log_level="error", timeout_graceful_shutdown=1)
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        gc.freeze()  # else each full collection walks the libraries, and stalls a control
        announce(address)
        if browser:
            Thread(target=webbrowser.open, args=[address], daemon=True).start()  # some browsers never return
        uvicorn.Server(config).run([listener])
