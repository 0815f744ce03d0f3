"""What the operator sees."""

import logging

from rich.console import Console
from rich.text import Text

from slabtrace.records import Record
from slabtrace.verdicts import is_novel

_STYLES = {
    "confirmed": "bold black on green",
    "identified": "bold black on green",
    "unverified": "bold black on yellow",
    "uncertain": "bold black on yellow",
    "mismatch": "bold white on red",
    "unknown": "bold white on magenta",
}


def verdict_line(record: Record, console: Console) -> str:
    """One line, in colour where the console has it. The word says what the colour says."""
    parts = [record.id, record.variety or "no variety yet"]
    if record.measured and record.confidence is not None and not is_novel(record):
        parts.append(f"(measured: {record.measured}, {record.confidence:.0%})")
    parts += [f"! {alert.text}" for alert in record.alerts]
    parts += [f"! {flag.text}" for flag in record.flags]
    if record.status in ("uncertain", "unverified"):
        parts += record.reasons[:1]
    if record.enough:
        parts.append("enough readings")
    badge = (f" {record.status.upper():^10} ", _STYLES[record.status])
    with console.capture() as line:
        console.print(Text.assemble(badge, " ", "  ".join(parts)), end="", soft_wrap=True)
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
