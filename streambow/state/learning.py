"""Counting the records that a feed gives, and making their rows."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from streambow.records.batch import Records
from streambow.sources.ledger.recent_ids import hashes_of
from streambow.sources.ledger.waiting import Pending
from streambow.state.commits import Committer
from streambow.state.ingest_batch import IngestBatch
from streambow.state.totals import Totals
from streambow.writers.labelled import Rows

if TYPE_CHECKING:
    from streambow.vocabulary.snapshot import Snapshot

# Some consecutive records, with their rows and the snapshot that made them if those are wanted.
_Step = tuple[slice, Any, "Snapshot"]


class Learning:
    def __init__(
        self, committer: Committer, totals: Totals, batch_size: int | None, dedupe: bool
    ) -> None:
        """With no `batch_size`, nobody is waiting for batches."""
        self._committer, self._vec, self._totals = committer, committer.vec, totals
        self._batch_size, self._dedupe = batch_size, dedupe

    def steps(self, pending: Pending, most: Callable[[], int]) -> Iterator[IngestBatch | None]:
        """Counts `most()` records at a time, or fewer. After each step the ledger is true."""
        while pending.done < len(pending.records.texts):
            first = pending.done
            records = pending.records.take(slice(first, first + most()))
            count = len(records.texts)
            kept, hashes = self._unrepeated(records)
            if kept is not None:
                records = records.take(kept)
            steps = self._vectorized(records)
            while pending.done < first + count:
                with self._vec.counter.lock:  # which keeps signal handlers from seeing half of it
                    rows, matrix, snapshot = next(steps)
                    learned = records.take(rows)
                    # Repeats count as done as soon as what precedes them is.
                    stop = rows.stop
                    if kept is not None:
                        stop = kept.item(stop) if stop < len(kept) else count
                    self._totals.duplicates += first + stop - pending.done - len(learned.texts)
                    pending.count_to(first + stop)
                    if hashes is not None:
                        self._vec.ledger.recent_ids.add(hashes[rows][learned.has_id])
                    self._deliver(learned, matrix, snapshot)
                is_wanted = self._batch_size and len(learned.texts)
                yield IngestBatch(matrix, snapshot, learned) if is_wanted else None

    def _unrepeated(self, records: Records) -> tuple[np.ndarray | None, np.ndarray | None]:
        """The places of the records to count, and their ids' hashes."""
        own = records.has_id
        if not self._dedupe or own is None or not records.ids or records.previous_labels:
            return None, None
        hashes, unseen = hashes_of(records.ids), ~own
        unseen[own] = self._vec.ledger.recent_ids.unseen(hashes[own])
        return np.flatnonzero(unseen), hashes[unseen]

    def _vectorized(self, records: Records) -> Iterator[_Step]:
        vec, count = self._vec, len(records.texts)
        size = self._batch_size or count
        if not count:
            yield slice(0, 0), None, vec.snapshot
        elif records.previous_labels is not None:  # their words are counted already
            for start in range(0, count, size):
                rows = slice(start, min(start + size, count))
                yield rows, vec.transform(records.documents[rows]), vec.snapshot
        elif self._batch_size or self._committer.parts:
            container = None if self._batch_size else "deferred"  # to a helper, and without scipy
            batches = vec.stream(records.documents, size, records.times, container=container)
            while True:
                snapshot, batch = vec.snapshot, next(batches)
                yield batch.rows, batch.matrix, snapshot
        else:
            vec.partial_fit(records.documents, times=records.times)
            yield slice(0, count), None, vec.snapshot

    def _deliver(self, records: Records, matrix: Any, snapshot: "Snapshot") -> None:
        count, parts, previous = len(records.texts), self._committer.parts, records.previous_labels
        if previous is None:
            self._totals.documents += count
        else:
            self._totals.corrections += count
        if not (parts and count):
            return
        own = matrix.copy() if self._batch_size else matrix  # the loop may change its matrix
        rows = Rows(own, snapshot.version, records.ids, records.labels, records.times, previous)
        if previous is None:
            # Forgetting lowers `n_docs`, and rows are never numbered twice.
            accounts = self._vec.ledger.accounts
            accounts.rows_end = max(self._vec.counter.n_docs, accounts.rows_end + count)
            parts.add(rows, accounts.rows_end - count)
        else:
            parts.add_corrections(rows)
