import argparse
import collections
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import poolviz
from conformance import importers, ports
from conformance.cases import draw_case
from conformance.judging import fault
from conformance.running import real_answers
from poolviz.frameworks import FRAMEWORKS, layer_for
from poolviz.frameworks.native import SPELLINGS, native_code
from poolviz.plan.options import read_options

PEERS = Path(__file__).parents[1] / ".venv-peers"
OWN_ENVIRONMENTS = ("tensorflow", "opencv5")
PARTS = {"ports": ports.check, "importers": importers.check}


def jobs_for(spelling, count, seed):
    """Cases that the framework can say and poolviz claims to know, and how many others were passed over."""
    rng, framework, jobs, unknown = random.Random(f"{seed} {spelling}"), SPELLINGS[spelling].framework, [], 0
    while len(jobs) < count:
        x, case = draw_case(rng)
        case["framework"] = framework
        options = read_options({name: value for name, value in case.items() if name != "return_indices"})
        try:
            code = native_code(spelling, x.shape, options, case.get("return_indices", False))
        except poolviz.PoolingError:
            continue
        try:
            if poolviz.explain(x.shape, **case).evidence.level != FRAMEWORKS[framework].evidence.level:
                continue  # a rule that this release of the framework does not have
            expected = poolviz.pool(x, **case)
        except poolviz.NotModelled:
            unknown += 1
            continue
        except poolviz.PoolingError as error:
            if framework == "caffe" and (options.is_regions or not layer_for(x.shape, options).ceil_mode):
                continue
            expected = error
        jobs.append((x, case, code, expected))
    return jobs, unknown


def check(spelling, python, arguments):
    jobs, unknown = jobs_for(spelling, arguments.cases, arguments.seed)
    jobs.sort(key=lambda job: job[0].size)
    answers = real_answers(python, [{"code": code, "x": x.tolist()} for x, _, code, _ in jobs])
    counts, lines = collections.Counter(), []
    for (x, case, _, expected), real in zip(jobs, answers, strict=True):
        why = fault(x, expected, real)
        counts["wrong" if why else "refusals" if isinstance(expected, Exception) else "answers"] += 1
        if why:
            lines.append(f"  {x.shape} {x.ravel().tolist() if x.size < 10 else ''} {case}: {why}")
    summary = f"{counts['answers']} answers and {counts['refusals']} refusals right, {counts['wrong']} wrong"
    print(f"{spelling}: {summary}; {unknown} more not modelled", *lines[: arguments.show], sep="\n", flush=True)
    return counts["wrong"]


def main():
    parser = argparse.ArgumentParser(prog="python -m conformance")
    parser.add_argument("spellings", nargs="*", help=", ".join([*SPELLINGS, *PARTS]))
    parser.add_argument("--cases", type=int, default=2000, help="for each")
    parser.add_argument("--ports", type=int, default=300, help="layers to port to each target")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    parser.add_argument("--show", type=int, default=5, help="the smallest faults to print for each")
    parser.add_argument("--caffe-python", help="a Python that imports caffe, which pip cannot install")
    arguments = parser.parse_args()
    pythons = {
        name: PEERS / (spelling.framework if spelling.framework in OWN_ENVIRONMENTS else "main") / "bin" / "python"
        for name, spelling in SPELLINGS.items()
    } | {"caffe": arguments.caffe_python}
    names = arguments.spellings or [name for name in SPELLINGS if pythons[name]] + list(PARTS)
    print(f"Seed {arguments.seed}")

    def faults(name):
        return PARTS[name](pythons, arguments) if name in PARTS else check(name, pythons[name], arguments)

    with ThreadPoolExecutor(2) as threads:
        return int(sum(threads.map(faults, names)) > 0)


sys.exit(main())
