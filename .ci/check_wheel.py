"""Run the main job where only the wheel is installed, in a folder that holds `mail/`."""

import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import scipy.sparse

import streambow

command = Path(sys.executable).with_name("streambow")
subprocess.run([command, "ingest", "mail", "--state", "s.bow", "--out", "rows"], check=True)
rows = sum(scipy.sparse.load_npz(part).shape[0] for part in Path("rows").glob("part-*.npz"))
vec = streambow.StreamVectorizer.load("s.bow")
assert rows == vec.counter.n_docs == len(list(streambow.read("mail"))) > 0
assert vec.snapshot.column("the") in vec.transform_one("the")
assert all((files(streambow) / name).is_file() for name in ("py.typed", "report/page.html"))

report = [command, "report", "--state", "s.bow", "--out", "r.html"]
assert '".[report]"' in subprocess.run(report, capture_output=True, text=True).stderr
print(f"The wheel works on Python {sys.version.split()[0]}: {rows} rows.")
