"""`ingot.onnx.Backend`: Ingot behind the onnx package's own interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ingot._core import devices
from ingot._core.onnx import Model


class PreparedModel(base.BackendRep):
    """What `Backend.prepare` gives. `model` is the `ingot.onnx.Model`."""

    def __init__(self, model: Model, device: str) -> None:
        self.model = model
        self._device = device
        self._outputs = base.namedtupledict("Outputs", [output.name for output in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """NumPy arrays, by position or by name, from a list of arrays, a dict by name, or the only array."""
        return self._outputs(*map(np.asarray, self.model.run(inputs, device=self._device)))


class Backend(base.Backend):
    """Runs a `ModelProto` on "CPU", "CUDA" or "OpenCL". What Ingot lacks is an `InputError` that names it."""

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> PreparedModel:
        return PreparedModel(Model.from_bytes(model.SerializeToString()), device.lower())

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, dict) else dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in given.items()}
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [
                onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
                for name, array in arrays.items()
            ],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        opset = onnx.helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        return cls.prepare(onnx.helper.make_model(graph, opset_imports=[opset]), device).run(arrays)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        names = [found.name for found in devices() if found.available]
        return any(device.lower() in (name, name.partition(":")[0]) for name in names)
