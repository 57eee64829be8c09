"""The options of `Analyzer`."""

import re
from pathlib import Path
from typing import Annotated, Any, TypedDict

from streambow.cli.flags import names, python_value
from streambow.cli.signatures import GroupOption


def _range(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\(?(\d+) *[-, ] *(\d+)\)?", text)):
        raise ValueError(f"give the shortest and the longest, as in 1,2, not {text!r}")
    return int(found[1]), int(found[2])


def _stop_words(text: str) -> Any:
    if Path(text).is_file():
        return [
            line.strip() for line in Path(text).read_text("utf-8-sig").splitlines() if line.strip()
        ]
    return names(text) if "," in text else python_value(text)


def _words(*arguments: Any) -> GroupOption:
    return GroupOption("Words", *arguments)


# fmt: off
class AnalyzerOptions(TypedDict, total=False):
    rule: Annotated[Any, _words(
        "words (default), or messages to keep links, addresses, tags and emoji.", str, "RULE")]
    urls: Annotated[Any, _words("Links in messages: host (default), keep or drop.", str, "HOW")]
    numbers: Annotated[Any, _words(
        "Numbers in messages: keep (default), shape or drop.", str, "HOW")]
    lowercase: Annotated[Any, _words("Fold case. Default: yes.", bool)]
    strip_accents: Annotated[Any, _words("Remove accents. Default: no.", bool)]
    min_length: Annotated[Any, _words("Drop shorter words. Default: 1.", int, "N")]
    max_length: Annotated[Any, _words("Drop longer words. Default: 64.", python_value, "N")]
    stop_words: Annotated[Any, _words(
        "A language, a file with a word a line, or words with commas.", _stop_words, "WORDS")]
    stem: Annotated[Any, _words("Stem words in this language.", python_value, "LANGUAGE")]
    lemmatize: Annotated[Any, _words("Lemmatize words in this language.", python_value, "LANGUAGE")]
    ngram_range: Annotated[Any, _words("N-gram lengths. Default: 1,1.", _range, "MIN,MAX")]
    unit: Annotated[Any, _words("word (default), char or char_wb.", str, "UNIT")]
    tokenizer: Annotated[Any, _words("A regular expression that matches a word.", str, "REGEX")]
# fmt: on
