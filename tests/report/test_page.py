import os
import sys

import pytest

from streambow import Analyzer, StreamVectorizer, report
from tests.cli.helpers import messages, run

CHARTS = ["size", "turnover", "fallback", "ranks", "memory", "error"]
HOSTILE = [
    "</script><script>alert(1)</script>",
    "<img/src=x.png/onerror=alert(2)>",
    "<a\thref='x.html'>link</a><b>bold</b>",
    "<!--<script>",
    "\"'><svg/onload=alert(3)>",
    "&lt;&amp;{{7*7}}%{y}${1}$x$",
    "\u202eright-to-left\u2028",
    "__proto__",
]


def page_of(vec, tmp_path, visit):
    report.write(vec, tmp_path / "report.html")
    return visit(tmp_path / "report.html")


def drawn(page):
    return page.eval_on_selector_all(".chart:has(.trace)", "all => all.map(chart => chart.id)")


def plotted(page, chart, trace=0):
    return page.evaluate(f"document.getElementById('{chart}').data[{trace}].y")


def listed(page, rows="#terms"):
    return page.locator(f"{rows} td:first-child").all_text_contents()


@pytest.fixture(scope="module")
def busy():
    vec = StreamVectorizer(memory="64KiB", max_features=300, freeze_every=1000)
    subjects = ["snow"] * 3000 + ["Straße"] * 2000 + ["storm"] * 1000
    return vec.partial_fit(map(" ".join, zip(messages(6000), subjects, strict=True)))


def test_the_charts_show_the_history(busy, tmp_path, visit):
    page, stats = page_of(busy, tmp_path, visit), busy.history.stats
    assert drawn(page) == CHARTS
    assert plotted(page, "size") == [row.size for row in stats]
    assert plotted(page, "turnover", 1) == [-row.removed for row in stats]
    assert plotted(page, "fallback")[1:] == [row.fallback_share for row in stats[1:]]
    assert plotted(page, "error")[-1] == busy.counter.max_error > 0
    assert plotted(page, "ranks", 1)[0] == busy.counter.most_common(1, by="df")[0][1]
    assert "cut at 300" in page.text_content("#ranks")


def test_trends_follow_the_chosen_snapshot(busy, tmp_path, visit):
    page = page_of(busy, tmp_path, visit)
    for version, rising in ((5, ["storm"]), (2, ["strasse", "storm"])):
        page.select_option("#since", str(version))
        assert listed(page, ".rising:visible") == rising
        assert "snow" in listed(page, ".falling:visible")


def test_the_vocabulary_can_be_searched_and_scrolled(busy, tmp_path, visit):
    page, vocabulary = page_of(busy, tmp_path, visit), list(busy.snapshot.vocabulary)
    assert listed(page) == vocabulary[:100]
    page.locator("#terms tr").last.scroll_into_view_if_needed()
    page.wait_for_selector("#terms tr:nth-child(200)")
    assert listed(page) == vocabulary[:200]
    for query, found in {
        " STRAßE": ["strasse"],
        f"#{busy.snapshot.column('snow')}": ["snow"],
        "w10": sorted((term for term in vocabulary if "w10" in term), key="w10".__ne__),
        ".*": [],
    }.items():
        page.fill("#search", query)
        assert listed(page) == found
        assert page.text_content("#matches").startswith(f"{len(found)} of 300 terms")


