"""The report, as a browser shows it."""

import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from burnish.report.page import render
from support import needs, shell, write
from tuning import c_program, tune

HOSTILE = "-DX=</pre><script>document.title='run'</script>$a$"

#: Loads the page at a phone's width, and leaves what it finds in the outer page.
PROBE = """
    <iframe src="report.html" width="380" onload="
      const page = contentDocument, colour = node => contentWindow.getComputedStyle(node);
      document.body.textContent = JSON.stringify({
        title: page.title,
        overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
        background: colour(page.body).backgroundColor,
        ink: colour(page.body).color,
        figureInk: colour(page.querySelector('svg text')).fill,
        answer: page.querySelector('h2').textContent,
        hints: [...page.querySelectorAll('.hint[id^=front] > title')].map(each => each.textContent),
        fetched: contentWindow.performance.getEntriesByType('resource').length})"></iframe>
"""


@needs("chromium")
def test_the_page_in_a_browser_and_its_files():
    body = "#ifndef __OPTIMIZE__\nusleep(5000);\n#endif"
    subject = {"sources": c_program(body), "flags": ["-O0", HOSTILE]}
    summary = tune(subject, objectives=["time", "size"], budget="4 builds", generations=1)
    write("report.html", render("Mine", [Path("results/tune/it/summary.json")], Path("figures")))
    write("probe.html", PROBE)

    def seen(scheme):
        browser = "chromium --headless --no-sandbox --user-data-dir=browser --allow-file-access-from-files"
        offline = "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND'"
        page = shell(
            f"{browser} {offline} --blink-settings=preferredColorScheme={scheme} --dump-dom probe.html"
        )
        return json.loads(re.search(r"<body>(.*)</body>", page, re.DOTALL)[1])

    dark, light = seen(0), seen(1)
    assert dark["background"] != light["background"] == "rgb(255, 255, 255)"
    for page in [dark, light]:
        assert (page["title"], page["overflow"], page["fetched"]) == ("Mine", 0, 0)
        assert page["figureInk"] == page["ink"]
        assert page["answer"].startswith(f"{summary['best']['ratio']:.3f}× faster")
        assert len(page["hints"]) == 1 + len(summary["front"]) and "-O0" in page["hints"][0]

    figures = list(Path("figures/tune-it").glob("*.svg"))
    assert len(figures) >= 3 and all(
        ElementTree.parse(each).getroot().tag.endswith("svg") for each in figures
    )
    rows = list(csv.DictReader(Path("figures/tune-it/confirmation.csv").read_text().splitlines()))
    assert float(rows[1]["ratio"]) == pytest.approx(summary["best"]["ratio"])
