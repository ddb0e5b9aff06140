"""What a rule gives: a role with its reason or, where two readings are plausible, a question."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from stratabench.errors import InputError

Role = Literal[
    "outcome",
    "known class",
    "metadata",
    "identifier",
    "companion",
    "bookkeeping",
    "sum",
    "derived",
    "clock",
    "control",
    "unused",
]


class Decision(NamedTuple):
    """Why a column is no feature or, with the role `control`, why a row is no patient."""

    role: Role
    reason: str


Decisions = dict[str, Decision]


class Answer(NamedTuple):
    """The `settings` of a table that would be right under a `condition`, such as "the rows are visits".

    A last resort is tried only if no other answer works. One about several tables has the settings of each
    in `files`.
    """

    condition: str
    settings: Mapping[str, Any]
    is_last_resort: bool = False
    files: Mapping[str, Mapping[str, Any]] | None = None

    @classmethod
    def of_files(cls, condition: str, files: Mapping[str, Mapping[str, Any]]) -> "Answer":
        return cls(condition, {}, files=files)


class Question(InputError):
    """The table `source` can be read in several ways, or in none without a setting.

    The text gives no setting. `load_cohort` tries each of the `answers`, and adds those that work.
    """

    def __init__(self, text: str, source: str = "", answers: Iterable[Answer] = ()) -> None:
        super().__init__(text)
        self.source, self.answers = source, list(answers)

    def detached(self) -> "Question":
        """A copy without the traceback, whose frames hold the tables."""
        return Question(str(self), self.source, self.answers)
