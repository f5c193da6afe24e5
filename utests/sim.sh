#!/bin/bash
# The options and exit statuses of `cruller sim`.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf -- "$work"' EXIT
cd "$work"
export CRULLER_DEVICES=gpu CRULLER_SELF_TEST=off

# expect STATUS ARGUMENT...
expect() {
    local status=0
    "$CRULLER_BUILD_DIR/cruller" sim "${@:2}" >out 2>err || status=$?
    if [[ $status != "$1" ]]; then
        echo "cruller sim ${*:2} exited with $status, not $1"
        cat out err
        exit 1
    fi
}

# Stores through a pointer that the kernel makes from a number, this far past its buffer.
cat >store.py <<'END'
import sys
import numpy
import pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = """kernel void store(global int *p, ulong far) {
    volatile ulong address = (ulong)p + far;
    ((global int *)address)[get_global_id(0)] = 1;
}"""
buffer = cl.Buffer(context, 0, 256)
cl.Program(context, source).build().store(queue, (64,), (32,), buffer, numpy.uint64(sys.argv[1]))
queue.finish()
END
store=(/usr/bin/python3 store.py)

expect 7 --gpu skl -- sh -c 'exit 7'
expect 127 --gpu skl -- ./missing
expect 2 --gpu nonsense -- true
grep nonsense err

OCL_ICD_VENDORS=other.icd expect 0 --gpu 0x1912 -- printenv OCL_ICD_VENDORS
grep --line-regexp other.icd out
unset OCL_ICD_VENDORS

expect 0 --gpu skl --stats stats -- "${store[@]}" 0
diff /dev/null err
expect 1 --gpu skl --stats stats -- "${store[@]}" $((1 << 40))
grep 'broken rule: a write is outside' err
expect 0 --gpu skl --lenient -- "${store[@]}" $((1 << 40))

/usr/bin/python3 - <<'END'
import json
first, second = map(json.loads, open("stats"))
assert first.keys() == {"code_hash", "simd", "threads", "instructions", "cycles", "stall_cycles",
                        "sends", "scratch_sends"}, first
assert first["simd"] * first["threads"] == 64, first
assert first["cycles"] > first["instructions"] > first["sends"] > first["threads"], first
assert first["code_hash"] == second["code_hash"], (first, second)
END
