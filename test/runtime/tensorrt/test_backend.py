"""A stream through the Enhancer, on the simulated GPU: building, trust, faults and limits."""

import gc
import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from cuda.bindings.runtime import cudaError_t

from uie_ros import Enhancer
from uie_ros.errors import BackendError, ModelError
from uie_ros.runtime.tensorrt import backend, timing
from uie_ros.scene import scene

SMALL, LARGE = scene(160, 120, 0), scene(640, 480, 0)


def settle(enhancer, frame):
    for _ in range(backend.CALLS_TO_EARN_ENGINE):
        enhancer(frame)
    enhancer.backend.wait()
    return enhancer(frame)


def on_cpu(frame):
    with Enhancer(backend="onnxruntime") as enhancer:
        return enhancer(frame)


@pytest.mark.parametrize("name", ["auto", "tensorrt"])
def test_pictures_flow_while_engines_build(machine, name, caplog):
    machine.may_build.clear()
    with Enhancer(backend=name) as enhancer:
        during = [enhancer(LARGE) for _ in range(4)]
        assert machine.building.wait(30)
        assert np.array_equal(during[-1], on_cpu(LARGE))
        assert enhancer.backend.name == "onnxruntime"
        assert "building" in enhancer.backend.detail
        assert "the CPU works in place" in enhancer.backend.detail
        assert len(caplog.records) == (name == "tensorrt")

        machine.may_build.set()
        assert cv2.PSNR(settle(enhancer, LARGE), during[-1]) > 45
        assert enhancer.backend.name == "tensorrt"
        assert "apply 640x480: fp16" in enhancer.backend.detail
        assert "the CPU works in place" not in enhancer.backend.detail


def test_a_frame_costs_two_graph_launches_and_no_allocation(machine):
    with Enhancer() as enhancer:
        settle(enhancer, LARGE)
        machine.cuda.calls.clear()
        enhancer(LARGE)
        assert machine.cuda.calls == ["cudaSetDevice", "cudaGraphLaunch", "cudaStreamSynchronize"] * 2


@pytest.mark.parametrize("name", ["auto", "tensorrt"])
@pytest.mark.parametrize("slow", [["apply"], ["network"], ["apply", "network"]])
def test_auto_keeps_the_faster_side_for_each_stage_and_tensorrt_keeps_the_gpu(machine, name, slow):
    machine.milliseconds.update(dict.fromkeys(slow, 5))
    on_gpu = {"apply", "network"} - set(slow if name == "auto" else ())
    with Enhancer(backend=name) as enhancer:
        settle(enhancer, SMALL)
        machine.cuda.calls.clear()
        for _ in range(10):
            assert cv2.PSNR(enhancer(SMALL), on_cpu(SMALL)) > 45
        enhancer.backend.wait()
        assert machine.cuda.calls.count("cudaGraphLaunch") == 10 * len(on_gpu)
        assert len(machine.cuda.streams) == len(on_gpu)
        assert enhancer.backend.name == ("tensorrt" if "network" in on_gpu else "onnxruntime")
        assert enhancer.backend.detail.count("GPU 5.00 ms, CPU 2.00 ms, so auto uses the CPU") == len(slow)
        assert enhancer.backend.detail.count("GPU 1.00 ms, CPU 2.00 ms, so auto uses the GPU") == 2 - len(slow)
        assert "not ready" not in enhancer.backend.detail


def test_frames_flow_while_the_two_sides_are_timed(machine, monkeypatch):
    timed, may_finish = threading.Event(), threading.Event()

    def held_clock():
        timed.set()
        assert may_finish.wait(60)
        return machine.clock()

    monkeypatch.setattr(timing, "perf_counter", held_clock)
    with Enhancer(backend="tensorrt") as enhancer:
        enhancer(SMALL)
        assert timed.wait(60)
        during = enhancer(SMALL)
        may_finish.set()
        assert np.array_equal(during, on_cpu(SMALL))


def test_an_engine_that_cannot_be_captured_is_enqueued(machine):
    machine.capturable = False
    with Enhancer(backend="tensorrt") as enhancer:
        assert cv2.PSNR(settle(enhancer, SMALL), on_cpu(SMALL)) > 45
        assert enhancer.backend.name == "tensorrt"
        assert "no CUDA graph" in enhancer.backend.detail


def test_the_chosen_gpu_is_used_from_any_thread(machine):
    with Enhancer(backend="tensorrt", device=1) as enhancer, ThreadPoolExecutor(1) as other_thread:
        here = settle(enhancer, SMALL)
        assert np.array_equal(other_thread.submit(enhancer, SMALL).result(), here)
        assert [device for device, _ in machine.cuda.streams.values()] == [1, 1]


@pytest.mark.parametrize(("error", "reason"), [(0.03, "it agrees with the CPU to"), (np.nan, "gave NaN")])
def test_fp16_that_disagrees_with_the_cpu_gives_way_to_fp32(machine, error, reason):
    machine.spoil = lambda precision, grid: grid + error if precision == "fp16" else grid
    with Enhancer(backend="tensorrt") as enhancer:
        assert cv2.PSNR(settle(enhancer, SMALL), on_cpu(SMALL)) > 60
        assert enhancer.backend.name == "tensorrt"
        assert "fp32" in enhancer.backend.detail
        assert reason in enhancer.backend.detail.partition("fp16 failed")[2]


def refused(machine):
    machine.refused_precisions = ("fp16", "fp32")
    return "no such layer"


