"""Print the words that rose and fell in each period of a chat log.

    python examples/trending_chat.py [LOG] [--every 1d] [--half-life 7d]

Each period is compared with all before it, in which older messages weigh less.
"""

import argparse
from datetime import UTC, datetime
from pathlib import Path

import streambow

SAMPLE = Path(__file__).parent / "data" / "chat.jsonl"


def show(newer: streambow.Snapshot, older: streambow.Snapshot) -> None:
    trends = newer.trending(older, 5)
    changes = [f"+{trend.term}" for trend in trends.rising]
    changes += [f"-{trend.term}" for trend in trends.falling]
    start = "the start" if older.time is None else datetime.fromtimestamp(older.time, UTC).date()
    print(f"From {start!s:10} {newer.n_docs - older.n_docs:7,} messages ", *changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("log", nargs="?", default=SAMPLE, help="any source that streambow reads")
    parser.add_argument("--every", default="1d", help="a period, in the log's own time")
    parser.add_argument("--half-life", default="7d", help="several periods, or more")
    parser.add_argument("--text-field", default="text")
    parser.add_argument("--time-field", default="time")
    args = parser.parse_args()

    vec = streambow.StreamVectorizer(half_life=args.half_life, freeze_every=args.every, min_df=1)
    older = vec.snapshot
    for record in streambow.read(args.log, text_field=args.text_field, time_field=args.time_field):
        vec.learn_one(record.text, record.time)
        if vec.snapshot is not older:
            show(vec.snapshot, older)
            older = vec.snapshot
    if vec.counter.time is None:
        parser.error(f"{args.log} holds no message with a time")
    show(vec.freeze(), older)


if __name__ == "__main__":
    main()
