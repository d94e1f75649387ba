"""As one process among others: on the cores that it was given, and across a fork."""

import os
import subprocess
import sys

import pytest

import nextview
from tests.web_parts import frame, png

ON_ONE_CORE = """
import os
core = {min(os.sched_getaffinity(0))}
os.sched_setaffinity(0, core)
from nextview.features.network import shipped
shipped("verifier").loaded()
print(all(os.sched_getaffinity(int(each)) == core for each in os.listdir("/proc/self/task")))
"""
FORKING = """
import os, signal, sys
import nextview
from nextview.features import network

model = nextview.load(sys.argv[1])
expected = nextview.Recognizer(model).observe(sys.argv[2])
for recognizes in False, True:
    network._loading.acquire()  # As if another thread were loading a network.
    if not (child := os.fork()):
        signal.alarm(60)
        sys.exit(recognizes and nextview.Recognizer(model).observe(sys.argv[2]) != expected)
    network._loading.release()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
print(nextview.Recognizer(model).observe(sys.argv[2]) == expected)
"""


def printed_by(program, *arguments, threads):
    command, settings = [sys.executable, "-c", program, *arguments], {"OMP_NUM_THREADS": threads}
    done = subprocess.run(command, env=os.environ | settings, stdout=subprocess.PIPE, text=True)
    return done.stdout.split()


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux tells a thread's cores.")
@pytest.mark.parametrize("threads", ["", "0"])
def test_no_thread_leaves_the_cores_that_were_given(threads):
    assert printed_by(ON_ONE_CORE, threads=threads) == ["True"]


@pytest.mark.skipif(sys.platform != "linux", reason="Elsewhere a fork is unsafe, or impossible.")
def test_a_forked_child_recognizes_and_exits(tmp_path):
    photos = [nextview.Photo(frame("plain", azimuth), "plain") for azimuth in (0, 180)]
    nextview.enroll(photos, progress=False).save(model := tmp_path / "parts.nextview")
    (photo := tmp_path / "photo.png").write_bytes(png(frame("plain", 5)))
    assert printed_by(FORKING, model, photo, threads="2") == ["0", "0", "True"]
