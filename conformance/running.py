"""Hands jobs to a framework's own Python, and survives its crashes."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from conformance.peers import ENVIRONMENT


def real_answers(python, jobs):
    """For each job: {"arrays": …}, {"refused": …} or {"crashed": …}."""
    with tempfile.TemporaryDirectory() as folder:
        asked, answered = Path(folder, "jobs"), Path(folder, "answers")
        asked.write_text("".join(json.dumps(job) + "\n" for job in jobs))
        command = [python, Path(__file__).with_name("worker.py"), asked, answered]
        while code := (worker := subprocess.run(command, capture_output=True, env=os.environ | ENVIRONMENT)).returncode:
            if code > 0:
                raise RuntimeError(worker.stderr.decode(errors="replace")[-2000:])
            outcome = "refused" if b"Check failed" in worker.stderr[-3000:] else "crashed"  # Caffe refuses by aborting
            with answered.open("a") as file:
                print(json.dumps({outcome: f"signal {-code}"}), file=file)
        return [json.loads(line) for line in answered.read_text().splitlines()]
