"""Every partition of a Kafka topic. The offsets live in the state, not on the broker."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from streambow.extras import require
from streambow.records.batch import Position, Records, Skip
from streambow.sources.base import Context, SourceError, log
from streambow.sources.read_options import BATCH_BYTES, ReadOptions
from streambow.sources.servers.address import Address, join_host
from streambow.sources.servers.decoding import NOT_JSON_SCHEMA, Messages, wants_times
from streambow.sources.servers.kafka_client import PORT, Client, settings_of
from streambow.sources.servers.kafka_records import Fetched, mark_of
from streambow.sources.servers.server import Batches, Outage, ServerSource

Result = TypeVar("Result")

SURVEY_EVERY = 5.0  # seconds between looks for new partitions
_GATHER = 0.02  # seconds that a request waits to fill up
# Messages that are taken from the client at once. With 700 alive, Python's collector would run.
_HANDFUL = 500


class KafkaSource(ServerSource):
    """Its position: each partition's next offset, and the offset and checksum of its last record
    (its mark). The key holds the cluster's id, since any of its brokers may be in the URL."""

    most_messages, most_bytes = 20_000, BATCH_BYTES  # the client has fetched them already

    def __init__(self, address: Address, options: ReadOptions) -> None:
        super().__init__(address, options)
        self._kafka = require("confluent_kafka", "kafka")
        self._topic = address.path.rstrip("/")
        if not self._topic:
            raise SourceError("name a Kafka topic as kafka://host:9092/TOPIC")
        brokers = ",".join(join_host(host, port or PORT) for host, port in address.hosts)
        self.name = self.key = f"kafka://{brokers}/{self._topic}"
        self._settings = settings_of(address)
        self._messages = Messages(self.name, options)
        self._rereading: set[int] = set()  # partitions that have yet to get past their mark
        self._ends: dict[int, int] = {}  # of each partition, as last heard

    def read(self, context: Context) -> Batches:
        with self._connection() as client:
            yield from self._read(client, context)

    def measure_lag(self, position: Position) -> int:
        lag = 0
        with self._connection() as client:
            for partition in _result(self._survey(client, Context())):
                first, end = _result(self._watermarks(client, partition))
                lag += max(0, end - max(first, position["offsets"].get(str(partition), 0)))
        return lag

    @contextmanager
    def _connection(self) -> Iterator[Client]:
        try:
            client = Client(self._settings, self.timeout)
            try:
                yield client
            finally:
                client.consumer.close()
        except self._kafka.KafkaException as error:
            raise self.refusal(error.args[0].str()) from None

    def _read(self, client: Client, context: Context) -> Batches:
        ends: dict[int, int] = {}  # of each assigned partition, when it was found
        unfinished: set[int] = set()
        surveyed, arrived = -SURVEY_EVERY, time.monotonic()
        while True:
            if not ends or time.monotonic() - surveyed > SURVEY_EVERY:
                partitions = yield from self._survey(client, context)
                found = yield from self._assign(client, sorted(partitions - ends.keys()))
                ends |= found
                unfinished |= found.keys()
                surveyed = time.monotonic()
            offsets = self.position["offsets"]
            unfinished = {each for each in unfinished if offsets[str(each)] < ends[each]}
            if not unfinished and not self.options.follow:
                return
            # A request for more than there is would wait for the rest.
            backlog = sum(ends[each] - offsets[str(each)] for each in unfinished)
            fetched = self._consume(client, min(self.request_size, backlog or self.request_size))
            unfinished -= fetched.reached.keys()
            if fetched.count or fetched.reached:
                self.hear()
                yield self._batch(client, fetched)
                arrived = time.monotonic()
            elif time.monotonic() - arrived > self.timeout and not self.options.follow:
                raise Outage(f"nothing arrives from partition {min(unfinished)}")
            else:
                yield None

    def _consume(self, client: Client, count: int) -> Fetched:
        fetched = Fetched(self._kafka.Message, count, wants_times(self.options))
        while count:
            asked = min(count, _HANDFUL)
            messages = client.consumer.consume(asked, _GATHER)
            count = count - asked if len(messages) == asked else 0
            records = self._unread(self._records(messages, fetched.reached))
            if records and not self.position.get("layout"):
                self._refuse_binary(records[0])
            fetched.add(records)
            del messages, records
        return fetched

    def _refuse_binary(self, record: Any) -> None:
        """Schema Registry may put a schema's id in a header, and leave the value unframed."""
        has_schema = "__value_schema_id" in dict(record.headers() or ())
        if has_schema and not (record.value() or b"{").startswith(b"{"):
            raise self.refusal(NOT_JSON_SCHEMA)

    def _watermarks(self, client: Client, partition: int) -> Generator[None, None, tuple[int, int]]:
        place = self._kafka.TopicPartition(self._topic, partition)
        return client.ask(partial(client.consumer.get_watermark_offsets, place))

    def _lag(self, client: Client, offsets: dict[str, int]) -> int:
        """By the ends that the brokers gave with their last answers."""
        for partition, end in self._ends.items():
            place = self._kafka.TopicPartition(self._topic, partition)
            _, latest = client.consumer.get_watermark_offsets(place, cached=True)
            self._ends[partition] = max(end, latest)
        return sum(max(0, end - offsets.get(str(each), 0)) for each, end in self._ends.items())

    def _survey(self, client: Client, context: Context) -> Generator[None, None, set[int]]:
        """The topic's partitions. The answer also tells which cluster this is."""
        cluster = yield from client.ask(partial(client.consumer.list_topics, self._topic))
        key = f"kafka://{cluster.cluster_id}/{self._topic}" if cluster.cluster_id else self.name
        if key != self.key:
            self.key, self.position = key, context.progress.positions.get(key, {})
        topic = cluster.topics[self._topic]
        if topic.error and client.is_lasting(topic.error):
            raise self.refusal(topic.error.str())
        if topic.error or not topic.partitions:
            raise Outage(topic.error.str() if topic.error else "the topic has no partitions")
        self.hear()
        return set(topic.partitions)

    def _assign(
        self, client: Client, partitions: list[int]
    ) -> Generator[Records | None, None, dict[int, int]]:
        """Start on `partitions`, reporting what retention took, and give their present ends."""
        offsets, ends, skips = dict(self.position.get("offsets", {})), {}, []
        marks, starts = dict(self.position.get("last_records", {})), []
        place = partial(self._kafka.TopicPartition, self._topic)
        for partition in partitions:
            first, ends[partition] = yield from self._watermarks(client, partition)
            # A partition that was added after the first read is owed from its start.
            offset = offsets.get(str(partition), 0)
            if offset > ends[partition]:
                self.start_over(f"partition {partition} now ends before offset {offset}")
                offset = first
                marks.pop(str(partition), None)
            if offset < first:
                where = f"{self._topic}:{partition}:{offset}..{first - 1}"
                if self.position:
                    skips.append(Skip(where, "lost to retention before being read", first - offset))
                else:
                    log.warning("%s: lost to retention before the first read", where)
            offsets[str(partition)] = max(offset, first)
            # Reading the last record again shows whether the topic was made anew since.
            marked, _ = marks.get(str(partition), (-1, 0))
            starts.append(place(partition, marked if marked >= first else max(offset, first)))
            if marked >= first:
                self._rereading.add(partition)
        self._ends |= ends
        self.lag = self._lag(client, offsets)
        if offsets != self.position.get("offsets"):
            yield self.advance(Records(skips=skips), offsets=offsets, last_records=marks)
        if starts:
            client.consumer.incremental_assign(starts)
        return ends

    def _records(self, messages: list[Any], reached: dict[int, int]) -> list[Any]:
        """The records among `messages`, less the news that a partition's end was `reached`."""
        if not any(map(self._kafka.Message.error, messages)):
            return messages
        records = []
        for message in messages:
            if not (error := message.error()):
                records.append(message)
            elif error.name() == "_PARTITION_EOF":
                reached[message.partition()] = message.offset()
            elif Client.is_lasting(error):
                raise self.refusal(error.str())
            elif not Client.is_harmless(error):
                # Such as an offset out of range, which the next connection will account for.
                raise Outage(error.str())
        return records

    def _unread(self, records: list[Any]) -> list[Any]:
        partitions = map(self._kafka.Message.partition, records)
        if not self._rereading or self._rereading.isdisjoint(partitions):
            return records
        offsets, marks, unread = self.position["offsets"], self.position["last_records"], []
        for record in records:
            key, mark = str(record.partition()), mark_of(record.offset(), record.value())
            if record.offset() >= offsets[key]:
                unread.append(record)
                self._rereading.discard(record.partition())
            elif mark[0] == marks[key][0] and mark != marks[key]:
                self.start_over(
                    f"record {self._topic}:{key}:{mark[0]} has changed since it was read"
                )
                others = {other: mark for other, mark in marks.items() if other != key}
                self.position = self.position | {
                    "offsets": offsets | {key: 0},
                    "last_records": others,
                }
                raise Outage(f"partition {key} starts again")
        return unread

    def _batch(self, client: Client, fetched: Fetched) -> Records | None:
        marks = fetched.marks()
        offsets = self.position["offsets"] | {key: last + 1 for key, (last, _) in marks.items()}
        for partition, end in fetched.reached.items():  # which lies past any transaction markers
            offsets[str(partition)] = max(offsets[str(partition)], end)
        self.lag = self._lag(client, offsets)
        if offsets == self.position["offsets"]:
            return None
        layout, batch = dict(self.position.get("layout", {})), Records()
        values, places, times = fetched.columns(self._topic)
        if values:
            self.size_next_request(len(values), len(values.data))
            batch = self._messages.decode(values, places, times, layout)
        marks = self.position["last_records"] | marks
        return self.advance(batch, offsets=offsets, last_records=marks, layout=layout)


def _result(waiting: Generator[None, None, Result]) -> Result:
    while True:
        try:
            next(waiting)
        except StopIteration as done:
            return done.value