def test_hostile_terms_and_names_stay_text(tmp_path, visit):
    source = tmp_path / "<img src=x.png onerror=alert(4)>'\"&amp;{{7*7}}.txt"
    source.write_text("calm\n" * 100 + (" ".join(HOSTILE) + "\n") * 100, "utf-8")
    state, out = tmp_path / "<b>state.db", tmp_path / "report.html"
    words = ["--tokenizer", "[^ ]+", "--no-lowercase", "--freeze-every", 100]
    run("ingest", source, "--format", "lines", "--state", state, *words)
    terms = set(StreamVectorizer.load(state).snapshot.vocabulary)
    assert terms >= set(HOSTILE[:6])
    run("report", "--state", state, "--out", out, "--title", f"</title>{HOSTILE[0]}")
    page = visit(out)
    assert page.text_content("h1") == f"</title>{HOSTILE[0]}"
    assert source.name in page.text_content("#sources")
    assert set(listed(page)) == terms
    assert set(listed(page, ".rising")) == terms - {"calm"}
    labels = []
    for point in range(len(terms)):
        page.evaluate(f"Plotly.Fx.hover('ranks', [{{curveNumber: 0, pointNumber: {point}}}])")
        label = page.locator("#ranks .hovertext", has_text=f"at rank {point + 1}")
        labels.append(label.text_content().rpartition(": ")[0])
    assert set(labels) >= set(HOSTILE[:6])
    assert page.locator("img, a, bdi *, svg[onload]").count() == 0
    assert page.locator("script").count() == 3


@pytest.mark.parametrize(
    ("docs", "times", "options", "charts", "says"),
    [
        ([], None, {"freeze_every": None}, 0, "No snapshot has been frozen"),
        (["", "?!"], None, {"freeze_every": 1}, 3, "the documents had no words"),
        (["tea jam"], None, {}, 1, "No snapshot has been frozen"),
        (["tea", "jam"], None, {"freeze_every": 2}, 4, "none of the 2 terms reaches min_df=2"),
        (["tea jam", "tea"], None, {"freeze_every": 2, "memory": None}, 4, "1 term,"),
        (["tea a", "tea b"] * 3, None, {"freeze_every": 2, "max_df": 0.9}, 5, "2 terms,"),
        (messages(3000), None, {"freeze_every": 500, "half_life": 2}, 5, "every 2 documents"),
        (["tea"] * 4, [0, 3600, 7200, 1e9], {"freeze_every": "1h", "half_life": "1h"}, 5, "1 hour"),
        (["tea"] * 4, [1e18, 2e18, 3e18, 4e18], {"freeze_every": 1}, 5, "Snapshot 4"),
    ],
)
def test_small_and_odd_states(docs, times, options, charts, says, tmp_path, visit):
    page = page_of(StreamVectorizer(**options).partial_fit(docs, times=times), tmp_path, visit)
    text = page.inner_text("body")
    assert says in text and len(drawn(page)) == charts
    assert not {"nan", "NaN", "NaN%", "undefined", "inf"} & set(text.split())


def test_the_page_fits_a_phone(busy, tmp_path, visit):
    page = page_of(busy, tmp_path, visit)
    page.set_viewport_size({"width": 400, "height": 800})
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_name_that_is_not_unicode_and_a_custom_tokenizer(tmp_path):
    vec = StreamVectorizer(Analyzer(tokenizer=str.split, stop_words=["a"])).fit(["a b", "a b"])
    report.write(vec, tmp_path / "report.html", title=os.fsdecode(b"caf\xe9"))
    assert "<h1><bdi>caf\\udce9" in (tmp_path / "report.html").read_text("utf-8")


def test_the_page_is_private_and_replaces_nothing_but_a_page(busy, tmp_path):
    state, other, out = (tmp_path / name for name in ("state.html", "mail.mbox", "report.html"))
    busy.save(state)
    other.write_text("precious")
    assert "the state itself" in run("report", "--state", state, "--out", state, code=1).err
    assert "not a page" in run("report", "--state", state, "--out", other, code=1).err
    assert other.read_text() == "precious"
    for _ in range(2):
        run("report", "--state", state, "--out", out)
    assert out.stat().st_mode & 0o077 == 0


def test_a_missing_extra_names_its_install_command(busy, tmp_path, monkeypatch):
    busy.save(tmp_path / "state.db")
    monkeypatch.setitem(sys.modules, "plotly.offline", None)
    result = run("report", "--state", tmp_path / "state.db", "--out", tmp_path / "a.html", code=1)
    assert "pip install" in result.err and "[report]" in result.err
