"""--counters measures the traffic that kernels are known to have."""

import sqlite3
from contextlib import closing

import pytest

SECTOR_BYTES = 32

PER_LAUNCH = """
SELECT dram_read_bytes / launches, dram_written_bytes / launches, l2_sectors / launches,
       l1_sectors / launches, 1.0 * tensor_busy_ns / ns
FROM (SELECT *, launch_millionths / 1e6 AS launches FROM counters) JOIN functions ON id = kernel
WHERE instr(name, :name)
"""


def test_counters_give_known_traffic(gpu):
    command = gpu.under_warpline(
        "gpu_scenarios known_traffic", "--counters", "--collect", "timeline", "--count", "none"
    )
    said = gpu.run(["env", "WARPLINE_LOG=warpline.log", *command], "run").said
    whole, part = said["whole_bytes"], said["part_bytes"]
    with closing(sqlite3.connect(gpu.folder / "run.wlp")) as recording:
        problems = [message for (message,) in recording.execute("SELECT message FROM problems")]
        if any("unknown: DRAM reads" in each for each in problems):
            pytest.skip("this CUPTI does not sample the counters of DRAM")
        gpu.equal("problems", [each for each in problems if "--counters" in each], [])
        for what, name, read_bytes, written_bytes in [
            ("one launch", "CopyVectorsILi0E", whole, whole),
            ("short launches", "CopyVectorsILi1E", part, part),
            ("copy node", "CopyVectorsILi2E", whole, whole),
            ("read node", "ReadVectors", whole, 0),
            ("tensor node", "MultiplyTiles", 0, 0),
        ]:
            rows = recording.execute(PER_LAUNCH, {"name": name}).fetchall()
            gpu.equal(f"{what}: rows", len(rows), 1)
            for read, written, l2, l1, tensor in rows:
                for side, found, expected in [
                    ("read", read, read_bytes),
                    ("written", written, written_bytes),
                ]:
                    if expected:
                        gpu.near(side, found, expected, 0.05)
                    else:
                        # What the kernel before it left in the L2 cache is written meanwhile.
                        gpu.check(found < 0.05 * whole, f"{side} {found:.3g}")
                if sectors := (read_bytes + written_bytes) / SECTOR_BYTES:
                    gpu.near("L1", l1, sectors, 0.05)
                    gpu.near("L2", l2, sectors, 0.05)
                is_right = tensor < 0.01 if sectors else 0.3 < tensor <= 1
                gpu.check(is_right, f"tensor {tensor:.2f}")
