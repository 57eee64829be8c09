"""The options that decide a snapshot, and the facts that it records."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from streambow import options, sections
from streambow.vocabulary.columns import MAX_WIDTH
from streambow.vocabulary.weights import NORMS, SCHEMES


class Settings(NamedTuple):
    min_df: int | float = 2
    max_df: int | float = 1.0
    min_tf: int | float = 0
    rank_by: str = "df"
    n_features: int = 2**18
    max_features: Any = "auto"
    weighting: str = "count"
    norm: str | None = None

    def checked(self) -> "Settings":
        width = options.integer("n_features", self.n_features, 2, MAX_WIDTH)
        most = max(1, width // 8) if self.max_features == "auto" else self.max_features
        if not options.is_integer(most) or not 1 <= most <= width // 2:
            expected = f'"auto" or an integer from 1 to {width // 2}, which is half of n_features'
            raise options.bad_option("max_features", self.max_features, expected)
        return Settings(
            options.count_or_share("min_df", self.min_df),
            options.count_or_share("max_df", self.max_df),
            options.count_or_share("min_tf", self.min_tf),
            options.choice("rank_by", self.rank_by, ("df", "tf")),
            width,
            int(most),
            options.choice("weighting", self.weighting, SCHEMES),
            options.choice("norm", self.norm, NORMS),
        )


class Census(NamedTuple):
    """The stream as it stood at a freeze. Floats are decayed as the counts are."""

    version: int = 0
    n_docs: int = 0
    n_tokens: int = 0
    time: float | None = None
    age: float = 0.0  # in half-lives
    total_docs: float = 0.0
    total_tokens: float = 0.0
    tracked: int = 0
    cut_df: float = 0.0  # about the most that a term left out can have
    shared_df: float = 0.0  # what the terms left out add up to, for each shared column

    def faded_since(self, older: "Census") -> float:
        """What decay has left of a count that was 1 at the older freeze."""
        return 0.5 ** max(self.age - older.age, 0)

    @classmethod
    def from_section(cls, section: Mapping[str, Any]) -> "Census":
        values: dict[str, Any] = {"time": section["time"]}
        for name, default in cls._field_defaults.items():
            if isinstance(default, int):
                values[name] = sections.count(section, name)
            elif section[name] is not None or default is not None:
                lowest = -1e30 if name == "time" else 0
                values[name] = float(sections.number(section, name, lowest, 1e30))
        return cls(**values)
