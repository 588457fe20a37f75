"""What a running receiver keeps, and the work that it does in the background."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from lead_pipeline.errors import PipelineError, describe_safely
from lead_pipeline.intake.refusals import Refusals, add_refusals
from lead_pipeline.operations.watchdog import watch
from lead_pipeline.receiver.clerk import Clerk
from lead_pipeline.receiver.edits import Edits
from lead_pipeline.receiver.hooks import Hook, load_hooks
from lead_pipeline.receiver.index import Index
from lead_pipeline.receiver.indexing import Indexer
from lead_pipeline.receiver.judging import judge_request
from lead_pipeline.receiver.landing import cut_torn_lines
from lead_pipeline.receiver.scoring import Scorer
from lead_pipeline.receiver.visitors import RateLimit
from lead_pipeline.runtime import Runtime
from lead_pipeline.scoring.loading import last_good_rules
from lead_pipeline.settings import load_settings
from lead_pipeline.settings.intakes import DEMO_LEAD
from lead_pipeline.store.locks import exclusive, is_held

WATCH_SECONDS = 60.0
# A store that someone holds open delays the start by no more than this.
_STORE_PATIENCE_SECONDS = 3.0
_WARM_UP = b'{"name": "A", "email": "a@b.example.com", "phone": "+1 415 555 0123"}'

log = logging.getLogger("lead_pipeline.receiver")


@dataclass(frozen=True)
class Setup:
    """What follows from settings.toml and .env. It is replaced whole when they change."""

    rt: Runtime
    hooks: dict[str, Hook]


class Service:
    def __init__(self, rt: Runtime) -> None:
        self._settings_edits = Edits(rt.folder.settings, rt.folder / ".env")
        self._rules_edits = Edits(rt.folder.rules)
        self.setup = Setup(rt, load_hooks(rt))
        self.rate_limit = RateLimit()
        self.problems: dict[str, str] = {}  # by activity
        self._scorer = Scorer(last_good_rules(rt.folder)[0])
        index = Index(rt.folder)
        self.indexer = Indexer(rt, index)
        self.clerk = Clerk(rt.folder, index, lambda: self._scorer)
        self._refusals: Refusals = Counter()
        self._counting = threading.Lock()
        self._has_looked_at_store = threading.Event()
        self._stopping = threading.Event()

    @contextmanager
    def running(self) -> Iterator[None]:
        folder = self.setup.rt.folder
        if is_held(folder.locks / "receiver"):
            raise PipelineError(f"A receiver is already running on {folder.root}.")
        with exclusive(folder.locks / "receiver"):
            cut_torn_lines(folder)
            self._try("Indexing landed requests", self.indexer.follow_landed)
            self._repeat(self._keep_index, 0.3)
            self._repeat(self._keep_house, 0.2)
            self._repeat(self._keep_watch, WATCH_SECONDS, first_after=WATCH_SECONDS)
            # The first request would otherwise wait for the lists of domains and phone numbers to load.
            judge_request(self.setup.hooks[DEMO_LEAD], "", _WARM_UP, None, self.setup.rt.clock.now())
            self._has_looked_at_store.wait(_STORE_PATIENCE_SECONDS)
            try:
                yield
            finally:
                self._stopping.set()
                self.clerk.close()
                self._try("Counting refusals", self._save_refusals)

    def count_refusal(self, intake: str, cause: str) -> None:
        with self._counting:
            self._refusals[intake, cause] += 1

    def report(self, activity: str, error: BaseException | None) -> None:
        """Log a problem when it begins and when it ends, not each time that it is met."""
        if error is None:
            if self.problems.pop(activity, None):
                log.warning("%s works again.", activity)
            return
        problem = str(error) if isinstance(error, PipelineError) else describe_safely(error)
        if self.problems.get(activity) != problem:
            self.problems[activity] = problem
            log.error("%s failed: %s", activity, problem)

    def _repeat(self, work: Callable[[], None], seconds: float, first_after: float = 0) -> None:
        def loop() -> None:
            pause = first_after
            while not self._stopping.wait(pause):
                work()
                pause = seconds

        threading.Thread(target=loop, name=work.__name__, daemon=True).start()

    def _try(self, activity: str, work: Callable[[], object]) -> None:
        try:
            work()
        except Exception as error:
            self.report(activity, error)
        else:
            self.report(activity, None)

    def _keep_index(self) -> None:
        self._try("Indexing landed requests", self.indexer.follow_landed)
        self._try("Indexing the store", self.indexer.follow_store)
        self._has_looked_at_store.set()

    def _keep_watch(self) -> None:
        self._try("Watching the pipeline", lambda: watch(self.setup.rt))

    def _keep_house(self) -> None:
        self._try("Counting refusals", self._save_refusals)
        if self._settings_edits.are_ready():
            self._try("Reading the edited settings (the last good ones stay in force)", self._reload_settings)
        if self._rules_edits.are_ready():
            self._try("Reading the edited rules (the last good ones stay in force)", self._reload_rules)

    def _reload_settings(self) -> None:
        rt = replace(self.setup.rt, settings=load_settings(self.setup.rt.folder.settings))
        self.setup = Setup(rt, load_hooks(rt))

    def _reload_rules(self) -> None:
        rules, problem = last_good_rules(self.setup.rt.folder)
        if rules.version != self._scorer.version:
            self._scorer = Scorer(rules)
        if problem:
            raise problem

    def _save_refusals(self) -> None:
        with self._counting:
            refusals, self._refusals = self._refusals, Counter()
        try:
            if refusals:
                add_refusals(self.setup.rt.folder, self.setup.rt.clock.now().date(), refusals)
        except OSError:
            with self._counting:
                self._refusals.update(refusals)
            raise
