#!/bin/bash
# record.sh BIN_DIR OUT_DIR: times the pairs natively and records them, for evaluate.py.
# BIN_DIR holds `pairs` and `warpline`. This is the only step that needs a GPU.
set -euo pipefail
if [ $# -ne 2 ]; then
  echo "usage: $0 BIN_DIR OUT_DIR" >&2
  exit 2
fi
bin=$1
out=$2
mkdir -p "$out"
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

# record FILE PART
record() {
  "$bin/warpline" run -o "$1" -- "$bin/pairs" "$2" >/dev/null 2>"$scratch/log" ||
    { cat "$scratch/log" >&2; return 1; }
}

"$bin/pairs" tuning >"$out/times.jsonl"
"$bin/pairs" held-out >>"$out/times.jsonl"
record "$out/tuning.wlp" tuning
record "$out/held_out.wlp" held-out

record "$scratch/old.wlp" old-solver
record "$scratch/old_again.wlp" old-solver
record "$scratch/new.wlp" new-solver
tar -czf "$out/solver.tar.gz" -C "$scratch" old.wlp old_again.wlp new.wlp
