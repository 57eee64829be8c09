"""A pytest plugin that makes scikit-learn's own tests import our classes."""

from sklearn.feature_extraction import text

from streambow import sklearn as ours


def pytest_collection_modifyitems(items):
    assert items[0].module.CountVectorizer is ours.CountVectorizer
    print("streambow's classes swapped in")


for name in ours.__all__:
    setattr(text, name, getattr(ours, name))
