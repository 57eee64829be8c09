"""What scikit-learn asks of a step in a pipeline, without importing it before it asks."""

from typing import Any, Self


class TextTransformer:
    def __sklearn_is_fitted__(self) -> bool:
        return True  # even the empty vocabulary gives rows

    def set_output(self, *, transform: str | None = None) -> Self:
        if transform not in (None, "default"):
            raise ValueError(f"rows are sparse, so they cannot be given as {transform!r}")
        return self

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        return Tags(
            estimator_type=None,
            target_tags=TargetTags(required=False),
            transformer_tags=TransformerTags(preserves_dtype=[]),
            input_tags=InputTags(two_d_array=False, string=True, allow_nan=True),
        )
