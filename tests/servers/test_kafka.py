import json

import pytest

from streambow.sources.base import SourceError
from streambow.sources.servers import kafka as connector
from streambow.sources.servers import server
from streambow.sources.servers.address import Address
from streambow.sources.servers.kafka_client import settings_of
from tests.servers.launch import PASSWORD, free_port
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
    ((key, position),) = reader.context.positions.items()
    reader.url, reader.context.positions = kafka.url(name), {key.removesuffix("old"): position}
    with pytest.raises(SourceError, match="--accept-rewritten"):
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
