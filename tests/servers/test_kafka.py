import json
import random
import sys
import zlib

import pytest

from streambow.records.columns import TextColumn
from streambow.sources.base import SourceError
from streambow.sources.servers import kafka as connector
from streambow.sources.servers import kafka_records, server
from streambow.sources.servers.address import Address
from streambow.sources.servers.kafka_client import settings_of
from tests.servers.launch import PASSWORD, Kafka, free_port
from tests.servers.reading import Reader, numbered


def test_a_second_run_reads_only_what_is_new(kafka, name):
    reader = Reader(kafka.url(name), batch_records=70)
    kafka.send(name, numbered(0, 500), timestamp=1_700_000_000_500)
    assert sorted(reader.run()) == sorted(numbered(0, 500))
    assert max(len(batch.texts) for batch in reader.batches) <= 70
    assert len(set(reader.column("ids"))) == 500
    assert set(reader.column("times")) == {1_700_000_000.5}
    assert reader.run() == []
    kafka.send(name, ["new", None])  # and a tombstone
    reader.url = reader.url.replace("127.0.0.1", "localhost")
    assert (reader.run(), reader.skips) == (["new"], [])


def test_a_run_cut_short_resumes(kafka, name):
    kafka.send(name, numbered(0, 400))
    reader = Reader(kafka.url(name), batch_records=30)
    reader.start()
    first = reader.take_until(100)
    reader.running.close()
    assert sorted(first + reader.run()) == sorted(numbered(0, 400))


def test_json_messages(kafka, name):
    good = [json.dumps({"body": "tea", "time": 5}), json.dumps({"body": "jam"})]
    halves = ['{"body": "a", "more": [{}', "{}]}"]
    kafka.send(name, [*good, *halves], partition=0, timestamp=9000)
    reader = Reader(kafka.url(name))
    with pytest.raises(SourceError, match="the fields are 'body', 'time'"):
        reader.run()
    assert reader.run(text_field="body") == ["tea", "jam"]
    assert reader.column("times") == [5, 9]
    assert [skip.place for skip in reader.skips] == [f"{name}:0:2", f"{name}:0:3"]


def test_committed_transactions_are_read(kafka, name):
    producer = kafka.producer(**{"transactional.id": name})
    producer.list_topics(name, timeout=30)
    producer.init_transactions(30)
    producer.begin_transaction()
    producer.produce(name, "committed")
    producer.commit_transaction(30)
    if not kafka.process:  # the test cluster would deliver it
        producer.begin_transaction()
        producer.produce(name, "aborted")
        producer.flush(30)
        producer.abort_transaction(30)
    assert Reader(kafka.url(name)).run() == ["committed"]


def test_offsets_lost_to_retention_are_reported(kafka, name):
    if not kafka.process:
        pytest.skip("needs the test cluster's retention of 5 MB a partition")
    reader = Reader(kafka.url(name))
    flood = ["x" * 100_000] * 120
    kafka.send(name, ["first"], partition=0)
    reader.run()
    kafka.send(name, flood, partition=0)
    assert len(reader.run()) == 120 - reader.lost < 120
    assert (reader.run(), reader.lost) == ([], 0)

    # The same while the consumer is connected, but has stopped fetching.
    reader.url += "?queued.min.messages=1&fetch.max.bytes=1000000"
    reader.start(follow=True)
    kafka.send(name, ["first"], partition=0)
    reader.take_until(1)
    kafka.send(name, [*flood, "last"], partition=0)
    while reader.texts[-1] != "last":
        reader.take_until(len(reader.texts) + 1)
    assert reader.lost == 122 - len(reader.texts) > 0


def test_a_partition_that_appears_later_is_read_from_its_start(kafka, name, monkeypatch):
    if not kafka.process:
        pytest.skip("needs the test cluster's four partitions")
    survey, hidden = connector.KafkaSource._survey, {3}

    def survey_without_hidden(*arguments):  # the test cluster cannot add a partition
        return (yield from survey(*arguments)) - hidden

    monkeypatch.setattr(connector.KafkaSource, "_survey", survey_without_hidden)
    monkeypatch.setattr(connector, "SURVEY_EVERY", 0.2)
    kafka.send(name, ["early"], partition=0)
    kafka.send(name, ["late"], partition=3)
    reader = Reader(kafka.url(name))
    reader.start(follow=True)
    assert reader.take_until(1) == ["early"]
    hidden.clear()
    assert reader.take_until(2) == ["early", "late"]


@pytest.mark.parametrize("count", [2, 5])
def test_a_topic_made_anew_is_refused(kafka, name, count):
    kafka.send(f"{name}old", ["old"] * 3, partition=0)
    kafka.send(name, ["new"] * count, partition=0)
    reader = Reader(kafka.url(f"{name}old"))
    reader.run()
    # The test cluster cannot delete a topic, so another takes over this one's position.
    ((key, position),) = reader.positions.items()
    reader.url, reader.positions[key.removesuffix("old")] = kafka.url(name), position
    with pytest.raises(SourceError, match="accept_rewritten"):
        reader.run()
    assert reader.run(accept_rewritten=True) == ["new"] * count
    assert reader.run() == []


