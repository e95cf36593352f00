import argparse
import random
import sys
from concurrent.futures import ThreadPoolExecutor

from conformance import generators, importers, ports, repair, tflite_models, traces
from conformance.peers import python_for
from conformance.record import VARIANTS, record
from poolviz.frameworks.native import GENERATORS

PARTS = {
    "ports": ports.check,
    "importers": importers.check,
    "tflite": tflite_models.check,
    "repair": repair.check,
    "traces": traces.check,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance")
    parser.add_argument("parts", nargs="*", help=", ".join([*GENERATORS, *VARIANTS, *PARTS]))
    parser.add_argument("--cases", type=int, default=2000, help="for each")
    parser.add_argument("--ports", type=int, default=300, help="layers to port to each target")
    parser.add_argument("--networks", type=int, default=500, help="random networks to trace in each framework")
    parser.add_argument("--to", nargs="+", help="only these targets of ports")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--show", type=int, default=5, help="the smallest faults to print for each")
    parser.add_argument("--caffe-python", help="a Python that imports caffe, which pip cannot install")
    parser.add_argument("--record", action="store_true", help="renew the code and answers of these parts")
    arguments = parser.parse_args()
    pythons = {name: python_for(framework.name) for name, (framework, _) in GENERATORS.items()}
    pythons |= {name: python_for(name.removesuffix("/gradient")) for name in VARIANTS}
    pythons |= {"caffe": arguments.caffe_python, "onnx": pythons["onnxruntime"]}
    names = arguments.parts or [*GENERATORS, *VARIANTS, *PARTS]
    if missing := [name for name in names if name not in PARTS and not pythons.get(name)]:
        print(f"Not installed, and so not run: {', '.join(missing)}")
        names = [name for name in names if name not in missing]
    if arguments.record:
        return record(pythons, names, arguments)
    print(f"Seed {arguments.seed}")

    def faults(name):
        if name in VARIANTS:
            jobs = VARIANTS[name].jobs_for(name, arguments.cases, arguments.seed)
            return generators.report(name, pythons[name], *jobs, arguments.show)
        return PARTS[name](pythons, arguments) if name in PARTS else generators.check(name, pythons[name], arguments)

    with ThreadPoolExecutor(2) as threads:
        return int(sum(threads.map(faults, names)) > 0)


sys.exit(main())
