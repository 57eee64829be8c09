"""The options of `StreamVectorizer`."""

from typing import Annotated, Any, TypedDict

from streambow.cli.flags import names, python_value
from streambow.cli.signatures import GroupOption


def _counts(*arguments: Any) -> GroupOption:
    return GroupOption("Counts and columns", *arguments)


# fmt: off
class ThresholdOptions(TypedDict, total=False):
    min_df: Annotated[Any, _counts(
        "Fewest documents (2) or least share (0.01) for a term.", python_value, "N")]
    max_df: Annotated[Any, _counts(
        "Block terms in more documents (500) or a larger share (0.9).", python_value, "N")]
    min_tf: Annotated[Any, _counts("Fewest occurrences for a term.", python_value, "N")]
    max_features: Annotated[Any, _counts("Most terms in the vocabulary.", python_value, "N")]
    rank_by: Annotated[Any, _counts("Rank terms by df or tf.", str, "COUNT")]


class WeightOptions(TypedDict, total=False):
    weighting: Annotated[Any, _counts(
        "count (default), binary, frequency, log, tfidf, log-tfidf or bm25.", str, "NAME")]
    norm: Annotated[Any, _counts("l1, l2 or none (default).", python_value, "NAME")]


class VectorizerOptions(ThresholdOptions, WeightOptions, total=False):
    n_features: Annotated[Any, _counts("Columns in a row. Default: 262144.", int, "N")]
    memory: Annotated[Any, _counts(
        "Cap on the counter, or none. Default: 64MiB.", python_value, "SIZE")]
    half_life: Annotated[Any, _counts(
        "Forget by documents (50000) or by stream time (7d).", python_value, "SPAN")]
    freeze_every: Annotated[Any, _counts(
        "Documents (10000), stream time (1h), auto (default) or none.", python_value, "SPAN")]
    keep_snapshots: Annotated[Any, _counts("Snapshots to keep. Default: 20.", python_value, "N")]
    pinned: Annotated[Any, _counts(
        "Terms that always have a column, separated by commas.", names, "TERMS")]
    timeline: Annotated[Any, _counts(
        "The timeline's finest period (1h), auto (a day, the default) or none.",
        python_value, "SPAN")]
    timeline_memory: Annotated[Any, _counts(
        "Cap on the timeline, or none. Default: 16MiB.", python_value, "SIZE")]
    n_jobs: Annotated[Any, _counts("Threads for splitting text into terms.", int, "N")]
# fmt: on
