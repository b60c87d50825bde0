"""In CI, a test or a file that is skipped fails, unless it needs a CUDA card."""

import os
import re

import pytest

NEEDS_A_CARD = re.compile(r"cuda|nvidia|cupy", re.IGNORECASE)


def fail_if_unexpected(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        if not NEEDS_A_CARD.search(reason):
            report.outcome = "failed"
            report.longrepr = f"CI must not skip this. {reason}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_unexpected((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_unexpected((yield))
