"""Networks that are put together from a checkpoint's weights, and run in int8 by ONNX Runtime."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnxruntime
from onnx import NodeProto, TensorProto, helper, numpy_helper

RUNTIME = "com.microsoft"  # the domain of ONNX Runtime's own fused operators
FLOAT, INT32 = TensorProto.FLOAT, TensorProto.INT32


class Graph:
    """A graph under construction. A string names one of its values, and an array is a constant."""

    # Weights get 7 bits, because AVX2 adds pairs of products in 16 bits, which 8 would overflow.
    largest_weight = 64

    def __init__(self) -> None:
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, array: np.ndarray) -> str:
        self._constants.append(numpy_helper.from_array(array, f"constant {len(self._constants)}"))
        return self._constants[-1].name

    def add_with_outputs(
        self, count: int, operator: str, *inputs: str | np.ndarray, **attributes: Any
    ) -> list[str]:
        given = [one if isinstance(one, str) else self.constant(one) for one in inputs]
        names = [f"node {len(self._nodes)}, output {index}" for index in range(count)]
        self._nodes.append(helper.make_node(operator, given, names, **attributes))
        return names

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        return self.add_with_outputs(1, operator, *inputs, **attributes)[0]

    def rounded_product(self, x: str, weight: np.ndarray, bias: np.ndarray | None = None) -> str:
        """Applies (outputs, inputs) weights, with a scale for each output and one for `x`."""
        step = np.abs(weight).max(1) / self.largest_weight
        rounded = np.rint(weight / step[:, None]).astype(np.int8).T
        offsets: list[str | np.ndarray] = [] if bias is None else ["", bias]  # no zero point
        return self.add("DynamicQuantizeMatMul", x, rounded, step, *offsets, domain=RUNTIME)

    def serialise(
        self, inputs: Mapping[str, tuple[int, list[int | str]]], outputs: Sequence[str]
    ) -> bytes:
        """`inputs` gives the type and shape of each. A named size lets the runtime fuse more."""
        describe = helper.make_tensor_value_info
        given = [describe(name, *form) for name, form in inputs.items()]
        results = [describe(name, FLOAT, None) for name in outputs]
        model = helper.make_model(
            helper.make_graph(self._nodes, "network", given, results, self._constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(RUNTIME, 1)],
            ir_version=9,
        )
        return bytes(model.SerializeToString())


def session(model: bytes) -> Any:
    """For one text at a time, so that its rounding cannot depend on a batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # threads go to whole texts
    options.enable_mem_pattern = False  # it would keep a plan for every length of text
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
