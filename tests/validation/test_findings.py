from lafs.validation.findings import Finding, messages


def test_a_leak_is_the_first_warning():
    checks = ["distinct", "is_copy", "predicts_target"]
    findings = [Finding(check, "warning", check) for check in checks] + [Finding("rows", "error", "rows")]
    assert messages(findings, "warning") == ["predicts_target", "distinct", "is_copy"]
