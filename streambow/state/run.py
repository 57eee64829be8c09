"""One run over some sources: read, count, give the rows, and commit between batches.

Whatever a crash loses was not committed, and so is read again.
"""

import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streambow import options
from streambow.sources.base import Context, log
from streambow.sources.formats.streams import DamagedError
from streambow.sources.read_options import ReadOptions
from streambow.sources.workers import Workers
from streambow.state import remembered
from streambow.state.commits import Committer
from streambow.state.events import Events, Listener
from streambow.state.feed import Feed, Pause
from streambow.state.ingest_batch import IngestBatch
from streambow.state.learning import Learning
from streambow.state.period_ends import Periods
from streambow.state.totals import Totals
from streambow.threads import helpers_for, thread_count

# Rather than store the text of a half-counted batch, a commit waits this many pauses for its end.
_PATIENCE = 5


@dataclass(frozen=True)
class RunOptions:
    """What `State.ingest` and `State.learn` take beside the reading options."""

    order: str = "time"
    dedupe: bool = False
    out: str | os.PathLike[str] | None = None
    checkpoint_every: int | None = None
    events: Listener | None = None
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"
    stop: threading.Event | None = None
    on_progress: Callable[["Run"], object] | None = None

    def __post_init__(self) -> None:
        options.choice("order", self.order, ("time", "source"))
        options.flag("dedupe", self.dedupe)
        if self.checkpoint_every is not None:
            options.integer("checkpoint_every", self.checkpoint_every, 1)
        if self.metrics_port is not None:
            options.integer("metrics_port", self.metrics_port, 1, 65535)
        if self.events is not None and not callable(self.events):
            raise options.bad_option("events", self.events, "a function that takes each event")


class Run(Iterator[IngestBatch]):
    """The batches of `State.ingest`. `totals` says what has been done so far."""

    def __init__(
        self,
        committer: Committer,
        locations: Sequence[remembered.Location],
        batch_size: int | None,
        chosen: RunOptions,
        reading: dict[str, Any],
    ) -> None:
        self.totals, self.is_stepping, self.wants_commit = Totals(), False, False
        self._committer, self._vec, self._chosen = committer, committer.vec, chosen
        vec, out = committer.vec, None if chosen.out is None else Path(chosen.out)
        wanted = {"time", *(("id", "label") if batch_size or out or chosen.dedupe else ())}
        reading = reading | {"wanted": frozenset(wanted)}
        if chosen.checkpoint_every:
            reading["batch_records"] = min(chosen.checkpoint_every, ReadOptions.batch_records)
        self._reading = remembered.checked(reading)
        opened = self._opened = remembered.open_sources(locations, reading, vec.ledger)
        self.sources = [one.source for one in opened]
        self._events = Events(chosen.events)
        path = committer.writer.target
        own = [Path(f"{path}{ending}") for ending in ("", "-lock", "-journal", "-labels.json")]
        self.context = Context(
            stop=chosen.stop or threading.Event(),
            progress=vec.ledger.progress,
            by_name=chosen.order == "time",
            corrections=True,
            workers=Workers(self._reading.jobs),
            outputs=(*own, *(Path(folder) for folder in (out, vec.ledger.accounts.out) if folder)),
            notify=self._events.post,
        )
        self._feed = Feed(
            vec, opened, self._reading, self.context, path.parent, self.totals, self._events
        )
        self._learning = Learning(committer, self.totals, batch_size, chosen.dedupe)
        self._periods = Periods(vec, self._events)
        self._committed = 0  # documents and corrections
        self._is_changed = False
        self._threads = thread_count(vec.n_jobs)
        committer.open_parts(out, self._threads)
        self._batches, self._has_begun = self._run(), False

    def __next__(self) -> IngestBatch:
        self.is_stepping = self._has_begun = True
        try:
            return next(self._batches)
        except StopIteration:
            raise
        except BaseException as error:
            if error is not self._feed.failure or isinstance(error, DamagedError):
                self._committer.failure = type(error).__name__
            raise
        finally:
            self.is_stepping = False

    def close(self) -> None:
        if not self._has_begun:
            log.warning("nothing looped over `ingest`, so it read nothing; `learn` needs no loop")
        self._batches.close()

    def _run(self) -> Generator[IngestBatch, None, None]:
        with ExitStack() as stack:
            self._metrics = self._serve_metrics(stack)
            helpers = stack.enter_context(helpers_for(self._threads))
            for step in stack.enter_context(closing(self._feed.steps(helpers))):
                if isinstance(step, Pause):
                    if step is Pause.IDLE and self._reading.follow:
                        self._is_changed |= self._periods.pass_in_silence()
                    self._between_batches(is_idle=step is Pause.IDLE)
                    continue
                for batch in self._learning.steps(step, self._room):
                    self._is_changed = True
                    self._periods.note_documents()
                    if batch is not None:
                        yield batch
                    self._between_batches(is_idle=False)
            self._finish()

    def _finish(self) -> None:
        failure, stop = self._feed.failure, self.context.stop
        # A signal to the whole process group takes the workers with it.
        if isinstance(failure, ChildProcessError) and stop.wait(0.1):
            failure = None
        if failure is None:
            if not stop.is_set() and self._vec.counter.n_docs:
                self._vec.freeze(closing=True)
            self.commit()
            return
        # What preceded damage in a compressed file may be garbled too.
        has_done = self.totals.documents or self.totals.corrections or self.totals.skipped
        if has_done and not isinstance(failure, DamagedError):
            self.commit()
        self._events.deliver()
        raise failure

    def _room(self) -> int:
        """How many more records may be counted before a commit is due."""
        every = self._chosen.checkpoint_every
        return max(every - self._uncommitted, 1) if every else sys.maxsize // 2

    @property
    def _uncommitted(self) -> int:
        return self.totals.documents + self.totals.corrections - self._committed

    def _between_batches(self, is_idle: bool) -> None:
        if self.wants_commit or self._is_due(is_idle):
            self.commit()
        self._events.deliver()
        if self._metrics:
            self._metrics.update()
        if self._chosen.on_progress:
            self._chosen.on_progress(self)

    def _is_due(self, is_idle: bool) -> bool:
        if is_idle:
            changed = self._is_changed or self._feed.has_advanced or self._committer.writer.is_new()
            return changed and self._committer.overdue(is_idle) >= 1
        if every := self._chosen.checkpoint_every:
            return self._uncommitted >= every
        if not self._is_changed or (overdue := self._committer.overdue(is_idle)) < 1:
            return False
        return overdue >= _PATIENCE or not self._vec.ledger.waiting.has_ready()

    def commit(self) -> None:
        self._periods.announce()
        self._events.deliver()  # before the commit, so that a crash may repeat one but loses none
        self._committer.commit()
        seconds, counter = self._committer.seconds or 0.0, self._vec.counter
        self._events.post(
            "commit", documents=self._uncommitted, n_docs=counter.n_docs, seconds=round(seconds, 4)
        )
        self._committed += self._uncommitted
        self._is_changed = self.wants_commit = self._feed.has_advanced = False
        self.totals.commits += 1
        self.totals.commit_seconds += seconds
        self.totals.n_docs, self.totals.version = counter.n_docs, self._vec.snapshot.version
        self._events.deliver()

    def _serve_metrics(self, stack: ExitStack) -> Any:
        if self._chosen.metrics_port is None:
            return None
        from streambow.state.metrics import Metrics

        address = self._chosen.metrics_host, self._chosen.metrics_port
        metrics = stack.enter_context(
            closing(Metrics(address, self._vec, self.totals, self._opened))
        )
        self._events.listen(metrics.note)
        return metrics
