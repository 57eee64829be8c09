import errno
import os
import random
import subprocess
import sys
import threading
import tracemalloc
import zipfile

import numpy as np
import pytest
import scipy.sparse

from streambow.records.columns import Places, TextColumn
from streambow.writers import npz, parts
from streambow.writers.labelled import Rows
from streambow.writers.parts import Parts


def matrix_of(count, seed=0):
    dense = np.random.default_rng(seed).integers(0, 3, (count, 6))
    return scipy.sparse.csr_matrix(dense, dtype=np.float32)


def names(folder):
    return sorted(set(os.listdir(folder)) - {".lock"})


def random_strings(rng, count):
    kind = rng.randrange(5)
    if kind == 0:
        return None
    if kind == 1:
        numbers = [rng.choice([0, 9, 10, 99, 100, 10**12]) for _ in range(count)]
        return Places(rng.choice(["", "茶.csv:"]), np.array(numbers, np.int64))
    lengths = [rng.choice([0, 1, 5, 5, 5, 5, 40, 900]) for _ in range(count)]
    strings = ["".join(rng.choices("ab é茶👍\ud800\x7f\U0010ffff", k=n)) for n in lengths]
    return strings if kind == 2 else TextColumn.of(strings)[:: 1 if kind == 3 else -1]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("seed", range(4))
def test_parts_hold_what_was_added(tmp_path, monkeypatch, seed, threads):
    monkeypatch.setattr(parts, "_PART_ROWS", 150)
    rng, added, start = random.Random(seed), [], 0
    out = Parts(tmp_path, 0, False, threads=threads)
    for turn in range(25):
        count = rng.choice([0, 1, 7, 100])
        times = rng.choice([None, np.arange(count) + 1e9])
        tags = random_strings(rng, count), random_strings(rng, count)
        added.append(Rows(matrix_of(count, turn), turn // 10, *tags, times))
        rows = added[-1]
        out.add(rng.choice([rows, rows._replace(matrix=rows.matrix.copy)]), start)  # or deferred
        start += count
        if rng.random() < 0.2 or turn == 24:
            out.prepare()
            out.publish()
    out.close()
    assert names(tmp_path) == [f"part-{number:08d}.npz" for number in range(out.count)]
    paths = sorted(tmp_path.glob("part-*"))
    assert all(zipfile.ZipFile(path).testzip() is None for path in paths)
    read = scipy.sparse.vstack([scipy.sparse.load_npz(path) for path in paths])
    assert (read != scipy.sparse.vstack([rows.matrix for rows in added])).nnz == 0
    files = [dict(np.load(path)) for path in paths]
    for name, blank in (("ids", ""), ("labels", ""), ("times", np.nan)):
        columns = [(getattr(rows, name), rows.matrix.shape[0]) for rows in added]
        expected = [x for column, n in columns for x in ([blank] * n if column is None else column)]
        np.testing.assert_array_equal(np.concatenate([file[name] for file in files]), expected)
    versions = [int(file["version"]) for file in files for _ in file["ids"]]
    assert versions == [rows.version for rows in added for _ in range(rows.matrix.shape[0])]
    assert [file["start"] for file in files[1:]] == [
        file["start"] + len(file["ids"]) for file in files[:-1]
    ]


def test_one_long_id_neither_swells_a_part_nor_takes_memory(tmp_path):
    ids = [f"id{number}" for number in range(100_000)]
    ids[5] = "x" * 1000
    rows, out = Rows(matrix_of(len(ids)), 1, TextColumn.of(ids)), Parts(tmp_path, 0, False)
    out.add(Rows(matrix_of(1), 0, TextColumn.of(["loads the kernels"])), 0)
    out.prepare()
    tracemalloc.start()
    out.add(rows, 1)
    out.prepare()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    out.publish()
    out.close()
    path = tmp_path / "part-00000001.npz"
    assert peak < 10e6 and path.stat().st_size < 6.5e6
    assert np.load(path)["ids"].tolist() == ids


@pytest.mark.parametrize("committed", [False, True])
def test_a_crash_before_publishing_follows_the_commit(tmp_path, committed):
    out = Parts(tmp_path, 0, False)
    out.add(Rows(matrix_of(2), 0, ["a", "b"], ["ham", "ham"]), 0)
    out.add_corrections(Rows(matrix_of(1), 0, ["a"], ["spam"], None, ["ham"]))
    out.prepare()
    out.close()
    assert (out.count, out.corrections) == (1, 1) and not list(tmp_path.glob("*.npz"))
    Parts(tmp_path, int(committed), committed, corrections=int(committed)).close()
    assert names(tmp_path) == ["corrections-00000000.npz", "part-00000000.npz"] * committed
    if committed:
        file = np.load(tmp_path / "corrections-00000000.npz")
        assert [file[name][0] for name in ("ids", "labels", "previous_labels")] == [
            "a",
            "spam",
            "ham",
        ]
        assert "previous_labels" not in np.load(tmp_path / "part-00000000.npz")
        with pytest.raises(ValueError, match="did not write"):
            Parts(tmp_path, 1, True, corrections=0)


@pytest.mark.parametrize("threads", [1, 2])
def test_after_a_failed_write_nothing_can_be_prepared(tmp_path, monkeypatch, threads):
    writers, begun = [], threading.Event()

    def full(*arguments, **scalars):
        writers.append(threading.current_thread())
        begun.set()
        raise OSError(errno.ENOSPC, "No space left on device")

    out = Parts(tmp_path, 0, False, threads=threads)
    out.add(Rows(matrix_of(1), 0), 0)
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space") as failure:
        patch.setattr(npz, "write", full)
        out.add(Rows(matrix_of(1), 1), 1)
        begun.wait(30)  # or `prepare` might do the helper's task itself
        out.prepare()
    assert failure.value.filename == str(tmp_path)
    assert (writers == [threading.current_thread()]) == (threads == 1)
    with pytest.raises(OSError, match="No space"):
        out.prepare()
    out.close()


def test_writing_parts_does_without_scipys_matrices(tmp_path):
    (tmp_path / "chat.txt").write_text("tea at noon\n")
    code = (
        "import sys, streambow\n"
        "with streambow.open(sys.argv[1] + '/s.bow') as state:\n"
        "    state.learn(sys.argv[1] + '/chat.txt', out=sys.argv[1] + '/rows')\n"
        "assert 'scipy.sparse' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
    assert scipy.sparse.load_npz(tmp_path / "rows" / "part-00000000.npz").sum() == 3
