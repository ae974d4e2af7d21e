"""Serving the lessons to this computer's browser."""

import gc
import json
import socket
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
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


def application() -> ASGIApp:
    """Build the web application of the lessons. Visitors can move controls, but run no code.

    Returns
    -------
    ASGIApp
        It serves lesson n at /n/, under a bar that links to all.

    Examples
    --------
    >>> uvicorn.run(application(), lifespan="off")  # doctest: +SKIP
    """
    lessons = marimo.create_asgi_app(quiet=True, html_head=_page_additions())
    for notebook in NOTEBOOKS:
        lessons = lessons.with_app(path=_link(notebook).rstrip("/"), root=str(notebook))
    routes = [Route("/", RedirectResponse(_link(NOTEBOOKS[0]))), Mount("/", lessons.build())]
    return own_pages_only(Starlette(routes=routes))


def _link(notebook: Path) -> str:
    return f"/{notebook.stem[0]}/"


def _title(notebook: Path) -> str:
    number, words = notebook.stem.split("_", 1)
    return f"{number}. {words.replace('_', ' ').capitalize()}"


def _page_additions() -> str:
    """The style and script that give marimo's page the bar of lessons and a status line."""
    links = "".join(f'<a href="{_link(notebook)}">{_title(notebook)}</a>' for notebook in NOTEBOOKS)
    status = '<div id="lesson-status" role="status"><span></span> <a href="">Reload</a></div>'
    header = f'<header id="lesson-header"><nav id="lessons">{links}</nav>{status}</header>'
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    script = Path(__file__).with_name("page.js").read_text(encoding="utf-8")
    return f"<style>{style}</style><script>(HEADER => {{{script}}})({json.dumps(header)})</script>"


def own_pages_only(app: ASGIApp) -> ASGIApp:
    """Refuse requests that come from other sites' pages.

    A page from elsewhere can ask the browser for loopback too, and marimo's builder lets any in.

    Parameters
    ----------
    app : ASGIApp
        The application to guard.

    Returns
    -------
    ASGIApp
        It answers 403 unless the host is loopback and the origin, if any, is that host.

    Examples
    --------
    >>> guarded = own_pages_only(Starlette())
    """

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = f"http://{host}"
        allowed = host.partition(":")[0] in (HOST, "localhost") and headers.get("origin", own) == own
        refusal = PlainTextResponse(f"Open the lessons at {HOST} or localhost.", 403)
        await (app if allowed else refusal)(scope, receive, send)

    return guarded


def listen(port: int | None) -> socket.socket:
    """Open a listening socket on loopback.

    Parameters
    ----------
    port : int or None
        With None, the usual port, or any free one if that is taken.

    Returns
    -------
    socket.socket
        The socket, for the caller to close.

    Examples
    --------
    >>> listen(None).close()
    """
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise OSError(f"port {port} is taken or not allowed; choose another, or leave --port out") from error


def serve(port: int | None, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve the lessons until Ctrl-C.

    Parameters
    ----------
    port : int or None
        As for `listen`.
    browser : bool
        Whether to open the first lesson in the user's browser.
    announce : callable
        It is given the address, once that can be opened.

    Examples
    --------
    >>> serve(None, browser=False, announce=print)  # doctest: +SKIP
    """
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
