"""The two ways in which things go wrong: the user must act, or one input is lost."""


class CorpusError(Exception):
    """Something the user can mend. The message says how."""


class Refused(Exception):
    """One URL, file or record cannot be used. The run goes on, and the ledger keeps the reason.

    `reason` is a short, stable phrase that losses are counted by; `detail` is about this input alone.
    """

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason
