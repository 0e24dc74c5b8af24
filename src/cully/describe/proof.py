"""What `cully prove` found, in words and as JSON. They may hold untrusted names."""

from typing import Any

from cully.base.documents import known
from cully.base.text import counted
from cully.verdict.proofs import Finding, Proof


def _without(finding: Finding, what: str) -> str:
    if finding.how == "unloaded":
        return f"the tests would not load without {what}"
    if finding.how == "hung":
        return f"the tests hang without {what}"
    tests = counted(finding.tests, "test") if finding.tests else "the tests"
    return f"{tests} {'fails' if finding.tests == 1 else 'fail'} without {what}"


def proof_reason(proof: Proof) -> str:
    whole = proof.whole
    if whole.result == "proven":
        return f"{_without(whole, 'this change')}, and {'passes' if whole.tests == 1 else 'pass'} with it"
    if whole.result == "unknown":
        return whole.why or "`cully prove` could not tell whether a test notices this change"
    if whole.how == "no-source":
        return "no source has changed, so there is nothing for a test to notice"
    return "the tests pass with this change and without it, which is normal for a refactoring"


def file_text(finding: Finding) -> str:
    if finding.result == "proven":
        return _without(finding, "it")
    return "no test notices if it is put back" if finding.result == "unproven" else finding.why or "unknown"


def _fields(finding: Finding) -> dict[str, Any]:
    return known({"result": finding.result, "how": finding.how, "tests": finding.tests or None})


def proof_document(proof: Proof) -> dict[str, Any]:
    files = [{"path": path, **_fields(each), "reason": file_text(each)} for path, each in proof.files.items()]
    return {**_fields(proof.whole), "reason": proof_reason(proof), "base": proof.base, "files": files}
