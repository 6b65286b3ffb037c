import cv2
import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest
from onnx import TensorProto, helper

from uie_ros.correction.grid import IDENTITY, SHAPE
from uie_ros.render.kernel import apply_grid
from uie_ros.resources import share_path
from uie_ros.runtime.tensorrt.compile import specialize
from uie_ros.runtime.tensorrt.job import NAN_WITNESS
from uie_ros.runtime.tensorrt.precision import to_fp16
from uie_ros.runtime.tensorrt.trust import MIN_AGREEMENT_DB, check_frame, inputs_for

HEADROOM = 16  # below FP16's largest number, for scenes that are worse than these


def extreme_frames(width, height):
    black = np.zeros((height, width, 3), np.uint8)
    hot_pixel, squares = black.copy(), black.copy()
    hot_pixel[height // 2, width // 2] = 255
    squares[::2, ::2] = squares[1::2, 1::2] = 255
    flat = [np.full_like(black, colour) for colour in ((255, 255, 255), (0, 0, 255), (255, 255, 0))]
    noise = np.random.default_rng(0).integers(0, 2, black.shape, np.uint8) * 255
    return [black, *flat, hot_pixel, 255 - hot_pixel, squares, noise]


def session(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def in_true_fp16(model):
    """A session that gives the result, then every FP16 tensor.

    ONNX Runtime computes FP16 nodes in FP32 and skips the casts between them, which hides rounding and
    overflow. It does keep the type across a pair of Identity nodes.
    """
    model = onnx.shape_inference.infer_shapes(model, strict_mode=True)
    halves = [each for each in model.graph.value_info if each.type.tensor_type.elem_type == TensorProto.FLOAT16]
    names, nodes = {each.name for each in halves}, []
    for node in model.graph.node:
        nodes.append(node)
        for index, name in enumerate(node.output):
            if name in names:
                node.output[index] = f"{name}.a"
                nodes.append(helper.make_node("Identity", [f"{name}.a"], [f"{name}.b"]))
                nodes.append(helper.make_node("Identity", [f"{name}.b"], [name]))
    graph = helper.make_graph(nodes, "g", model.graph.input, [*model.graph.output, *halves], model.graph.initializer)
    return session(helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version))


def parsed(body, constants="float[1,1,1,1] w = {1000.0}"):
    graph = f"g (float[1,1,H,W] x) => (float[A,B,C,D] y) <{constants}> {{ {body} }}"
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18]> {graph}')


def picture(result, frame):
    if result.dtype == np.uint8:
        return result[0]
    corrected = np.empty_like(frame)
    apply_grid(frame, result, corrected, range(len(frame)))
    return corrected


def test_the_range_check_sees_overflow():
    model = to_fp16(parsed("a = Conv(x, w) b = Conv(a, w) y = Div(b, w)"))
    result, *_ = in_true_fp16(model).run(None, {"x": np.ones((1, 1, 2, 2), np.float32)})
    assert np.isinf(result).all()


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a = Conv(x, w) y = ReduceSum(a)", 1000 * 64 * 64),
        ("a = Conv(x, w) b = Mul(a, a) y = Div(b, w)", 1000),
        ("a = Conv(x, w) b = Sub(a, a) c = Add(b, tiny) y = Div(tiny, c)", 1),
        ("a = Conv(x, w) y = Mul(a, huge)", 1e8),
    ],
)
def test_sums_squares_divisions_and_extreme_constants_stay_in_fp32(body, expected):
    model = to_fp16(parsed(body, "float[1,1,1,1] w = {1000.0}, float tiny = {1e-8}, float huge = {1e5}"))
    result, *halves = in_true_fp16(model).run(None, {"x": np.ones((1, 1, 64, 64), np.float32)})
    assert halves
    assert result == pytest.approx(expected)


def test_overflow_in_an_image_head_shows_although_its_picture_is_bytes():
    model = parsed("a = Conv(x, w) b = Conv(a, w) c = Sigmoid(b) d = Cast <to = 1> (c) y = Cast <to = 2> (d)")
    model.graph.output[0].type.tensor_type.elem_type = TensorProto.UINT8
    half = in_true_fp16(specialize(model.SerializeToString(), (("x", (1, 1, 2, 2)),), "fp16"))
    for level, finite in ((0.01, True), (1.0, False)):
        (witness,) = half.run([NAN_WITNESS], {"x": np.full((1, 1, 2, 2), level, np.float32)})
        assert np.isfinite(witness).all() == finite


def test_fixing_shapes_changes_no_result(any_job):
    job = any_job(75, 53)
    inputs = inputs_for(job, check_frame(*job.size))
    original, fixed = onnx.load_from_string(job.graph), specialize(job.graph, job.shapes, "fp32")
    assert np.array_equal(session(fixed).run(None, inputs)[0], session(original).run(None, inputs)[0])


def test_convolutions_are_fp16_and_reductions_fp32(any_job):
    job = any_job(75, 53)
    model = onnx.shape_inference.infer_shapes(specialize(job.graph, job.shapes, "fp16"), strict_mode=True)
    types = {each.name: each.type.tensor_type.elem_type for each in (*model.graph.value_info, *model.graph.output)}

    def types_of(*operators):
        return {types[node.output[0]] for node in model.graph.node if node.op_type.startswith(operators)}

    assert TensorProto.FLOAT16 in types_of("Conv", "Resize")
    assert types_of("Reduce", "AveragePool", "GlobalAveragePool", "Div", "Sqrt", "Log", "Gemm") <= {TensorProto.FLOAT}


def test_fp16_has_room_on_extreme_frames(shipped_job):
    job = shipped_job(96, 64)
    half = in_true_fp16(specialize(job.graph, job.shapes, "fp16"))
    for frame in extreme_frames(*job.size):
        result, *halves = half.run(None, inputs_for(job, frame))
        assert np.isfinite(result).all()
        assert all(np.abs(tensor.astype(np.float32)).max() < np.finfo(np.float16).max / HEADROOM for tensor in halves)


def test_fp16_rounding_leaves_the_trust_check_a_margin(shipped_job):
    job = shipped_job(96, 64)
    frame = check_frame(*job.size)
    inputs = inputs_for(job, frame)
    exact = session(onnx.load_from_string(job.graph)).run(None, inputs)[0]
    rounded = in_true_fp16(specialize(job.graph, job.shapes, "fp16")).run(None, inputs)[0]
    assert cv2.PSNR(picture(rounded, frame), picture(exact, frame)) > MIN_AGREEMENT_DB + 10


@pytest.mark.parametrize(("gain", "offset", "levels"), [(2, -0.3, 1), (8, -4, 2)])
def test_applying_in_fp16_stays_close_to_the_graph(gain, offset, levels):
    rng = np.random.default_rng(0)
    grid = (gain * (IDENTITY + rng.normal(0, 0.03, SHAPE))).astype(np.float32)
    grid[:, 3] = offset
    inputs = {"frame": rng.integers(0, 256, (1, 120, 160, 3), np.uint8), "grid": grid}
    graph, shapes = (
        share_path("models", "apply.onnx").read_bytes(),
        [(name, each.shape) for name, each in inputs.items()],
    )
    exact = session(onnx.load_from_string(graph)).run(None, inputs)[0]
    rounded = in_true_fp16(specialize(graph, shapes, "fp16")).run(None, inputs)[0]
    assert np.abs(rounded.astype(int) - exact).max() <= levels