def test_settings_pass_through_except_those_of_exactly_once(kafka, tmp_path, monkeypatch):
    file = tmp_path / "client.properties"
    file.write_text("# ours\nsasl.mechanism = PLAIN\nisolation.level=read_uncommitted\n")
    monkeypatch.setenv("STREAMBOW_KAFKA_CONFIG", str(file))
    monkeypatch.setenv("STREAMBOW_KAFKA_PASSWORD", PASSWORD)
    settings = settings_of(Address("kafka://me@localhost/t?security.protocol=SASL_SSL"))
    assert settings.items() >= {
        ("sasl.mechanism", "PLAIN"),
        ("sasl.username", "me"),
        ("sasl.password", PASSWORD),
        ("security.protocol", "SASL_SSL"),
        ("isolation.level", "read_committed"),
    }
    with pytest.raises(SourceError, match=r"no\.such"):
        Reader(kafka.url("t?no.such=1")).run()


def test_giving_up(kafka, monkeypatch, caplog, capfd):
    monkeypatch.setattr(server, "FIRST_PATIENCE", 0.2)
    settings = f"security.protocol=SASL_PLAINTEXT&sasl.mechanism=PLAIN&sasl.password={PASSWORD}"
    with pytest.raises(ConnectionError, match="refused") as caught:
        Reader(f"kafka://me@127.0.0.1:{free_port()}/t?{settings}").run()
    assert PASSWORD not in f"{caught.value} {caplog.text} {capfd.readouterr()}"


def test_a_user_with_no_right_to_any_group_reads(kafka, name):
    from confluent_kafka import Consumer

    with Kafka(denies_groups=True) as guarded:
        guarded.send(name, numbered(0, 100))
        bare = Consumer({"bootstrap.servers": guarded.brokers, "group.id": "any", "log_level": 0})
        assert bare.poll(10).error().name() == "GROUP_AUTHORIZATION_FAILED"
        bare.close()
        reader = Reader(guarded.url(name))
        reader.start(follow=True)
        assert sorted(reader.take_until(100)) == sorted(numbered(0, 100))
        reader.running.close()
        assert reader.events == []


FRAME = b"\0\0\0\x01\n"
AVRO, PROTOBUF = FRAME + b"\x06tea", FRAME + b"\0\n\x03tea"


def test_json_in_a_schema_registry_frame(kafka, name):
    framed = FRAME + json.dumps({"text": "tea", "room": "a"}).encode()
    kafka.send(name, [framed, AVRO, framed], partition=0)
    reader = Reader(kafka.url(name), features=("room",))
    reader.run()
    assert reader.column("documents") == [{"text": "tea", "room": "a"}] * 2
    assert reader.column("ids") == [f"{name}:0:0", f"{name}:0:2"]
    assert [(skip.place, "Avro" in skip.reason) for skip in reader.skips] == [(f"{name}:0:1", True)]


@pytest.mark.parametrize("format", [None, "text"])
@pytest.mark.parametrize(
    ("value", "headers"), [(AVRO, {}), (PROTOBUF, {}), (b"\x06tea", {"__value_schema_id": b"\1"})]
)
def test_avro_and_protobuf_are_refused_by_name(kafka, name, value, headers, format):
    kafka.send(name, [value] * 3, headers=headers)
    with pytest.raises(SourceError, match="Avro or Protobuf"):
        Reader(kafka.url(name), format=format).run()


def test_an_id_names_its_own_record(kafka, name):
    for partition in (0, 2):
        kafka.send(name, [f"{name}:{partition}:{n}" for n in range(700)], partition=partition)
    reader = Reader(kafka.url(name))
    assert reader.run() == reader.column("ids")


@pytest.mark.parametrize("seed", range(20))
def test_columns_follow_gaps_tombstones_and_interleaved_partitions(monkeypatch, seed):
    """As in a compacted topic, which the test cluster cannot make."""

    class Message(tuple):
        partition, offset, timestamp, value = (lambda self, at=at: self[at] for at in range(4))

    monkeypatch.setattr(kafka_records, "_FIRST_ROOM", seed)
    rng, messages = random.Random(seed), []
    for offset in sorted(rng.sample(range(2000), 60)):
        value = rng.choice([None, b"", rng.randbytes(rng.randrange(40))])
        messages.append(Message((rng.choice([0, 1, 300]), offset, (1, 1000 + offset), value)))
    watched = [message[3] for message in messages if len(message[3] or b"") > 1]
    references = list(map(sys.getrefcount, watched))
    fetched = kafka_records.Fetched(Message, 70, with_times=True)
    for start in range(0, 60, 7):
        fetched.add(messages[start : start + 7])
    assert list(map(sys.getrefcount, watched)) == references
    values, places, times = fetched.columns("t")
    kept = [message for message in messages if message[3] is not None]
    assert list(values) == [message[3] for message in kept]
    assert list(places) == list(TextColumn.of(places)) == [f"t:{p}:{o}" for p, o, _, _ in kept]
    assert times.tolist() == [message[2][1] / 1000 for message in kept]
    assert fetched.marks() == {str(p): [o, zlib.crc32(v or b"")] for p, o, _, v in messages}
