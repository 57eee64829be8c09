import random

import numpy as np
import pytest

from streambow.sources.formats import layouts


@pytest.mark.parametrize("few_bytes", [0, 10**6], ids=["kernel", "numpy"])
@pytest.mark.parametrize("room", [0, 5, 1000])
def test_offsets_outside_quotes(monkeypatch, few_bytes, room):
    monkeypatch.setattr(layouts, "_FEW_BYTES", few_bytes)
    monkeypatch.setattr(layouts, "_USUAL_HITS", room)
    rng = random.Random(room)
    for size in range(400):
        weights = [rng.random() ** 4 for _ in range(4)]
        data = bytes(rng.choices(b'\n"x\xff', weights, k=size))
        quotes = layouts.offsets_of(b'"', data)
        assert quotes.tolist() == [at for at in range(size) if data[at] == ord('"')]
        expected = [at for at in range(size) if data[at] == 10 and data.count(b'"', 0, at) % 2 == 0]
        assert layouts.offsets_of(b"\n", data, quotes.astype(np.int64)).tolist() == expected
