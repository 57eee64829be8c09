"""Bag of words from zero: tokenize, count, threshold, vectorize, compare."""

from streambow import Analyzer, OnlineCounter

documents = [
    "The baker is baking bread, and the bread smells good.",
    "Fresh bread is baked every morning.",
    "The train to the coast leaves every morning.",
    "Trains to the coast are late.",
]

# 1. Tokenize: fold case, drop words like "the", and cut the rest to their stems.
analyzer = Analyzer(stop_words="english", stem="english")
print("Terms:", analyzer(documents[0]))

# 2. Count: tf is how often a term occurs, df in how many documents.
counter = OnlineCounter(analyzer)
counter.update_many(documents)
print("Bread:", counter["bread"])

# 3. Threshold: a term that only one document has cannot make two documents alike.
vocabulary = counter.freeze(min_df=2).compact()
print("\nColumns:", *vocabulary.get_feature_names_out())

# 4. Vectorize: a row for each document, a column for each term. Word order is gone.
print(vocabulary.transform(documents).toarray().astype(int))

# 5. Compare: TF-IDF favours rare terms, and between rows of length 1 the product is the cosine.
rows = counter.freeze(min_df=2, weighting="tfidf", norm="l2").compact().transform(documents)
cosines = (rows @ rows.T).toarray()
for number, document in enumerate(documents):
    cosines[number, number] = 0
    nearest = cosines[number].argmax()
    print(f"\n{document}\n  is most like ({cosines[number, nearest]:.2f}): {documents[nearest]}")
