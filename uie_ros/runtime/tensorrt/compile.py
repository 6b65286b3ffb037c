"""Compiles an ONNX graph into a TensorRT engine. Run as a program, this is the builder's process."""

import json
import os
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import onnx
import psutil

from uie_ros.errors import BackendError
from uie_ros.runtime.tensorrt.job import NAN_WITNESS, Shapes
from uie_ros.runtime.tensorrt.precision import to_fp16
from uie_ros.runtime.tensorrt.shapes import fix_shapes

_WORKSPACE_DIVISOR = 4  # The builder's scratch space is at most a quarter of the machine's memory.


def specialize(graph: bytes, shapes: Shapes, precision: str) -> onnx.ModelProto:
    """The graph as TensorRT gets it: of fixed shapes, in "fp16" or "fp32"."""
    model = fix_shapes(onnx.load_from_string(graph), shapes)
    _add_nan_witness(model.graph)
    return to_fp16(model) if precision == "fp16" else model


def _add_nan_witness(graph: onnx.GraphProto) -> None:
    """The mean of the last convolution, taken before clipping hides what has overflowed."""
    convolutions = [node for node in graph.node if node.op_type == "Conv"]
    if convolutions and graph.output[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8:
        graph.node.append(onnx.helper.make_node("ReduceMean", convolutions[-1].output, [NAN_WITNESS]))
        graph.output.append(onnx.helper.make_tensor_value_info(NAN_WITNESS, onnx.TensorProto.FLOAT, [1] * 4))


def compile_engine(trt: ModuleType, graph: bytes, shapes: Shapes, precision: str) -> bytes:
    """Return the serialized engine. `trt` is the tensorrt module, or tensorrt_rtx, which needs no GPU."""
    errors: list[str] = []

    class ErrorLog(trt.ILogger):  # type: ignore[name-defined]
        def log(self, severity: int, message: str) -> None:
            if int(severity) <= int(trt.ILogger.Severity.ERROR):
                errors.append(message)

    log = ErrorLog()
    builder = trt.Builder(log)
    # This flag is a different bit in TensorRT 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, log)
    if not parser.parse(specialize(graph, shapes, precision).SerializeToString()):
        raise BackendError(f"TensorRT refused the graph: {parser.get_error(0)}")
    config = builder.create_builder_config()
    # By default the builder may take all of the GPU's memory, which on a Jetson is the whole system's.
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, psutil.virtual_memory().total // _WORKSPACE_DIVISOR)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        # Later errors only follow from the first.
        raise BackendError(f"TensorRT could not build the engine: {errors[0] if errors else 'no reason given'}")
    return bytes(engine)


def main(module: str, device: str, shapes: str, precision: str, graph: str, engine: str) -> None:
    os.nice(10)  # The video comes first.
    try:
        if int(device):  # A process starts on GPU 0.
            from uie_ros.runtime.tensorrt.cuda import select_device

            select_device(int(device))
        compiled = compile_engine(import_module(module), Path(graph).read_bytes(), json.loads(shapes), precision)
    except BackendError as error:
        sys.exit(" ".join(str(error).split()))
    Path(engine).write_bytes(compiled)


if __name__ == "__main__":
    main(*sys.argv[1:])
