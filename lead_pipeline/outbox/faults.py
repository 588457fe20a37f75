"""How an outside call can fail. The type says what happens next; the code says why, and holds no personal data."""

# The harness marks with it a failure that it caused. It counts only from loopback.
INDUCED_HEADER = "x-lead-pipeline-induced"


class Fault(Exception):
    def __init__(self, code: str, *, induced: bool = False) -> None:
        super().__init__(code)
        self.code = code
        self.induced = induced  # caused on purpose by the harness


class PassingFault(Fault):
    """A 5xx, a timeout or a malformed reply. It costs a try."""


class LastingFault(Fault):
    """Trying again at once won't help, so the item becomes a dead letter now."""


class Unconfirmed(Fault):
    """The write may have landed. It costs a try, and the next waits until a late commit is ruled out."""


class ServiceUnavailable(Fault):
    """A rate limit, no credits or a bad key. The service pauses, and no try is spent."""

    def __init__(self, code: str, *, retry_after_seconds: float | None = None, induced: bool = False) -> None:
        super().__init__(code, induced=induced)
        self.retry_after_seconds = retry_after_seconds
