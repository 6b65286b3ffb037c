"""Starting in awkward places: beside a broken package, and in a forked process."""

import os
import subprocess
import sys

import pytest

FORK = """
import os, signal, sys
import numpy as np
from uie_ros import Enhancer
from uie_ros.scene import scene

model, resolution, width, height = sys.argv[1:]
frame, enhancer = scene(int(width), int(height)), Enhancer(model, "onnxruntime", threads=3, resolution=resolution)
unused_in_child = Enhancer(model, "onnxruntime", threads=3, resolution=resolution)
expected = enhancer(frame)
unused_in_child(frame)
if os.fork() == 0:
    signal.alarm(60)
    with enhancer:
        sys.exit(not np.array_equal(enhancer(frame), expected))
assert os.wait()[1] == 0
assert np.array_equal(enhancer(frame), expected)
"""


@pytest.mark.parametrize("case", ["kln fitted 3840 2160", "kln-image native 160 120"])
def test_an_enhancer_that_was_used_before_a_fork_works_on_both_sides(case):
    subprocess.run([sys.executable, "-c", FORK, *case.split()], check=True)


def test_an_import_error_shows_its_cause(tmp_path):
    # Numba fails in this way beside a coverage older than 7.6.1.
    (tmp_path / "numba.py").write_text("raise AttributeError(\"module 'coverage.types' has no attribute 'Tracer'\")")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    command = [sys.executable, "-c", "from uie_ros import Enhancer"]
    last_line = subprocess.run(command, env=environment, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "no attribute 'Tracer'" in last_line
    assert "pip install -U coverage" in last_line
