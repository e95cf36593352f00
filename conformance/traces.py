"""Live tracing, and pasted traces against it. The work is in `traces_worker`, in each framework's own environment."""

import os
import subprocess
import sysconfig
from pathlib import Path

from conformance.peers import ENVIRONMENT

ROOT = Path(__file__).parents[1]


def check(pythons, arguments):
    faults = 0
    for framework in ("pytorch", "tensorflow"):
        settings = map(str, (arguments.networks, arguments.seed, arguments.show, sysconfig.get_path("purelib")))
        command = [pythons[framework], "-m", "conformance.traces_worker", framework, *settings]
        faults += subprocess.run(command, cwd=ROOT, env=os.environ | ENVIRONMENT).returncode != 0
    return faults
