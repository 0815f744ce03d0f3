"""An evaluation's figures, for a program and for a terminal."""

from collections import Counter
from typing import Any

from msgspec.structs import asdict

from slabtrace_models.evaluation.run import Evaluation
from slabtrace_models.evaluation.scores import Scores, score


def breakdown(evaluation: Evaluation) -> dict[str, Scores]:
    """Scores of the parts that say something other than the whole."""
    kinds = evaluation.by_kind()
    parts = kinds if len(kinds) > 1 else {}
    if len(evaluation.specimens) < len(evaluation.trials):
        parts["specimens"] = evaluation.specimens
    if evaluation.validation:
        parts["validation"] = evaluation.validation
    return {name: score(trials) for name, trials in parts.items()}


def summarise(evaluation: Evaluation) -> tuple[dict[str, Any], str]:
    whole, parts = score(evaluation.trials), breakdown(evaluation)
    result = {"method": evaluation.method, "protocol": evaluation.protocol.name}
    lines = [f"Method {evaluation.method}; {evaluation.protocol.description}"]
    lines += [_line(name, scores) for name, scores in ({"measurements": whole} | parts).items()]
    unscored = Counter(
        reason for t in evaluation.trials if not t.verdict.ranking for reason in t.verdict.reasons
    )
    lines += [f"{count:>6} count as wrong: {reason}" for reason, count in unscored.most_common(3)]
    return result | asdict(whole) | parts, "\n".join(lines)


def _line(name: str, scores: Scores) -> str:
    low, high = scores.error_interval
    line = (
        f"{scores.tested:>6} {name:<13} accuracy {scores.accuracy:.1%} "
        f"({1 - high:.1%} to {1 - low:.1%}), top 5 {scores.top5:.1%}, "
        f"identified {scores.identified:.1%}"
    )
    if scores.identified_right is not None:
        line += f", of which right {scores.identified_right:.1%}"
    line += f", shortlisted {scores.shortlisted:.1%} among {scores.shortlist_length:.1f}"
    return line + (f", {scores.unscored} unscored" if scores.unscored else "")
