"""The interactive page, used in Chromium as a person would use it."""

import random
from pathlib import Path

import pytest
from browser import SHIFT, chromium, has_sandbox
from support import needs_root, perch, perch_json, program

FRAME_HEIGHT = 19
FIRST_LANE = 55
STACKS = """\
main;parse;read_token 40
main;parse;parse;read_token 10
main;render;read_token 5
main;render;paint 25
main;render;paint;page_fault_[k] 15
main 5
"""
HOSTILE = ["</script><img src=x>", "=1+1", "<!--<script>", "__proto__", "\"'`${1}\\"]


@pytest.fixture(scope="module")
def tab():
    if not has_sandbox():
        pytest.skip("needs user namespaces or chromium-sandbox, for the browser's sandbox")
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(tab):
    tab.problems.clear()
    tab.resize(1280, 800)
    yield tab
    assert tab.problems == []


def show_stacks(page, text):
    Path("stacks.folded").write_bytes(text.encode(errors="surrogateescape"))
    show_recording(page, "-i", "stacks.folded")


def show_recording(page, *options):
    perch("report", *options, "-o", "page.html")
    page.open("page.html")


def frame(depth, across):
    return "#frames", across, (depth + 0.5) * FRAME_HEIGHT


def rows(page, selector="#rows .row"):
    return [row.split("\n") for row in page.texts(selector)]


def shown_weight(page):
    """Of the whole flame graph, in samples or seconds."""
    page.hover(*frame(0, 0.5))
    number, unit = page.text("#flame-status").split()[-2:]
    return float(number.replace(",", "")) * {"ms": 1e-3, "µs": 1e-6, "ns": 1e-9}.get(unit, 1)


def test_flame_graph_zooms_and_inverts(page):
    show_stacks(page, STACKS)
    assert "100 samples" in page.text("header")
    page.click(*frame(2, 0.7))
    page.hover(*frame(3, 0.1))
    assert page.text("#tooltip").split("\n")[:2] == ["paint", "40.0%, 40 samples"]
    page.press("Escape")
    page.hover(*frame(3, 0.11))
    assert page.text("#tooltip").split("\n")[:2] == ["read_token", "40.0%, 40 samples"]
    page.press("i")
    page.hover(*frame(1, 0.1))
    assert page.text("#tooltip").split("\n")[:2] == ["read_token", "55.0%, 55 samples"]


@pytest.mark.parametrize(
    "query, matched",
    [("PARSE", "50.0% matches"), ("/^pa(int|rse)$/", "90.0% matches"), ("(", "0.0% matches")],
)
def test_search_counts_each_stack_once(page, query, matched):
    show_stacks(page, STACKS)
    page.press("/", *query)
    assert page.text("#matched") == matched


def test_a_bad_pattern_is_marked(page):
    show_stacks(page, STACKS)
    page.press("/", *"/(/")
    assert page.texts("#search[aria-invalid=true]")


def test_keys_lead_to_callers_and_callees(page):
    show_stacks(page, STACKS)
    page.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert page.text("#flame-status").startswith("render · 45.0%")
    page.press("f")
    assert page.text("#relatives h2") == "render"
    assert [row[1:] for row in rows(page, "#relatives .row")] == [
        ["45", "main"],
        ["40", "paint"],
        ["5", "read_token"],
    ]
    page.press("Home")
    assert page.text("#relatives h2") == "read_token"
    page.press("?")
    assert "Zoom in" in page.text("dialog")


def test_table_sorts_filters_and_folds_the_kernel_away(page):
    show_stacks(page, STACKS)
    page.press("2")
    page.click("#columns :nth-child(3)")
    assert [row[4] for row in rows(page)][:3] == ["main", "read_token", "parse"]
    page.click("#columns :nth-child(5)")
    assert [row[4] for row in rows(page)][:3] == ["main", "page_fault", "paint"]
    page.press("k", "/", *"pa")
    assert [(row[4], row[1]) for row in rows(page)] == [("paint", "40"), ("parse", "0")]


def test_table_agrees_with_the_report(page):
    generator = random.Random(7)
    show_stacks(
        page,
        "".join(
            ";".join(f"f{generator.randrange(12)}" for _ in range(generator.randint(1, 40)))
            + f" {generator.randint(1, 2**34)}\n"
            for _ in range(500)
        ),
    )
    page.press("2")
    assert {row[4]: (row[1], row[3]) for row in rows(page)} == {
        row["symbol"]: (f"{row['self']:,}", f"{row['total']:,}")
        for row in perch_json("report", "-i", "stacks.folded")["rows"]
    }


