import subprocess
import sys
from pathlib import Path


def test_an_output_does_not_replace_the_file_on_standard_input(tmp_path):
    (path := tmp_path / "in.csv").write_text(text := "x,y\n1,a\n2,b\n")
    command = [sys.executable, "-m", "minrisk", "fit", "-", "--target", "y", "--report", path]
    with path.open() as stream:
        done = subprocess.run(command, stdin=stream, capture_output=True, text=True)
    assert done.returncode == 2 and "would replace the input" in done.stderr
    assert path.read_text() == text


def test_control_characters_reach_a_pipe_but_not_a_terminal(run, monkeypatch):
    Path("t.csv").write_text(
        "x,z,\x1b[31m\n" + "".join(f"{k % 7 / 3},{k * k},a\n" for k in range(30))
    )
    assert run("reduce", "t.csv", "--save", "m").status == 0
    assert "\x1b" in run("decide", "m", "t.csv").out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert run("decide", "m", "t.csv").out.startswith("x,z,\\x1b[31m,")
