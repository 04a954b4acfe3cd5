"""perch list and perch doctor."""

import pytest
from support import needs_root, perch, perch_json


def names(*patterns, **options):
    return perch("list", "--names", *patterns, **options).stdout.split()


def test_patterns_are_parts_globs_or_kinds():
    assert {"page-faults", "minor-faults"} <= set(names("FAULTS"))
    assert names("m??or-faults") == ["minor-faults", "major-faults"]
    assert {event["kind"] for event in perch_json("list", "sw")["events"]} == {"software"}
    assert "uprobe:PATH:NAME" in perch("list", "probe").stdout
    assert "no such event" in perch("list", "zzzz").stderr


def test_listed_events_can_be_counted():
    events = ",".join(names("software", "hardware"))
    result = perch_json("stat", "-e", events, "--", "true")
    assert "unsupported" not in {event["status"] for event in result["events"]}


@needs_root
def test_tracepoints_are_listed_or_their_absence_explained():
    assert "sched:sched_switch" in names("sched:*")
    done = perch("list", ordinary=True)
    assert "page-faults" in done.stdout
    assert "sched:sched_switch" in done.stdout or "sudo" in done.stderr


@pytest.mark.parametrize("ordinary", [False, True], ids=["own", "ordinary"])
def test_doctor_agrees_with_stat_and_gives_remedies(ordinary):
    checks = {check["name"]: check for check in perch_json("doctor", ordinary=ordinary)["checks"]}
    assert all(check["works"] != bool(check["remedy"]) for check in checks.values())
    events = {
        "counting": "task-clock",
        "hardware_counters": "cycles",
        "kernel": "faults:k",
        "tracepoints": "sched:sched_switch",
    }
    result = perch_json("stat", "-e", ",".join(events.values()), "--", "true", ordinary=ordinary)
    for name, event in zip(events, result["events"]):
        assert checks[name]["works"] == (event["value"] is not None)
    assert "Watchpoints" in perch("doctor", ordinary=ordinary).stdout