def test_names_stay_text(page):
    show_stacks(page, "".join(f"main;{name} 1\n" for name in [*HOSTILE, "bad\udcff"]))
    page.hover(*frame(2, 0.1))
    page.press("2")
    assert {row[4] for row in rows(page)} == {"main", *HOSTILE, "bad\\xff"}
    assert page.evaluate("[document.images.length, document.scripts.length]") == [0, 3]
    assert Path("page.html").read_text(encoding="utf-8").endswith("</html>\n")


def test_thread_names_stay_text(page):
    names = ["</script><img>", "=1+1", "a;b", "bad\udcff"]
    busy = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
    script = f'for name; do (printf %s "$name" >/proc/self/comm; {busy}); done'
    perch("record", "--", "sh", "-c", script, "sh", *names)
    show_recording(page)
    page.press("t")
    shown = set()
    for _ in range(len(names) + 1):
        page.press("ArrowDown")
        shown.add(page.text("#lane-chip").rsplit(" ", 1)[0])
    assert shown >= {*names[:3], "bad\\xff"}
    assert page.evaluate("document.images.length") == 0


def test_very_deep_and_very_wide_stacks(page):
    deep = ";".join(["descend"] * 20000) + " 50000\n"
    show_stacks(page, deep + "".join(f"main;f{i} 1\n" for i in range(50000)))
    assert shown_weight(page) == 100000
    page.press("2", "End")
    assert 0 < len(rows(page)) < 100


def test_light_and_dark(page):
    show_stacks(page, STACKS)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.press("d")
    assert page.evaluate(background) != light


def test_a_range_filters_samples_and_events_switch(page):
    busy = "i=0; while [ $i -lt 150000 ]; do i=$((i + 1)); done"
    perch("record", "-e", "cpu-clock,page-faults", "-F", "2000", "--", "sh", "-c", busy)
    counts = [event["samples"] for event in perch_json("info")["events"]]
    show_recording(page)
    assert shown_weight(page) == counts[0]
    middle = page.point("#lanes", 0.6, FIRST_LANE)
    parts = []
    for edge in 0.01, 0.999:
        page.drag(middle, page.point("#lanes", edge, FIRST_LANE))
        parts.append(shown_weight(page))
    assert min(parts) > 0 and sum(parts) == counts[0]
    page.press("Escape", "e")
    assert shown_weight(page) == counts[1]


def test_a_recording_without_samples(page):
    perch("record", "-e", "cpu-clock", "-c", "10G", "--", "true")
    show_recording(page)
    assert "Nothing was recorded" in page.text("#flame-status")
    page.press("ArrowDown", "Enter", "i", "2", "ArrowDown")
    assert "No function" in page.text("#relatives")


@needs_root
def test_convoy_is_two_clicks_from_its_cause(page):
    perch("record", "--wall", "--", program("convoy.c"))
    show_recording(page)
    assert "db_lock" in page.text("#finding")
    page.click("#finding")
    assert "handle_request" in page.texts("#lock section:nth-of-type(1) summary")[0]
    assert "slow_compact" in page.texts("#lock section:nth-of-type(2) summary")[0]
    stack = "#lock section:nth-of-type(2) details[open] button"
    page.click(f"{stack}:nth-of-type({page.texts(stack).index('slow_compact') + 1})")
    assert page.text("#relatives h2") == "slow_compact"


def test_wall_time_follows_the_thread_and_the_range(page):
    perch("record", "--wall", "--", program("convoy.c"))
    show_recording(page)
    whole = shown_weight(page)
    page.press("t", "ArrowDown")
    assert 0 < shown_weight(page) < whole / 4
    page.press("ArrowRight", "ArrowRight", "ArrowRight")
    page.press("ArrowRight", modifiers=SHIFT)
    length, unit = page.text("#range-chip").split()[:2]
    assert shown_weight(page) == pytest.approx(float(length) / (1000 if unit == "ms" else 1), 0.1)
    page.press("+", "Escape", "Escape", "v")
    assert page.texts("#views [aria-pressed=true]") == ["Off-CPU"]
    assert whole / 2 < shown_weight(page) <= whole


def test_comparison_is_by_share_and_by_name(page):
    Path("before").write_text("main;same 50\nmain;slower 30\nmain;gone 20\n")
    Path("after").write_text("main;slower 500\nmain;same 500\n")
    perch("diff", "before", "after", "-o", "page.html")
    page.open("page.html")
    page.press("v")
    page.hover(*frame(2, 0.9))
    assert page.text("#tooltip").split("\n")[:2] == ["gone", "20.0% → 0.0%, −20.00 points"]
    page.press("2")
    changes = [(row[4], row[0]) for row in rows(page)]
    assert changes == [("slower", "+20.00"), ("main", "0.00"), ("same", "0.00"), ("gone", "−20.00")]
