import argparse
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conformance import generators, importers, ports, traces
from conformance.record import record
from poolviz.frameworks.native import GENERATORS

PEERS = Path(__file__).parents[1] / ".venv-peers"
OWN_ENVIRONMENTS = ("tensorflow", "opencv5")
PARTS = {"ports": ports.check, "importers": importers.check, "traces": traces.check}


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance")
    parser.add_argument("parts", nargs="*", help=", ".join([*GENERATORS, *PARTS]))
    parser.add_argument("--cases", type=int, default=2000, help="for each")
    parser.add_argument("--ports", type=int, default=300, help="layers to port to each target")
    parser.add_argument("--networks", type=int, default=500, help="random networks to trace in each framework")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--show", type=int, default=5, help="the smallest faults to print for each")
    parser.add_argument("--caffe-python", help="a Python that imports caffe, which pip cannot install")
    parser.add_argument("--record", action="store_true", help="renew the code and answers in tests/recorded")
    arguments = parser.parse_args()
    pythons = {
        name: PEERS / (framework.name if framework.name in OWN_ENVIRONMENTS else "main") / "bin" / "python"
        for name, (framework, _) in GENERATORS.items()
    }
    pythons |= {"caffe": arguments.caffe_python, "onnx": pythons["onnxruntime"]}
    if arguments.record:
        return record(pythons, arguments)
    names = arguments.parts or [name for name in GENERATORS if pythons[name]] + list(PARTS)
    print(f"Seed {arguments.seed}")

    def faults(name):
        return PARTS[name](pythons, arguments) if name in PARTS else generators.check(name, pythons[name], arguments)

    with ThreadPoolExecutor(2) as threads:
        return int(sum(threads.map(faults, names)) > 0)


sys.exit(main())
