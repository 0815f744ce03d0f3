"""Gives a record its status and variety, and keeps a change of model from closing an alert."""

from zlib import crc32

from slabtrace.records import Record
from slabtrace.storage.dossiers import Dispute
from slabtrace.verdicts import Rank, Verdict
from slabtrace_stream.ledger.rules.declarations import Declaration
from slabtrace_stream.ledger.rules.evidence import RUNNERS_UP, EvidenceFuser, models_in
from slabtrace_stream.ledger.rules.inheritance import Line, StoneState
from slabtrace_stream.ledger.rules.status import StatusResult, declared_status, measured_status
from slabtrace_stream.ledger.store.unit_of_work import UnitOfWork

VERDICT_FIELDS = (
    *("variety", "status", "source", "measured", "confidence", "model", "ranking", "reasons"),
    *("enough", "shortlist", "settle_with", "typical"),
)


def checksum(stone: StoneState) -> int:
    declared = stone.declaration
    text = f"{declared and (declared.variety, declared.on, declared.decided)}{stone.finish}"
    return crc32(b"".join([fact.digest for facts in stone.line for fact in facts]) + text.encode())


class VerdictJudge:
    def __init__(self, unit: UnitOfWork) -> None:
        self._unit = unit
        self._fuser = EvidenceFuser(unit)

    def judge(self, stone: StoneState, record: Record, old: Record | None) -> bool:
        """Fills in the verdict, and gives whether the stone resembles nothing known.

        With no new label or measurement, the old verdict stays for a piece that has left, and for
        any other until one model has scored all that it rests on.
        """
        dossier, models = stone.life.dossier, models_in(stone.line)
        judged, dossier.judged = dossier.judged, checksum(stone)
        was_novel = False
        if old and judged == dossier.judged:
            was_novel = any(alert.kind == "unknown_stone" for alert in old.alerts)
            has_left = record.state == "shipped" and models and models != {old.model}
            if has_left or len(models - {None}) > 1:
                for name in VERDICT_FIELDS:
                    setattr(record, name, getattr(old, name))
                record.variety = old.variety and self._unit.spellings.variety(old.variety)
                return was_novel
        scored_by = sorted(filter(None, models))
        preferred = (record.state == "shipped" and old and old.model) or self._unit.model
        model = preferred if preferred in scored_by else max(scored_by, default=None)
        findings = self._fuser.findings(stone.line, model)
        verdict = findings[-1].verdict
        if declared := stone.declaration:
            result = self._check_label(stone, declared, model, scored_by)
            record.source = "declared" if declared.on == stone.id else "inherited"
        else:
            result = measured_status(findings)
            record.source = "measured" if result.variety else None
        record.status, record.variety, record.model = result.status, result.variety, model
        _describe(record, verdict, result, stone)
        return verdict.status == "unknown" or (was_novel and verdict.status != "identified")

    def _check_label(
        self, stone: StoneState, declared: Declaration, model: str | None, scored_by: list[str]
    ) -> StatusResult:
        """While scores are from several models, each of them can rule the label out."""
        line, dossier = stone.line, stone.life.dossier
        models = [*(other for other in scored_by if other != model), model]
        findings = [finding for each in models for finding in self._fuser.findings(line, each)]

        def overruled() -> set[str | None]:
            until = declared.decided
            then = ([fact for fact in facts if until and fact.time <= until] for facts in line)
            earlier = tuple(filter(None, then))
            return {f.verdict.best for each in models for f in self._fuser.findings(earlier, each)}

        result = declared_status(
            declared.variety, findings, overruled if declared.decision else None
        )
        if result.status == "mismatch":
            unlearnt = not any(declared.variety in finding.known for finding in findings)
            only = model if len(models) == 1 else None
            dossier.dispute = dispute_of(stone, result.reason or "", only, unlearnt=unlearnt)
            return result
        for dispute in (dossier.dispute, stone.parent and stone.parent.life.dossier.dispute):
            if not dispute or dispute.decided != declared.decided:
                continue
            if self._unit.spellings.variety(dispute.variety) != declared.variety:
                continue
            if scored_by != [dispute.model] and self._stands(dispute, result, line, model):
                dossier.dispute = dispute
                return StatusResult("mismatch", declared.variety, dispute.reason)
            dossier.dispute = None
        return result

    def _stands(self, dispute: Dispute, now: StatusResult, line: Line, model: str | None) -> bool:
        """Whether an earlier model's mismatch holds, though the present model finds none.

        It ends if its evidence is taken back, or if more measurements since confirm the label. A
        model that had not learnt the variety yields to one that has, and that confirms it.
        """
        facts = [fact for stone in line for fact in stone]
        since = [fact for fact in facts if fact.time > dispute.until]
        if len(facts) - len(since) < dispute.measurements:
            return False
        if now.status != "confirmed":
            return True
        if dispute.unlearnt:
            return False
        if len(since) <= dispute.measurements:
            return True
        return self._fuser.findings((since,), model)[-1].verdict.variety != now.variety


def dispute_of(stone: StoneState, reason: str, model: str | None, *, unlearnt: bool) -> Dispute:
    assert stone.declaration is not None
    return Dispute(
        variety=stone.declaration.variety,
        reason=reason,
        model=model,
        until=max(facts[-1].time for facts in stone.line),
        measurements=sum(map(len, stone.line)),
        decided=stone.declaration.decided,
        unlearnt=unlearnt,
    )


def _describe(record: Record, verdict: Verdict, result: StatusResult, stone: StoneState) -> None:
    record.measured, record.enough, record.typical = verdict.best, verdict.enough, verdict.typical
    record.shortlist, record.settle_with = verdict.shortlist, verdict.settle_with
    record.ranking = [
        Rank(rank.variety, round(rank.probability, 4)) for rank in verdict.ranking[: 1 + RUNNERS_UP]
    ]
    record.confidence = record.ranking[0].probability if record.ranking else None
    decision = stone.declaration.decision if stone.declaration else None
    reasons = (
        result.reason,
        decision and f"Decided by {decision.by}",
        "There is no model yet" if stone.line and record.model is None else None,
        *(() if decision and result.status == "confirmed" else verdict.reasons),
    )
    record.reasons = [reason for reason in reasons if reason]
