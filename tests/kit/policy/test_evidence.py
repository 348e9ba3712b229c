import pytest

from kernelindex_kit.policy.evidence import Finding, Level, evidence_level


@pytest.mark.parametrize(
    ("findings", "expected"),
    [
        ("", Level.REPORTED),
        ("reproduced:a", Level.VERIFIED),
        ("reproduced:a reproduced:a", Level.VERIFIED),
        ("reproduced:a reproduced:b", Level.REPLICATED),
        ("reproduced:a slower:b", Level.REPORTED),
        ("reproduced:a reproduced:b faster:c", Level.REPLICATED),
        ("reproduced:a inconclusive:b other_hardware:c", Level.VERIFIED),
        ("reproduced:a reproduced:b incorrect:c", Level.REPORTED),
        ("other_hardware:a", Level.REPORTED),
    ],
)
def test_verified_needs_a_majority_of_conclusive_verdicts_and_none_incorrect(findings, expected):
    findings = [Finding(*finding.split(":")) for finding in findings.split()]
    assert evidence_level(holds_source=True, holds_raw=False, findings=findings, own_measurement=False) == expected
