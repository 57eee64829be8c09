"""A vectorizer's options: reading, comparing and changing them."""

import warnings
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Self

from streambow import options
from streambow.counting.counter import OnlineCounter
from streambow.text.analyzer import Analyzer, checked_analyzer
from streambow.threads import thread_count
from streambow.vectorizer.history import History
from streambow.vectorizer.learner import Learner
from streambow.vectorizer.schedule import Schedule
from streambow.vocabulary.freezing import first_snapshot, warn_if_cramped
from streambow.vocabulary.settings import Settings

_FOLLOWED_BY_COUNTER = ("memory", "pinned", "timeline", "timeline_memory")
_NESTED = "analyzer__"


def rereadable(value: Any) -> Any:
    """Options are read again at each change and by `fit`, which would find an iterator empty."""
    return list(value) if isinstance(value, Iterator) else value


def new_learner(params: Mapping[str, Any]) -> Learner:
    """Checks every option."""
    for_counter = {name: params[name] for name in ("analyzer", "half_life", *_FOLLOWED_BY_COUNTER)}
    counter = OnlineCounter(**for_counter)
    settings = Settings(*(params[name] for name in Settings._fields)).checked()
    keep = params["keep_snapshots"]
    thread_count(params["n_jobs"])
    return Learner(
        counter,
        History([first_snapshot(counter, settings)]),
        settings,
        Schedule(params["freeze_every"]),
        None if keep is None else options.integer("keep_snapshots", keep, 1),
    )


class Configurable:
    """`StreamVectorizer`'s methods for its options. Each is kept as the user gave it, in the
    instance's dict, and in its checked form in the learner."""

    _defaults: ClassVar[dict[str, Any]]
    _learner: Learner
    _outdated: list[str]  # options set since, which the counts cannot follow

    def __setattr__(self, name: str, value: object) -> None:
        if name in self._defaults and "_learner" in vars(self):
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def _current(self) -> Learner:
        if self._outdated:
            raise ValueError(
                f"{', '.join(self._outdated)} changed after documents were counted: "
                "call fit to start afresh, or set the old value again"
            )
        return self._learner

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = {name: vars(self)[name] for name in self._defaults}
        if deep and (analyzer := params["analyzer"]) is not None:
            params |= {_NESTED + name: value for name, value in analyzer.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Thresholds and weights apply from the next freeze. Once documents are counted, another
        analyzer, half_life or n_features needs `fit`."""
        return self._change(params, may_wait=True)

    def configure(self, **params: Any) -> Self:
        """Like `set_params`, but refuses at once what the counts cannot follow."""
        return self._change(params, may_wait=False)

    def _change(self, changes: Mapping[str, Any], may_wait: bool) -> Self:
        params, old = self._with(changes), self._learner
        new = new_learner(params)
        warn_if_cramped(new.counter, new.settings)
        with old.counter.lock:
            is_empty = not old.counter.n_docs and not old.snapshot.version
            outdated = [] if is_empty else new.differences(old)
            if outdated and not may_wait:
                raise ValueError(
                    f"`{outdated[0]}` cannot change once documents are counted: start a new state"
                )
            if is_empty:
                self._learner = new
            elif not outdated:
                old.adopt(new, {name: params[name] for name in _FOLLOWED_BY_COUNTER})
            vars(self).update(params, _outdated=outdated)
        return self

    def _with(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter, with these changed. The analyzer's may go by their own names."""
        params, nested = self.get_params(deep=False), {}
        of_analyzer = checked_analyzer(None).get_params()
        for name, value in changes.items():
            if name in params:
                params[name] = rereadable(value)
            elif name.removeprefix(_NESTED) in of_analyzer:
                nested[name.removeprefix(_NESTED)] = value
            else:
                raise ValueError(f"no parameter {name!r}: there are {', '.join(params)}")
        if nested:
            params["analyzer"] = Analyzer(
                **checked_analyzer(params["analyzer"]).get_params() | nested
            )
        return params

    def options(self) -> dict[str, Any]:
        """Every option in force, the analyzer's too, in the form that a file stores."""
        return _in_force(self._learner)

    def differing(self, **params: Any) -> list[str]:
        """The names of those options that mean something else than the ones in force, so that
        "1d" agrees with "24h". The analyzer's options may be given by their own names."""
        with warnings.catch_warnings(action="ignore"):
            learners = self._learner, new_learner(self._with(params))
        ours, theirs = (_in_force(one) | {"analyzer": one.counter.analyzer} for one in learners)
        # A threshold of 1 is one document, and one of 1.0 is all of them.
        return [
            name
            for name in params
            if name in ours and (ours[name], type(ours[name])) != (theirs[name], type(theirs[name]))
        ]


def _in_force(learner: Learner) -> dict[str, Any]:
    return learner.counter.analyzer.get_params() | learner.options()
