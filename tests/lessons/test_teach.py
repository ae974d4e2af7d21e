"""The command: copies, messages and the server's reach."""

import json
import socket
import subprocess
import sys
import threading

import pytest
import uvicorn
from typer.testing import CliRunner

from snn_causal.cli import app
from snn_causal.lessons import NOTEBOOKS, server


def teach(*arguments):
    return CliRunner().invoke(app, ["teach", *map(str, arguments)], catch_exceptions=False).output


def test_copying_keeps_a_students_work_and_restores_what_is_missing(tmp_path):
    folder = tmp_path / "my lessons"
    assert teach("--copy", folder).count("wrote") == len(list(folder.iterdir())) == 12
    edited = [folder / "1_a_neuron.py", folder / "5_learning.ipynb"]
    for path in edited:
        path.write_text("my work")
    (folder / NOTEBOOKS[1].name).unlink()
    output = teach("--copy", folder)
    assert (output.count("wrote"), output.count("kept")) == (1, 11)
    assert [path.read_text() for path in edited] == ["my work"] * 2
    assert (folder / NOTEBOOKS[1].name).read_text("utf-8") == NOTEBOOKS[1].read_text("utf-8")


def test_jupyter_copies_have_plain_values_and_hidden_answers(tmp_path):
    teach("--copy", tmp_path)
    for notebook in NOTEBOOKS:
        cells = json.loads((tmp_path / f"{notebook.stem}.ipynb").read_text())["cells"]
        code, prose = (
            "\n".join(cell["source"] for cell in cells if cell["cell_type"] == kind)
            for kind in ("code", "markdown")
        )
        compile(code, notebook.name, "exec")
        assert not any(word in code for word in ("marimo", "mo.", ".value)", ".value,", "@app"))
        assert prose.count("<details><summary>Answer</summary>") == 2
    assert "delay = 120  # Delay (ms): 40 to 200\nepisodes = 16000  # Episodes: 1000 to 32000\n" in code
    assert "32000\ntrace_back(delay, episodes)" in code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--port", 70000], "port is 70000; it must be from 0 to 65535"),
        (["--copy", __file__], "is a file; give a folder"),
        (["--copy", __file__, "--headless"], "--copy serves nothing"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises((ValueError, OSError), match=message):
        teach(*arguments)


def test_without_the_extra_it_says_what_to_install():
    code = "import sys; sys.modules['marimo'] = None; from snn_causal.cli import main; main()"
    ended = subprocess.run([sys.executable, "-c", code, "teach"], capture_output=True, text=True)
    assert ended.returncode == 1
    assert ended.stderr.count("\n") == 1
    assert 'pip install ".[teach]"' in ended.stderr


def test_a_taken_port_is_refused_if_asked_for_and_else_avoided(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as other:
        taken = other.getsockname()[1]
        with pytest.raises(OSError, match=f"port {taken} is taken"):
            teach("--port", taken)
        monkeypatch.setattr(server, "USUAL_PORT", taken)
        with server.listen(None) as listener:
            host, port = listener.getsockname()
    assert host == "127.0.0.1"
    assert port != taken


def test_the_browser_opens_at_the_printed_address(monkeypatch):
    opened, done = [], threading.Event()
    monkeypatch.setattr("webbrowser.open", lambda address: (opened.append(address), done.set()))
    monkeypatch.setattr(uvicorn.Server, "run", lambda self, sockets: done.wait(10))
    monkeypatch.setattr(server, "application", lambda: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    monkeypatch.setattr("os._exit", sys.exit)
    output = teach("--port", 0)
    assert f"The lessons are at {opened[0]} " in output
