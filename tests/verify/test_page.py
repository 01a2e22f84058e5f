"""The HTML report, as a browser shows it."""

import html
import json
import re

import pytest

import halfpixel
from tests.support.verifying import SEGMENTER, resizer, shifted
from tests.verify.browser import browse

MARKUP = "<img src=x onerror=alert(1)></code><script>alert(2)</script>&amp;\x1b[31m"
# Frames the report at a phone's width and a desktop's, and writes down what is rendered.
HARNESS = """<iframe width=380 src=report.html></iframe><iframe width=1100 src=report.html></iframe>
<pre></pre><script>
onload = () => document.querySelector("pre").textContent = JSON.stringify([0, 1].map(index => {
  const page = frames[index].document, all = selector => [...page.querySelectorAll(selector)];
  const middle = mark => { const box = mark.getBoundingClientRect(); return box.x + box.width / 2; };
  return {
    text: page.body.innerText,
    scripts: all("script").length,
    pictures: all("details[open] img").map(image => [image.alt, image.naturalWidth, image.width > 50]),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    source: all("svg .source").map(middle),
    model: all("svg .model").map(middle),
  };
}));</script>"""


@pytest.mark.browser
def test_a_browser_shows_the_fault_and_names_stay_text(tmp_path):
    source = resizer(names=("image", MARKUP), half_pixel_centers=True)
    halfpixel.verify(source, shifted(halfpixel.convert(source).model), report=tmp_path / "report.html")
    (tmp_path / "harness.html").write_text(HARNESS)
    dom = browse(tmp_path / "harness.html", "--dump-dom", "--allow-file-access-from-files")
    for view in json.loads(html.unescape(re.search(r"<pre>(.*?)</pre>", dom, re.S)[1])):
        for words in ("The models differ", "half-pixel shift", "half_pixel_centers", "asymmetric"):
            assert words in view["text"]
        assert MARKUP.replace("\x1b", r"\x1b") in view["text"]
        assert view["pictures"] == [[name, 17, True] for name in ("Source", "Converted", "Difference")]
        assert not view["scripts"] and not view["overflows"]
        # Enlarging without half-pixel centres samples further on.
        gaps = [model - source for source, model in zip(view["source"], view["model"], strict=True)]
        assert len(gaps) == 16 and min(gaps) > -0.1 and max(gaps) > 3


def test_the_page_of_a_match_refers_to_no_other_file(tmp_path):
    assert halfpixel.verify(SEGMENTER, halfpixel.convert(SEGMENTER), report=tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The models match" in page and page.count("<svg") == 4
    assert not re.search(r'href=|url\(|@import|src="(?!data:)', page)
