"""The options of every command that reads sources."""

from typing import Annotated, Any, TypedDict

from streambow.cli.flags import names
from streambow.cli.signatures import GroupOption
from streambow.sources.read_options import FORMATS


def _size(text: str) -> int | None:
    from streambow.options import memory

    try:
        return int(text) if text.isdecimal() else memory(text)
    except ValueError:
        raise ValueError(f"give a size such as 16MiB, not {text!r}") from None


def _reading(*arguments: Any) -> GroupOption:
    return GroupOption("Reading", *arguments)


# fmt: off
class ReadingOptions(TypedDict, total=False):
    format: Annotated[Any, _reading(f"{', '.join(FORMATS)}. Default: by name.", str, "NAME")]
    text_field: Annotated[Any, _reading(
        "Default: text. A number, from 0, is a column of a file with no header.", str, "FIELD")]
    id_field: Annotated[Any, _reading("Default: id, or else the record's place.", str, "FIELD")]
    time_field: Annotated[Any, _reading("Default: time; for mail, its delivery.", str, "FIELD")]
    label_field: Annotated[Any, _reading("Default: label; for mail, its folder.", str, "FIELD")]
    label_by_folder: Annotated[Any, _reading(
        "Label each record with its file's folder.", bool, None, "--label-by-folder")]
    features: Annotated[Any, _reading(
        "Fields to count beside the text, as in subject,from,links.", names, "NAMES")]
    time_format: Annotated[Any, _reading(
        "A strptime layout, or serial. Default: ISO 8601 or epoch.", str, "LAYOUT")]
    records: Annotated[Any, _reading(
        "The array of records in a JSON document, or a workbook's sheet.", str, "PATH")]
    pattern: Annotated[Any, _reading(
        "What starts a record in a log, with the groups text, time, label and id.", str, "REGEX")]
    encoding: Annotated[Any, _reading("Default: UTF-8, or by byte-order mark.", str, "NAME")]
    delimiter: Annotated[Any, _reading("Default: a comma, semicolon, tab or bar.", str, "CHAR")]
    quoting: Annotated[Any, _reading("Whether quotes in a table enclose cells.", bool)]
    backslash_escapes: Annotated[Any, _reading(
        "Whether a backslash in a table escapes a quote. Default: by the first rows.", bool)]
    headers: Annotated[Any, _reading("Mail header fields to add, as in from,to.", names, "NAMES")]
    drop_quotes: Annotated[Any, _reading("Drop quoted replies from mail.", bool)]
    drop_signature: Annotated[Any, _reading("Drop signatures from mail.", bool)]
    max_record_size: Annotated[Any, _reading("Skip larger ones. Default: 256MiB.", _size, "SIZE")]
    strict: Annotated[Any, _reading("Stop at an unreadable record.", bool, None, "--strict")]
    jobs: Annotated[Any, _reading("Processes for parsing. Default: 1.", int, "N")]
# fmt: on
