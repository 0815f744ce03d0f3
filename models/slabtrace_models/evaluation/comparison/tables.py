"""A comparison as text, a row at a time, so that a long run shows results as they come."""

from slabtrace_models.evaluation.comparison.run import Result


def heading(width: int) -> str:
    return f"{'Method':<{width}}  Accuracy   Top-5   Train s   Test s"


def row(result: Result, width: int) -> str:
    return (
        f"{result.method:<{width}}  {result.accuracy:8.1%}  {result.top5:6.1%}  "
        f"{result.train_s:8.2f}  {result.test_s:7.3f}"
    )


def measures_table(result: Result) -> str:
    """The rock paper's four measures by variety, by family and in all, beside plain accuracy."""
    rows = [
        *((each.name, each) for each in result.varieties),
        *((f"family: {each.name}", each) for each in result.families),
        ("all varieties", result.measures),
    ]
    width = max(len(name) for name, _ in rows)
    lines = [
        f"{'':<{width}}  Photos  Plain accuracy | One against the rest:",
        f"{'':<{width + 24}} | Accuracy  Sensitivity  Specificity  Error rate",
    ]
    lines += [
        f"{name:<{width}}  {each.photos:6}  {each.plain_accuracy:14.1%} | {each.accuracy:8.1%}  "
        f"{each.sensitivity:11.1%}  {each.specificity:11.1%}  {each.error_rate:10.1%}"
        for name, each in rows
    ]
    return "\n".join(f"    {line}" for line in lines)
