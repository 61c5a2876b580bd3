"""No result depends on what a buffer held before it was set."""

import os
import subprocess
import sys

from oracles import ROOT


def digests(byte):
    # With these, glibc fills each block that it hands out. Other C libraries ignore them.
    tunables = f"glibc.malloc.tcache_count=0:glibc.malloc.perturb={byte ^ 0xFF}"
    environment = os.environ | {"GLIBC_TUNABLES": tunables, "PYTHONMALLOC": "malloc"}
    command = sys.executable, ROOT / "tests" / "unset_memory.py", str(byte)
    return subprocess.check_output(command, env=environment, text=True).splitlines()


def test_results_are_the_same_whatever_new_memory_holds():
    # As floats, these bytes are zero and vast. As indices, they are the first and out of range.
    with_zeros = digests(0x00)
    assert len(with_zeros) > 40
    assert digests(0x7E) == with_zeros
