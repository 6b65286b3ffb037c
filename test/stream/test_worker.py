import threading
from contextlib import closing

from uie_ros.bench.rig.probe import wait_until
from uie_ros.stream.worker import Worker


def test_of_a_burst_the_first_and_the_newest_job_are_done():
    done, may_go = [], threading.Event()
    with closing(Worker("test", lambda job: may_go.wait(20) and done.append(job))) as worker:
        assert [worker.put(job) for job in "abcd"] == [0, 0, 1, 1]
        may_go.set()
        wait_until(lambda: not worker.busy, "the jobs")
    assert done == ["a", "d"]
