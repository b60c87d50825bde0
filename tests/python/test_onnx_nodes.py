"""The onnx package's own node tests, through `ig.onnx.Backend`. Each must pass, but for what Ingot leaves out."""

import re
import warnings

import numpy as np
import pytest

import ingot as ig

onnx = pytest.importorskip("onnx")

# Any other refusal is a failure.
LEFT_OUT = re.compile(
    r"Ingot does not support (optional values|sequences|the type (float[48]|u?int[24]\b|uint(16|32|64)|string)"
    r"|the operators? (ai\.onnx\.|\w*(Quantize|Dequantize|QLinear|Integer|Window)|Optional|String|Regex|Pack|Unpack"
    r"|Sequence(Construct|Empty|Insert|Map)|DFT|STFT|Mel|NonMax|TfIdf|ImageDecoder|CausalConv|GroupedMatMul"
    r"|LinearAttention))|the type uint32 is not supported"
)
REFUSED_CASES = {
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True",
    "test_loop11",
    "test_maxunpool_export_4d",
    "test_roialign_mode_max",
    "test_scan_sum",
}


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
    """Whether it passed or was refused as expected; otherwise what went wrong."""
    try:
        check(case)
    except (ig.Error, AssertionError) as error:
        expected = LEFT_OUT.search(str(error)) or (case.name in REFUSED_CASES and "is not supported" in str(error))
        return "refused" if isinstance(error, ig.InputError) and expected else str(error)
    return "passed"


def test_each_case_passes_unless_it_is_known_to_be_refused(cases):
    outcomes = {case.name: outcome(case) for case in cases}
    assert {name: text for name, text in outcomes.items() if text not in ("passed", "refused")} == {}
    assert list(outcomes.values()).count("passed") >= 1756
