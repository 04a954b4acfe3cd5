"""perch annotate."""

import os
import re
import shutil
from pathlib import Path

import pytest
from support import PROGRAMS, perch, perch_json, program, run


@pytest.fixture
def recorded():
    shutil.copy(PROGRAMS / "named.c", ".")
    run("cc", "-O2", "-g", "named.c", "-o", "named")
    perch("record", "./named")


def hottest(items, key="self"):
    return max(items, key=lambda item: item[key])


def test_lines_and_instructions_add_up_to_the_report(recorded):
    result = perch_json("annotate", "hidden")
    row = next(row for row in perch_json("report")["rows"] if row["symbol"] == "hidden")
    assert result["self"] == row["self"] > 0
    assert sum(line["self"] for line in result["lines"]) == row["self"]
    assert sum(each["self"] for each in result["instructions"]) == row["self"]
    # Which line of the loop takes the interrupts is up to the CPU.
    body = next(i for i, line in enumerate(result["lines"]) if "of innermost" in line["text"])
    assert sum(line["self"] for line in result["lines"][body - 1 : body + 1]) > 0.9 * row["self"]
    assert "call of middle" in hottest(result["lines"][::-1], "total")["text"]
    assert hottest(result["instructions"])["inlined"] == "innermost"


def test_instructions_are_those_of_objdump(recorded):
    listing = run("objdump", "--disassemble=library", "--no-show-raw-insn", "named").stdout
    instructions = perch_json("annotate", "library")["instructions"]
    assert [each["address"][2:] for each in instructions] == re.findall(r"^ +(\w+):", listing, re.M)
    assert any(each["text"].endswith("<snprintf@plt>") for each in instructions)


def test_text_of_an_inlined_function_and_of_the_hottest(recorded):
    text = perch("annotate", "innermost").stdout
    assert re.search(r"\d%\s+\d+\s+sink = .*line of innermost", text)
    assert "call of middle" not in text
    assert perch_json("annotate")["symbol"] == perch_json("report")["rows"][0]["symbol"]


def test_an_unknown_name_gets_a_suggestion(recorded):
    done = perch("annotate", "hiden", check=False)
    assert done.returncode == 1 and "did you mean 'hidden'" in done.stderr


def test_an_ambiguous_name_lists_its_choices():
    shutil.copy(program("named.c"), "other")
    perch("record", "sh", "-c", f"{program('named.c')}; ./other")
    done = perch("annotate", "hidden", check=False)
    assert done.returncode == 1 and "named:hidden" in done.stderr and "other:hidden" in done.stderr
    assert perch_json("annotate", "other:hidden")["module"] == "other"


def test_a_cpp_name_needs_no_qualifiers():
    perch("record", program("named.cpp"))
    assert perch_json("annotate", "work")["symbol"] == "shapes::work<long>"


def test_without_the_binary_there_are_still_lines(recorded):
    os.unlink("named")
    text = perch("annotate", "exported").stdout
    assert "line of exported" in text and re.search("no disassembly.*not found", text)


def test_without_binary_or_lines_it_fails():
    shutil.copy(program("named.c", "-g0"), ".")
    perch("record", "./named")
    assert "no debug data" in perch("annotate", "exported").stdout
    shutil.copy(program("named.c"), ".")
    done = perch("annotate", "exported", check=False)
    assert done.returncode == 1 and "build id" in done.stderr


def test_sources_that_moved_and_hold_control_characters(recorded):
    Path("moved").mkdir()
    Path("moved/named.c").write_text(Path("named.c").read_text().replace("line of", "\033[2J"))
    os.unlink("named.c")
    os.mkfifo("named.c")
    assert "give --source-dir" in perch("annotate", "exported").stdout
    text = perch("annotate", "--source-dir", "moved", "exported").stdout
    assert r"\x1b[2J exported" in text and "\033" not in text
