"""bench/counts finds the errors that are planted in a copy of the hardware's counts."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("WARPLINE_TEST_BUILD", ROOT / "build"))

COPY_AS_EMULATED = """
INSERT INTO counted_launches SELECT kernel, launch + 1, grid_x, grid_y, grid_z, block_x, block_y,
  block_z, dynamic_shared_bytes, 1, 1, 0 FROM counted_launches;
INSERT INTO counted_metrics SELECT kernel, launch + 1, metric FROM counted_metrics;
INSERT INTO counts SELECT kernel, launch + 1, function, metric, pc, value FROM counts;
CREATE TEMP VIEW emulated AS SELECT kernel, launch FROM counted_launches WHERE source = 1;
"""
EMULATED = "(kernel, launch) IN emulated"
SECTORS = f"metric = 'sectors_mem_global' AND {EMULATED}"


@pytest.fixture
def compare(tmp_path):
    """The output for a recording whose emulated counts are the hardware's, changed by some SQL."""

    def run(change, *flags):
        recording, manifest = tmp_path / "solver.wlp", tmp_path / "manifest.toml"
        old = ROOT / "tests/recording/versions/2-lines.wlp"
        subprocess.run([BUILD / "bin/warpline", "merge", old, "-o", recording], check=True)
        with closing(sqlite3.connect(recording)) as db:
            db.executescript(COPY_AS_EMULATED + change)
        manifest.write_text('[[program]]\nname = "solver"\ncommand = "true"\ncode_base = "ours"\n')
        script = ROOT / "bench/counts/counts.py"
        command = [sys.executable, script, BUILD, manifest, tmp_path, "--reuse", *flags]
        return subprocess.check_output(command, text=True)

    return run


def row(output, figure):
    """The number of lines, the share that are within the limit, and how many are far off."""
    lines, within, far_off = re.search(rf"(?m)^  {figure} +(\d+) +(\S+) +(\d+)$", output).groups()
    return int(lines), within, int(far_off)


def test_equal_counts_agree_on_every_line(compare):
    output = compare("", "--details")
    assert re.search(r"Compared ([1-9]\d*) of \1 kernels, of 1 code bases", output)
    assert "Lines with counts hold 100.0% of the time" in output
    assert row(output, "threads, sectors and conflicts")[1:] == ("100.0%", 0)
    assert "of the time]" not in output


def test_wrong_sectors_are_missed_and_listed(compare):
    output = compare(f"UPDATE counts SET value = 2 * value WHERE {SECTORS}", "--details")
    lines, within, far_off = row(output, "sectors a request")
    assert (within, far_off) == ("0.0%", lines)
    assert row(output, "threads")[1:] == ("100.0%", 0)
    ours, theirs = re.search(r"LDG .* sectors (\S+)/(\S+),", output).groups()
    assert float(ours) == 2 * float(theirs)


@pytest.mark.parametrize(("used_data", "passes"), [(0, False), (1, True)])
def test_kernels_that_used_data_have_the_wider_limit(compare, used_data, passes):
    output = compare(f"""
        UPDATE counts SET value = value * 106 / 100 WHERE {SECTORS};
        UPDATE counted_launches SET used_device_data = {used_data} WHERE source = 1""")
    _, within, far_off = row(output, "sectors a request")
    assert (within == "100.0%", far_off) == (passes, 0)


def test_unknown_lines_lower_the_coverage_and_are_no_errors(compare):
    output = compare(
        f"""INSERT INTO unknown_counts SELECT kernel, launch, function, pc, 4, 0, '', 0
            FROM counts WHERE {SECTORS};
            DELETE FROM counts WHERE {SECTORS}""",
        "--details",
    )
    assert 0 < float(re.search(r"Lines with counts hold (\S+)%", output)[1]) < 90
    assert row(output, "sectors a request") == (0, "-", 0)
    assert "sectors a request ?/" in output


def test_launches_of_different_shapes_are_not_compared(compare):
    output = compare("UPDATE counted_launches SET grid_y = 7 WHERE source = 1")
    assert "Compared 0 of" in output
    assert "different shapes" in output
