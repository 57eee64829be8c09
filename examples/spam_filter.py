"""An online spam filter: judge each mail, then learn from the folder that it was filed in.

    python examples/spam_filter.py [MAILBOX ...]

A mailbox is an mbox file, a Maildir or a folder of either or of single mails. Mail in a file or
folder with "spam" or "junk" in its name is spam. A second run goes on with the mail that is new.
"""

import argparse
import os
import pickle
import re
from dataclasses import dataclass
from pathlib import Path

from sklearn.linear_model import SGDClassifier

import streambow
from streambow.sources import Record

SAMPLE = Path(__file__).parent / "data" / "mail"
SAVE_EVERY = 1000


@dataclass
class Filter:
    vec: streambow.StreamVectorizer
    model: SGDClassifier
    seen: set[str]  # the ids of the mails learned

    @classmethod
    def open(cls, path: Path) -> "Filter":
        if path.exists():
            return cls(**pickle.loads(path.read_bytes()))  # this runs code: load only your own
        words = streambow.Analyzer(stop_words="english")
        vec = streambow.StreamVectorizer(words, weighting="log-tfidf", norm="l2", half_life=20_000)
        return cls(vec, SGDClassifier("modified_huber", random_state=0), set())

    def save(self, path: Path) -> None:
        """One file, replaced whole, so that the three parts always agree after a crash."""
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.touch(0o600)  # it holds the words of the mail
        draft.write_bytes(pickle.dumps(vars(self)))
        os.replace(draft, path)

    def reasons(self, text: str, is_spam: bool) -> list[str]:
        """The words that pulled hardest towards the verdict."""
        snapshot, sign = self.vec.snapshot, 1 if is_spam else -1
        row, pull = snapshot.transform_one(text), {}
        for word in snapshot.analyzer(text):
            if (column := snapshot.column(word)) in row:
                pull[word] = sign * self.model.coef_[0, column] * row[column]
        return [word for word in sorted(pull, key=pull.get, reverse=True)[:4] if pull[word] > 0]


def is_spam(mail: Record) -> bool:
    return bool(re.search("spam|junk", mail.label or "", re.IGNORECASE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("mailboxes", nargs="*", default=[SAMPLE], metavar="MAILBOX")
    parser.add_argument("--state", type=Path, default=Path("demo-output/spam-filter.pickle"))
    parser.add_argument("--show", type=int, default=8, help="how many of the last verdicts")
    args = parser.parse_args()

    state = Filter.open(args.state)
    found = {mail.id: mail for mailbox in args.mailboxes for mail in streambow.read(mailbox)}
    mails = [mail for mail in found.values() if mail.id not in state.seen]
    mails.sort(key=lambda mail: mail.time.timestamp() if mail.time else 0)
    print(f"{len(mails):,} new mails, after {len(state.seen):,} learned before")

    judged = right = 0
    for number, mail in enumerate(mails, 1):
        row = state.vec.transform([mail.text])
        if state.seen:
            verdict = bool(state.model.predict(row)[0])
            judged, right = judged + 1, right + (verdict == is_spam(mail))
            if number > len(mails) - args.show:
                subject = ascii(mail.text.partition("\n")[0][:30])
                words = ", ".join(state.reasons(mail.text, verdict))
                mark = "" if verdict == is_spam(mail) else " (wrong)"
                print(f"{'spam' if verdict else 'ham ':4}  {subject:34} {words}{mark}")
        # The model needs no word of the freezes: a term keeps its column through them.
        state.model.partial_fit(row, [is_spam(mail)], classes=[False, True])
        state.vec.partial_fit([mail.text])
        state.seen.add(mail.id)
        if number % SAVE_EVERY == 0 or number == len(mails):
            state.save(args.state)
    if judged:
        print(f"{right / judged:.1%} of {judged:,} verdicts were right")


if __name__ == "__main__":
    main()
