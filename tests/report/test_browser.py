"""The page as a browser lays it out, on a phone and on a desktop."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.slow

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
# The pages allow no scripts, so each is measured from a page around it.
MEASURE = """<script>
onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const width = page.documentElement.clientWidth;
    const outside = e => !e.closest(".scroll table") && e.getBoundingClientRect().right > width + 1;
    return {
      drawn: [...page.images].filter(i => i.complete && i.naturalWidth && i.height > 60).length,
      overflow: page.documentElement.scrollWidth - width,
      outside: [...page.querySelectorAll("body *")].filter(outside).length,
      styled: getComputedStyle(page.body).margin == "0px",
    };
  });
  document.body.textContent = JSON.stringify(found);
};
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="no Chromium or Chrome is on PATH")
def test_every_chart_is_drawn_and_nothing_overflows(page_of, tmp_path):
    kinds = ["costs by row", "numbers", "30 classes", "odd names"]
    data = [(page_of(kind), width) for kind in kinds for width in (360, 1200)]
    frames = [f'<iframe width={w} srcdoc="{html.escape(page)}"></iframe>' for page, w in data]
    path = tmp_path / "frames.html"
    path.write_text(f"<!doctype html><meta charset=utf-8>{MEASURE}{''.join(frames)}", "utf-8")
    command = [BROWSER, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    done = subprocess.run([*command, path.as_uri()], capture_output=True, timeout=120, check=True)
    found = json.loads(re.search(rb"<body>(.*)</body>", done.stdout, re.S)[1])
    assert found == [{"drawn": 8, "overflow": 0, "outside": 0, "styled": True}] * len(data)
