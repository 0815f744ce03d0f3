"""Formats verdicts and log lines for the operator's terminal."""

import logging

from rich.console import Console
from rich.text import Text

from slabtrace.records import Record
from slabtrace.verdicts import either, hides_probabilities, is_novel, settling_advice

_STYLES = {
    "confirmed": "bold black on green",
    "identified": "bold black on green",
    "unverified": "bold black on yellow",
    "uncertain": "bold black on yellow",
    "mismatch": "bold white on red",
    "unknown": "bold white on magenta",
}
_ALERT_STYLE = _STYLES["mismatch"]
_UNSURE = ("uncertain", "unverified")


def verdict_line(record: Record, console: Console) -> str:
    """One line, in colour where the console has it. The word says what the colour says.

    Any alert makes it red, whatever the verdict.
    """
    parts = [record.id, record.variety or "no variety yet"]
    if record.status in _UNSURE and len(record.shortlist) > 1:
        parts.append(f"(measured: {either(record.shortlist)})")
    elif record.measured and record.confidence is not None and not is_novel(record):
        share = "" if hides_probabilities(record) else f", {record.confidence:.0%}"
        parts.append(f"(measured: {record.measured}{share})")
    parts += [f"! {alert.text}" for alert in record.alerts]
    parts += [f"! {flag.text}" for flag in record.flags]
    if record.advice:
        parts.append(f"! Photo: {record.advice}")
    if record.status in _UNSURE:
        parts += [reason for reason in record.reasons[:1] if reason != record.advice]
        if len(record.shortlist) > 1:
            parts.append(settling_advice(record.settle_with))
    if record.enough:
        parts.append("enough readings")
    word, style = record.status.upper(), _STYLES[record.status]
    if record.alerts and record.status not in ("mismatch", "unknown"):
        word, style = "ALERT", _ALERT_STYLE
    words = ("  ".join(parts), "bold red" if record.alerts else "")
    with console.capture() as line:
        console.print(Text.assemble((f" {word:^10} ", style), " ", words), end="", soft_wrap=True)
    return line.get()


class OperatorLog(logging.Handler):
    """Warnings in yellow; what the operator must do again in red, with a beep."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%H:%M:%S"))
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        style = {logging.INFO: "", logging.WARNING: "yellow"}.get(record.levelno, "bold red")
        self._console.print(Text(self.format(record), style), soft_wrap=True)
        if record.levelno >= logging.ERROR:
            self._console.bell()
