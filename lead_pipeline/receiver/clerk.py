"""Settling the waiting requests together: one look-up, one scoring query and one fsync for all of them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lead_pipeline.intake.landed_lines import Landed, parse_line, places_of
from lead_pipeline.leads.states import State
from lead_pipeline.receiver.index import Index, lead_number
from lead_pipeline.receiver.judging import Arrival
from lead_pipeline.receiver.landing import Landing
from lead_pipeline.receiver.scoring import Scorer
from lead_pipeline.store.folder import DataFolder

MOST_WAITING = 2_000
_ENOUGH_FOR_A_BATCH = 64


class Overloaded(Exception):
    pass


class Clerk:
    """One batch at a time, so that of several posts of one address exactly one is new."""

    def __init__(self, folder: DataFolder, index: Index, scorer: Callable[[], Scorer]) -> None:
        self._folder, self._index, self._scorer = folder, index, scorer
        self._landing = Landing(folder)
        self._thread = ThreadPoolExecutor(1, "clerk")
        self._waiting: list[tuple[Arrival, asyncio.Future[Landed]]] = []
        self._working: asyncio.Task[None] | None = None

    def land(self, arrival: Arrival) -> asyncio.Future[Landed]:
        """The request once it is on disk or, for a retry, the earlier one."""
        if len(self._waiting) >= MOST_WAITING:
            raise Overloaded
        loop = asyncio.get_running_loop()
        landed: asyncio.Future[Landed] = loop.create_future()
        self._waiting.append((arrival, landed))
        self._working = self._working or loop.create_task(self._work())
        return landed

    def close(self) -> None:
        self._thread.shutdown()
        self._landing.close()

    async def _work(self) -> None:
        while self._waiting:
            await self._let_others_join()
            batch, self._waiting = self._waiting, []
            try:
                results = await self._settle([arrival for arrival, _ in batch])
            except Exception as error:
                for _, landed in batch:
                    if not landed.done():
                        landed.set_exception(error)
            else:
                for (_, landed), result in zip(batch, results, strict=True):
                    if not landed.done():
                        landed.set_result(result)
        self._working = None

    async def _let_others_join(self) -> None:
        """A batch costs much the same whatever its size, so first read the requests that have already come."""
        count = 0
        while count < len(self._waiting) < _ENOUGH_FOR_A_BATCH:
            count = len(self._waiting)
            await asyncio.sleep(0)  # one turn of the loop reads a request,
            await asyncio.sleep(0)  # and the next judges it

    async def _settle(self, arrivals: list[Arrival]) -> list[Landed]:
        """Only the write, which may stall, goes to a thread. The rest would keep waiting there for the GIL."""
        requests = [arrival.request for arrival in arrivals]
        known, earlier_ids = self._index.look_up(
            [lead_number(request.lead_id) for request in requests if request.lead_id],
            [request.retry_key for request in requests if request.retry_key is not None],
        )
        answered = self._read_again(list(earlier_ids.values())) if earlier_ids else {}
        results, fresh = [], []
        for request in requests:
            first = request if request.retry_key is None else answered.setdefault(request.retry_key, request)
            results.append(first)
            if first is request:
                fresh.append(request)
                if request.lead_id:
                    number = lead_number(request.lead_id)
                    request.state = State.DUPLICATE if number in known else State.QUALIFIED
                    known.add(number)
        self._scorer().score(
            [
                arrival
                for arrival, result in zip(arrivals, results, strict=True)
                if arrival.answers_to_score and result is arrival.request and result.state == State.QUALIFIED
            ]
        )
        if fresh:
            today = fresh[-1].received_at.date()
            await asyncio.get_running_loop().run_in_executor(self._thread, self._landing.append, fresh, today)
            self._index.remember(fresh, self._landing.file_name, self._landing.size)
        return results

    def _read_again(self, request_ids: list[str]) -> dict[int, Landed]:
        """By retry key. One that has been erased is not found."""
        found = {}
        for path, offsets in places_of(self._folder, request_ids).items():
            with path.open("rb") as file:
                for offset in offsets:
                    file.seek(offset)
                    if (request := parse_line(file.readline())) and request.retry_key is not None:
                        found[request.retry_key] = request
        return found
