"""The status table: what a declaration and the measurements come to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from slabtrace.records import SlabStatus
from slabtrace.verdicts import Verdict


class Finding(NamedTuple):
    """A verdict on some of a stone's measurements, in the plant's spelling of the varieties.

    `known` has all the varieties that the model could have named.
    """

    verdict: Verdict
    known: frozenset[str]

    def rules_out(self, variety: str) -> bool:
        verdict = self.verdict
        if verdict.status == "unknown" or verdict.best == variety:
            return False
        if variety not in self.known:
            return verdict.status == "identified" and verdict.plausible is not None
        return verdict.plausible is not None and variety not in verdict.plausible


class StatusResult(NamedTuple):
    status: SlabStatus
    variety: str | None
    reason: str | None = None


def declared_status(
    variety: str,
    findings: Sequence[Finding],
    overruled: Callable[[], set[str | None]] | None = None,
) -> StatusResult:
    """For a slab with a declared or inherited variety. The last finding is on all the evidence.

    A finding on any part of the family line is enough for a mismatch, so the pieces of a mismatch
    stay one. After a decision, `overruled` gives what the measurements had said until then: only
    evidence for something else opens the question again.
    """
    against = [finding.verdict.best for finding in findings if finding.rules_out(variety)]
    if against and overruled:
        settled = overruled()
        against = [best for best in against if best not in settled]
    if against:
        return StatusResult(
            "mismatch", variety, f"Declared {variety}, but it measures as {against[-1]}"
        )
    if overruled or findings[-1].verdict.variety == variety:
        return StatusResult("confirmed", variety)
    return StatusResult("unverified", variety)


def measured_status(findings: Sequence[Finding]) -> StatusResult:
    """For a slab with no declared variety."""
    verdict = findings[-1].verdict
    if verdict.variety and any(finding.rules_out(verdict.variety) for finding in findings):
        return StatusResult(
            "uncertain", None, "It and the stone that it was cut from measure differently"
        )
    return StatusResult(verdict.status, verdict.variety)
