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
class Fault:
    """Something wrong: `what` is a fixed heading from the manual, and `cause` gives the likely cause and cure."""

    level: Level
    what: str
    cause: str

    def __str__(self) -> str:
        return f"{self.what}: {self.cause}"


@dataclass
class Health:
    faults: list[Fault] = field(default_factory=list)
    values: dict[str, object] = field(default_factory=dict)

    def warn(self, what: str, cause: str) -> None:
        self.faults.append(Fault(Level.WARN, what, cause))

    def error(self, what: str, cause: str) -> None:
        self.faults.append(Fault(Level.ERROR, what, cause))

    def withdraw(self, *kinds: str) -> None:
        """Take back faults that have turned out to be symptoms of another."""
        self.faults = [fault for fault in self.faults if fault.what not in kinds]


def describe(error: Exception) -> str:
    """A message for the user. An error from another library is prefixed with its type, as its text may say little."""
    return str(error) if isinstance(error, UieError) else f"{type(error).__name__}: {error}"


def key_for(side: str, key: str) -> str:
    return f"{side}_{key}" if side else key
