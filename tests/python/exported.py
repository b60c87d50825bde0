"""Exported files, checked by onnx and run by ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime

import ingot as ig


def session_for(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def operators(path):
    return [node.op_type for node in onnx.load(path).graph.node]


def assert_agree(actual, expected, note=""):
    for one, other in zip(actual, expected, strict=True):
        one, other = np.asarray(one), np.asarray(other)
        assert (one.shape, one.dtype) == (other.shape, other.dtype), note
        if other.dtype.kind != "f":
            np.testing.assert_array_equal(one, other, note)
        else:
            tolerance = {2: 2e-3, 4: 1e-5, 8: 1e-11}[other.itemsize]
            np.testing.assert_allclose(one, other, 2 * tolerance, tolerance, err_msg=note)


def compare(path, inputs, outputs, calls):
    """Saves a graph. Each call is a dict of arguments, on which the file must agree with the graph:
    in ONNX Runtime, and back in Ingot."""
    outputs = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    ig.onnx.save(path, inputs, {f"y{i}": y for i, y in enumerate(outputs)})
    session = session_for(path)
    function = ig.compile(inputs, outputs, threads=1)
    for call in calls:
        expected, shapes = function(*call.values()), [x.shape for x in call.values()]
        assert_agree(session.run(None, call), expected, f"ONNX Runtime, {shapes}")
    assert_agree(ig.onnx.load(path).run(list(call.values()), threads=1), expected, f"imported, {shapes}")
