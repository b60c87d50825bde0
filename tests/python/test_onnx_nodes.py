"""The onnx package's own node tests, through `ig.onnx.Backend`. Each must pass, or be refused by name."""

import re
import warnings

import numpy as np
import pytest

import ingot as ig

onnx = pytest.importorskip("onnx")

PLAIN_TYPES = {
    getattr(onnx.TensorProto, name) for name in ["FLOAT", "DOUBLE", "INT8", "INT16", "INT32", "INT64", "UINT8", "BOOL"]
}
LEFT_OUT = re.compile(
    "Quantize|Dequantize|QLinear|Integer|Sequence[A-Z]|ToSequence|Optional|Window|DFT|STFT|Mel|NonMax|TfIdf|ImageDecoder"
)
REFUSAL = re.compile(r"Ingot does not support (the operators?|the type|sequences|optional|maps)|is not supported")


@pytest.fixture(scope="module")
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from onnx.backend.test.case.node import collect_testcases

        return collect_testcases(None)


def as_array(value):
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def draws_random_numbers(case):
    operators = {node.op_type for node in case.model.graph.node}
    drops = "training_dropout" in case.name and "zero_ratio" not in case.name
    return drops or any(name.startswith("Random") or name == "Bernoulli" for name in operators)


def check(case):
    prepared = ig.onnx.Backend.prepare(case.model)
    for inputs, outputs in case.data_sets:
        results = prepared.run([as_array(value) for value in inputs])
        for result, expected in zip(results, map(as_array, outputs), strict=True):
            assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
            if draws_random_numbers(case):
                continue
            if expected.dtype.kind in "biu":
                np.testing.assert_array_equal(result, expected)
            else:
                # The package's own runner gives bfloat16 two units in the last place.
                rtol = max(case.rtol, 2**-6) if expected.dtype.name == "bfloat16" else case.rtol
                np.testing.assert_allclose(result.astype(float), expected.astype(float), rtol=rtol, atol=case.atol)


def outcome(case):
    """Whether it passed or was refused; otherwise what went wrong."""
    try:
        check(case)
    except (ig.Error, AssertionError) as error:
        return "refused" if isinstance(error, ig.InputError) and REFUSAL.search(str(error)) else str(error)
    return "passed"


def must_pass(case):
    """Plain tensors and standard operators up to opset 26, without the families that Ingot leaves out."""
    graph = case.model.graph
    return (
        all(value.type.tensor_type.elem_type in PLAIN_TYPES for value in [*graph.input, *graph.output])
        and all(opset.domain == "" and opset.version <= 26 for opset in case.model.opset_import)
        and not any(LEFT_OUT.search(node.op_type) for node in graph.node)
    )


def test_each_case_passes_or_is_refused_by_name(cases):
    outcomes = {case.name: outcome(case) for case in cases}
    assert {name: text for name, text in outcomes.items() if text not in ("passed", "refused")} == {}
    required = [case.name for case in cases if must_pass(case)]
    assert sum(outcomes[name] == "passed" for name in required) >= max(1100, 0.98 * len(required))
