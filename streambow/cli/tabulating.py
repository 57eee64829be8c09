"""The `matrix` subcommand: the classic bag-of-words tables of a small input, with no state."""

from pathlib import Path
from typing import Annotated, Literal

from streambow.cli import flags, output
from streambow.cli.analyzer_options import AnalyzerOptions
from streambow.cli.app import command
from streambow.cli.reading_options import ReadingOptions
from streambow.cli.signatures import Option
from streambow.cli.vectorizer_options import ThresholdOptions, WeightOptions

_PRINTED_CHARACTERS = 40


@command
def matrix(
    sources: flags.Sources,
    split: Annotated[
        Literal["sentences"] | None, Option(help="Make each sentence a document.")
    ] = None,
    language: Annotated[str, Option(help="The language of the sentences.")] = "english",
    order: Annotated[
        Literal["frequency", "alphabetical"], Option(help="The order of the columns.")
    ] = "frequency",
    similar: Annotated[
        bool, Option("--similar", help="List each document's nearest ones by cosine.")
    ] = False,
    neighbours: Annotated[int, Option(min=1, help="How many, with --similar.")] = 3,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv or .xlsx file for the main table."),
    ] = None,
    as_json: flags.Json = False,
    as_csv: flags.Csv = False,
    *,
    words: AnalyzerOptions,
    thresholds: ThresholdOptions,
    weights: WeightOptions,
    reading: ReadingOptions,
) -> None:
    """Print the word frequencies and the document-by-word table of a small input.

    Unless told otherwise, it keeps every word and ranks by tf.
    """
    from streambow import Analyzer
    from streambow.state import word_table

    output.announce_compilation()
    found = word_table.matrix(
        *sources,
        analyzer=Analyzer(**words),
        split=split,
        language=language,
        order=order,
        **dict(thresholds) | dict(weights) | dict(reading),
    )
    count = neighbours if similar else None
    if out:
        found.write(out, count)
    elif as_csv or similar:
        width = None if as_csv or as_json else _PRINTED_CHARACTERS
        output.print_rows(*found.table(count, width), as_json, as_csv)
    elif as_json:
        frequencies = [{"term": term, "tf": tf, "df": df} for term, tf, df in found.frequencies]
        output.print_json(
            {"terms": found.terms, "documents": found.documents}
            | {f"{name}s": column for name, column in found.tags.items()}
            | {"matrix": list(found.cells()), "frequencies": frequencies}
        )
    else:
        table = found.table(width=_PRINTED_CHARACTERS)
        output.print_table(("term", "tf", "df"), found.frequencies)
        print()
        output.print_table(*table)
