"""Recordings from other machines and recorders: the directory PERCH_CORPUS, with its index.tsv."""

import csv
import json
import os
from pathlib import Path

import pytest
from support import perch, perch_json

if os.environ.get("PERCH_CORPUS"):
    CORPUS = Path(os.environ["PERCH_CORPUS"]).resolve()
    ROWS = list(csv.DictReader((CORPUS / "index.tsv").read_text().splitlines(), delimiter="\t"))

    @pytest.mark.parametrize("row", ROWS, ids=lambda row: row["file"])
    def test_counts_match_the_index(row):
        path, samples = CORPUS / row["file"], int(row["samples"])
        modes = dict(item.split("=") for item in row["cpumodes"].split() if item != "-")
        info = perch_json("info", "-i", path)
        assert info["complete"] and info["skipped_records"] == 0
        assert (info["samples"], info["exact_ip"]) == (samples, int(row["exact_ip"]))
        assert {mode: str(count) for mode, count in info["cpumodes"].items() if count} == modes
        assert sum(event["samples"] for event in info["events"]) == samples

        lines = perch("script", "-i", path, "--format", "json").stdout.splitlines()
        times = [json.loads(line).get("time_ns", 0) for line in lines]
        assert len(times) == samples and times == sorted(times)
        assert len(perch("script", "-i", path, "-G").stdout.splitlines()) == samples
        assert bool(perch_json("report", "-i", path)["rows"]) == bool(samples)
