"""scikit-learn's text vectorizers, with their output unchanged and the counting on our kernels.

>>> from streambow.sklearn import CountVectorizer
>>> CountVectorizer().fit_transform(["tea tea jam"]).toarray()
array([[1, 2]])
"""

from streambow.extras import require

require("sklearn", "sklearn")

from streambow.sklearn.counting import CountVectorizer, TfidfVectorizer  # noqa: E402
from streambow.sklearn.hashing import HashingVectorizer  # noqa: E402

__all__ = ["CountVectorizer", "HashingVectorizer", "TfidfVectorizer"]
