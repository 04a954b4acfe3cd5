"""`perch script` prints what `perf script` prints, and `perch info` what the file holds."""

import json
import re

import pytest
from perfdata import Recording, varied
from support import needs_namespaces, perch, perch_json, program, run

RECORD = ["perf", "record", "-q", "--no-bpf-event", "-N", "-o", "perf.data"]


def lines(*argv):
    return perch("script", *argv).stdout.splitlines()


def comparable(text):
    """Aliases, and the names of code that has no symbol, may differ outside the program."""
    return re.sub(r"(?m)^(.*[0-9a-f]) \S+ \((?!.*/writers\)$)(.*)\)$", r"\1 (\2)", text)


@pytest.mark.parametrize(
    "fields",
    [
        [],
        ["-F", "+pid,+misc", "--ns"],
        ["-F", "comm,tid,time,ip"],
        ["-F", "-period,-tid", "--show-task-events"],
    ],
    ids=" ".join,
)
def test_text_is_that_of_perf(fields):
    run(*RECORD, "-e", "page-faults:u", "-c", "1", "--sample-cpu", "--", program("writers.c"))
    ours, theirs = perch("script", *fields).stdout, run("perf", "script", *fields).stdout
    assert comparable(ours) == comparable(theirs) and ours.count("\n") > 10


def test_stacks_are_those_of_perf():
    run(
        *RECORD,
        "-e",
        "page-faults:u",
        "-c",
        "1",
        "-g",
        "--user-callchains",
        "--",
        program("writers.c", "-O1", "-fno-omit-frame-pointer")
    )
    ours, theirs = perch("script").stdout, run("perf", "script").stdout
    for pattern in (r"(?m)^\S.*", r"(?m)^\t.* _start\+0x0 .*"):
        assert re.findall(pattern, ours) == re.findall(pattern, theirs) != []


@needs_namespaces
def test_tracepoints_are_printed_as_by_perf():
    events = "sched:sched_switch,sched:sched_process_exec,raw_syscalls:sys_enter,kmem:kmalloc"
    run("unshare", "-m", *RECORD, "-e", events, "--", "sleep", "0.01")
    assert lines() == run("perf", "script").stdout.splitlines()
    assert any("prev_state=S ==>" in line for line in lines())


def test_default_text():
    varied().write()
    assert perch("script", "--tid", "7,8").stdout == (
        "child     8 [001]     0.000000:       1000  cycles:pp: \n"
        "\t            2010 [unknown] (/no/such/library)\n"
        "\t             100 [unknown] (/no/such/program)\n"
        "\n"
        "          parent     7 [000]     0.000000:  demo:step: "
        "worker delta=-3 half=3 /tmp/x arg=abc A|B\n"
    )


def test_choosing_fields():
    varied().write()
    assert lines("-F", "mode,exact") == ["user   skid  ", "user   exact ", "kernel skid  "]
    assert lines("-F", "hw:tid", "-F", "trace:comm") == ["    9 ", "    8 ", "          parent "]
    assert lines("-F", "brstack")[0] == " 0x1010/0x1020/M/-/-/300/ "
    first = json.loads(lines("-F", "pid,event", "--format", "json")[0])
    assert first == {"pid": 7, "event": "everything"}
    typo = perch("script", "-F", "+perod", check=False)
    assert typo.returncode == 2 and "did you mean 'period'" in typo.stderr


@pytest.mark.parametrize(
    "option, tids",
    [
        ("--comms=ch*", [8]),
        ("--pid=7", [9, 7]),
        ("--cpu=1", [8]),
        ("--modules=library", [8]),
        ("--time=15ns,25ns", [8]),
    ],
)
def test_filters(option, tids):
    varied().write()
    assert [int(line) for line in lines("-F", "tid", option)] == tids


def test_other_records_on_request():
    varied().write()
    done = perch("script", "--show-switch-events", "--show-lost-events", "--show-mmap-events")
    assert re.findall(r"PERF_RECORD_(\w+ \S+)", done.stdout) == [
        "MMAP2 7/7:",
        "MMAP2 8/8:",
        "SWITCH OUT",
        "LOST lost",
    ]


def test_info():
    varied().write()
    info, text = perch_json("info"), perch("info").stdout
    assert (info["samples"], info["lost"], info["exact_ip"], info["complete"]) == (3, 4, 1, True)
    assert [(event["name"], event["samples"]) for event in info["events"]] == [
        ("cycles:pp", 1),
        ("everything", 1),
        ("demo:step", 1),
    ]
    assert {"type": 9, "name": "SAMPLE", "count": 3} in info["records"]
    for part in ("builder", "3: 1 kernel, 2 user", "may have skid", "4 records were lost", "MMAP2"):
        assert part in text


def test_one_event_can_be_chosen():
    recording = Recording()
    cycles, misses = recording.event("cycles:u"), recording.event("cache-misses", config=3)
    for time, event in enumerate([cycles, misses, cycles], 1):
        recording.sample(time=time, event=event)
    recording.write("perf.data")
    assert [line.strip() for line in lines("-F", "event", "-e", "cycles")] == ["cycles:u:"] * 2
    done = perch("script", "--event", "branches", check=False)
    assert done.returncode == 1 and "no event 'branches'" in done.stderr
