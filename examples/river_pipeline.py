"""Classify messages with river, testing on each one before learning it.

python examples/river_pipeline.py [FILE] [--text-field NAME] [--label-field NAME]
"""

import argparse
from pathlib import Path

from river import evaluate, metrics, naive_bayes

import streambow
from streambow.river import Vectorizer

SAMPLE = Path(__file__).parent / "data" / "chat.jsonl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", nargs="?", default=SAMPLE, help="any that streambow reads")
    parser.add_argument("--text-field", default="text", help="a name, or a column's number")
    parser.add_argument("--label-field", default="label")
    args = parser.parse_args()

    records = streambow.read(args.source, text_field=args.text_field, label_field=args.label_field)
    labelled = ((record.text, record.label) for record in records if record.label)
    words = Vectorizer()
    model = words | naive_bayes.MultinomialNB(alpha=0.1)
    print(evaluate.progressive_val_score(labelled, model, metrics.Accuracy()))
    print(words.vectorizer)


if __name__ == "__main__":
    main()
