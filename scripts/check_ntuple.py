"""Checks that a tracking ntuple written by ROOT gives the tracks and the score of its Parquet twin.

    python scripts/check_ntuple.py FERRECO SAMPLES

FERRECO is the command of the Python package, and SAMPLES the folder of reference samples.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq


def main(ferreco: str, samples: Path) -> None:
    def tracks_and_score(events: Path, *options: str) -> tuple[object, bytes]:
        with tempfile.TemporaryDirectory() as folder:
            tracks = Path(folder, "tracks.parquet")
            subprocess.run(
                [ferreco, "tracks", events, "-g", samples / "cms_sensors.parquet", "-o", tracks, *options], check=True
            )
            found = pq.read_table(tracks, columns=["type", "seed", "hits", "pt", "chi2"]).to_pydict()
            return found, subprocess.check_output([ferreco, "score", events, tracks, "--json"])

    from_root = tracks_and_score(samples / "trackingNtuple_ttbar_pu0.root")
    if from_root != tracks_and_score(samples / "ttbar_pu0.parquet", "--events", "..5"):
        sys.exit("the ntuple and its Parquet twin differ")
    print("ok    the ntuple gives the tracks and the score of its Parquet twin")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2], "tracks"))