def wrong_colours(machine):
    machine.spoil = lambda precision, result: result[::-1] if result.dtype == np.float32 else result[..., ::-1]
    return "40 are needed"


def out_of_memory(machine):
    machine.cuda.failing["cudaMalloc"] = cudaError_t.cudaErrorMemoryAllocation
    return "cudaErrorMemoryAllocation"


@pytest.mark.parametrize("fault", [refused, wrong_colours, out_of_memory])
def test_auto_stays_on_the_cpu_when_engines_fail_and_says_why(machine, fault):
    reason = fault(machine)
    with Enhancer() as enhancer:
        assert np.array_equal(settle(enhancer, LARGE), on_cpu(LARGE))
        assert enhancer.backend.name == "onnxruntime"
        assert [engine.failed and reason in engine.status for engine in enhancer.backend.engines] == [
            True,
            True,
        ]
    assert len(machine.builds) == 4  # each in each precision, and no retries


@pytest.mark.parametrize("fault", [refused, wrong_colours, out_of_memory])
def test_tensorrt_raises_when_an_engine_fails(machine, fault):
    reason = fault(machine)
    with Enhancer(backend="tensorrt") as enhancer:
        with pytest.raises(BackendError, match=reason):
            settle(enhancer, SMALL)
        with pytest.raises(BackendError, match=reason):
            enhancer(SMALL)


def test_a_gpu_fault_mid_stream(machine):
    with Enhancer() as auto, Enhancer(backend="tensorrt") as required:
        settle(auto, SMALL), settle(required, SMALL)
        machine.cuda.failing["cudaGraphLaunch"] = cudaError_t.cudaErrorLaunchFailure
        assert np.array_equal(auto(SMALL), on_cpu(SMALL))
        assert auto.backend.name == "onnxruntime"
        assert "cudaErrorLaunchFailure" in auto.backend.detail
        with pytest.raises(BackendError, match="cudaErrorLaunchFailure"):
            required(SMALL)


@pytest.mark.parametrize("model", ["kln", "kln-image"])
def test_nan_in_fp16_costs_one_frame_and_leaves_the_stream_clean(machine, model):
    def overflow(precision, result):
        return result * np.nan if precision == "fp16" and result.dtype == np.float32 else result

    with Enhancer(model, "tensorrt") as enhancer:
        settle(enhancer, SMALL)
        before = enhancer(SMALL, stamp=0.0)
        machine.spoil = overflow
        with pytest.raises(ModelError, match="NaN"):
            enhancer(SMALL, stamp=0.1)
        assert cv2.PSNR(enhancer(SMALL, stamp=0.2), before) > 45
        enhancer.backend.wait()
        assert cv2.PSNR(enhancer(SMALL, stamp=0.3), before) > 45
        assert enhancer.backend.name == "tensorrt"
        assert "fp16 gave NaN" in enhancer.backend.detail


@pytest.mark.parametrize(("name", "most"), [("auto", 1), ("tensorrt", backend.MAX_ENGINES)])
def test_photos_of_many_sizes_start_few_builds(machine, name, most):
    with Enhancer(backend=name) as enhancer:
        for width in range(640, 660):
            enhancer(np.zeros((480, width, 3), np.uint8))
            enhancer.backend.wait()
    assert len(machine.builds) == most


def test_full_frame_preview_and_score_copy_in_turn_build_once_each(machine):
    with Enhancer() as enhancer:
        for _ in range(6):
            correction = enhancer.estimate([LARGE])
            for picture in (scene(800, 600, 0), LARGE, SMALL):
                enhancer.apply(picture, correction)
            enhancer.backend.wait()
    assert [build for build in sorted(machine.builds) if "apply" in build] == [
        "apply 160x120 fp16",
        "apply 640x480 fp16",
        "apply 800x600 fp16",
    ]


def test_a_size_that_is_gone_gives_up_its_engine(machine, monkeypatch):
    monkeypatch.setattr(backend, "MAX_ENGINES", 2)
    monkeypatch.setattr(backend, "RECENT_CALLS", 6)
    with Enhancer() as enhancer:
        settle(enhancer, LARGE)
        held = machine.cuda.live
        settle(enhancer, scene(641, 481, 0))
        assert "apply 641x481: fp16" in enhancer.backend.detail
        assert "640x480" not in enhancer.backend.detail
        assert machine.cuda.live == held


def test_close_stops_builds_that_are_running_or_waiting(machine):
    machine.may_build.clear()
    with Enhancer(backend="tensorrt") as enhancer:
        enhancer(LARGE)
        assert machine.building.wait(30)
    assert len(machine.builds) == 1
    assert not [thread for thread in threading.enumerate() if thread.name == "uie-engine"]
    with pytest.raises(BackendError, match="closed"):
        enhancer(LARGE)


def test_a_forgotten_backend_is_released(machine):
    settle(Enhancer(), SMALL)
    gc.collect()
    assert machine.cuda.live == 0


@pytest.mark.parametrize("name", ["auto", "tensorrt"])
def test_a_forked_process_leaves_the_gpu_to_its_parent(machine, name):
    with Enhancer(backend=name) as enhancer:
        settle(enhancer, LARGE)
        expected = on_cpu(LARGE)

        def in_child():
            machine.cuda.calls.clear()
            assert np.array_equal(settle(enhancer, LARGE), expected)
            assert "forked" in enhancer.backend.detail
            enhancer.close()
            assert not machine.cuda.calls

        child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0
        assert "forked" not in enhancer.backend.detail
