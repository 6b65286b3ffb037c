"""The cache of compiled code, on a small package that each test starts in new processes."""

import os
import shutil
import subprocess
import sys

import pytest

FILES = {
    "__init__.py": "",
    "unrelated.py": "",
    "limits.py": "GAIN = 2",
    "steps.py": """
from numba.extending import intrinsic
from sample.limits import GAIN

@intrinsic
def scaled(context, value):
    return value(value), lambda context, builder, signature, values: builder.mul(values[0], values[0].type(GAIN))
""",
    "kernel.py": """
from sample import steps
from uie_ros.jit import compiled

@compiled
def run(value):
    return steps.scaled(value)
""",
}
PROGRAM = "from sample import kernel, unrelated; print(kernel.run(10), len(kernel.run.stats.cache_hits))"


@pytest.fixture
def package(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "sample").mkdir()
    for name, text in FILES.items():
        (tmp_path / "sample" / name).write_text(text)
    return tmp_path / "sample"


def start(package, read_only=()):
    """The program's result, and whether it came from the cache."""
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {"HOME": str(package.parent / "home"), "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-B", "-c", PROGRAM]
    for folder in read_only:  # Permissions would not stop root, so the folder is mounted read-only.
        command = ["unshare", "-rm", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', folder, *command]
    result, hits = subprocess.check_output(command, cwd=package.parent, env=environment).split()
    return int(result), hits == b"1"


def test_only_an_edit_of_something_that_is_compiled_in_recompiles(package):
    assert start(package) == (20, False)
    (package / "unrelated.py").write_text("NEW = 1")
    assert start(package) == (20, True)
    (package / "limits.py").write_text("GAIN = 3")
    assert start(package) == (30, False)
    (package / "steps.py").write_text(FILES["steps.py"].replace("mul", "add"))
    assert start(package) == (13, False)
    assert len(list(package.glob("__pycache__/*"))) == 1


def test_a_damaged_file_is_replaced(package):
    start(package)
    (file,) = package.glob("__pycache__/*")
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:500] + bytes(500) + whole[1000:]):
        file.write_bytes(damaged)
        assert start(package) == (20, False)
    assert start(package) == (20, True)


def test_read_only_folders_are_read_and_need_not_be_written(package):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("this machine does not let a test mount a folder")
    home = package.parent / "home"
    assert start(package, read_only=[package, home]) == (20, False)
    assert start(package, read_only=[package]) == (20, False)
    assert start(package, read_only=[package, home]) == (20, True)
