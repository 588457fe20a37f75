"""Who is signed in, and how often a password may be guessed."""

import secrets
import threading
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

from itsdangerous import BadData, URLSafeSerializer

from lead_pipeline.clock import Clock, unix_seconds
from lead_pipeline.errors import PipelineError, SettingsError
from lead_pipeline.intake.forms.signatures import same_secret
from lead_pipeline.store.folder import DataFolder

PASSWORD = "LEAD_PIPELINE_DESK_PASSWORD"
SIGNING_KEY = "LEAD_PIPELINE_DESK_KEY"
LIFETIME = timedelta(hours=12)
SHORTEST_PASSWORD = 12
LONGEST_NAME = 60

_GUESSING_WINDOW = timedelta(minutes=1)
_GUESSES_FROM_ONE_ADDRESS = 5
_GUESSES_IN_ALL = 30


class TooManyGuesses(PipelineError):
    pass


@dataclass(frozen=True)
class Session:
    name: str
    token: str  # every form carries it, and another site can't know it
    until: float


class Sessions:
    def __init__(self, folder: DataFolder, clock: Clock) -> None:
        self._password = folder.generated_secret(PASSWORD)
        if len(self._password) < SHORTEST_PASSWORD:
            raise SettingsError(f"{PASSWORD} needs {SHORTEST_PASSWORD} characters or more. Unset it to have one made.")
        key = folder.generated_secret(SIGNING_KEY)
        # With the password as its salt, a new password signs everybody out.
        self._cookies = URLSafeSerializer(key, salt=self._password)
        self.notices = URLSafeSerializer(key, salt="notice")
        self._clock = clock
        self._signed_out: set[str] = set()
        self._guesses: deque[tuple[datetime, str]] = deque()
        self._guessing = threading.Lock()

    def sign_in(self, name: str, password: str, address: str) -> str:
        """The cookie of a new session."""
        name = " ".join(name.split())
        if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
            raise PipelineError(f"Give your name, in up to {LONGEST_NAME} characters. It goes on your decisions.")
        now = self._clock.now()
        with self._guessing:
            while self._guesses and self._guesses[0][0] <= now - _GUESSING_WINDOW:
                self._guesses.popleft()
            its_guesses = sum(guesser == address for _, guesser in self._guesses)
            if its_guesses >= _GUESSES_FROM_ONE_ADDRESS or len(self._guesses) >= _GUESSES_IN_ALL:
                raise TooManyGuesses("Too many wrong passwords. Wait a minute, then try again.")
            if not same_secret(password.strip(), self._password.strip()):
                self._guesses.append((now, address))
                raise PipelineError("That is not the password.")
        return self._cookies.dumps([name, secrets.token_urlsafe(24), self._seconds() + LIFETIME.total_seconds()])

    def sign_out(self, session: Session) -> None:
        self._signed_out.add(session.token)

    def read(self, cookie: str) -> Session | None:
        try:
            session = Session(*self._cookies.loads(cookie))
        except BadData:
            return None
        return session if session.until > self._seconds() and session.token not in self._signed_out else None

    def _seconds(self) -> float:
        return unix_seconds(self._clock.now())
