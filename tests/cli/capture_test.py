"""What a recording says when its capture had to fall short."""

import re
from pathlib import Path

from support import perch, perch_json, program, run


def test_a_lowered_frequency_is_noted():
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    perch("record", "-F", limit * 2, "--", "true")
    done = perch("info")
    assert re.search(rf"lowered from {limit * 2} to \d+ Hz", done.stdout + done.stderr)


def test_samples_and_losses_add_up_in_a_tiny_ring():
    writers = program("writers.c", "-no-pie")
    address = re.search(r"^(\w+) B balance$", run("nm", writers).stdout, re.M)[1]
    perch("record", "-m", "1", "-e", f"mem:0x{address}/8:w:u", "--", writers)
    info = perch_json("info")
    assert info["samples"] + info["lost"] == 1010
