from concurrent.futures import ThreadPoolExecutor

import pytest

from streambow.text.alphabet import Alphabet


@pytest.mark.parametrize("threads", range(2, 12))
def test_threads_meet_new_characters_together(threads):
    texts = [chr(code) for code in range(0x4E00, 0x9000, 32)]
    alphabet = Alphabet()
    with ThreadPoolExecutor(threads) as pool:
        assert list(pool.map(lambda text: alphabet.fold_all([text]).decode()[0], texts)) == texts
