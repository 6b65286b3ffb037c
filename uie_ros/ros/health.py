"""What the parts of a node tell its diagnostics."""

from dataclasses import dataclass, field
from enum import IntEnum

from uie_ros.errors import UieError


class Level(IntEnum):
    """The levels of a DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True)
class Finding:
    """Something wrong: a few fixed words for what, and a sentence for the likely cause."""

    level: Level
    what: str
    cause: str

    def __str__(self) -> str:
        return f"{self.what}: {self.cause}"


@dataclass
class Report:
    findings: list[Finding] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)

    def warn(self, what: str, cause: str) -> None:
        self.findings.append(Finding(Level.WARN, what, cause))

    def error(self, what: str, cause: str) -> None:
        self.findings.append(Finding(Level.ERROR, what, cause))

    def withdraw(self, *kinds: str) -> None:
        """Take back findings that have turned out to be symptoms of another."""
        self.findings = [finding for finding in self.findings if finding.what not in kinds]


def describe(error: Exception) -> str:
    """Our own errors explain themselves. Others need their type."""
    return str(error) if isinstance(error, UieError) else f"{type(error).__name__}: {error}"


def key_for(eye: str, key: str) -> str:
    return f"{eye}_{key}" if eye else key
