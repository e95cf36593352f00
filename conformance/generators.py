"""The code that poolviz writes for a layer, run in its real framework."""

import collections
import random

import poolviz
from conformance.cases import draw_case, squared, with_rare_options
from conformance.judging import fault
from conformance.running import real_answers
from poolviz.frameworks import layer_for
from poolviz.frameworks.native import GENERATORS, native_code
from poolviz.plan.options import read_options


def code_for(name, shape, case):
    options = read_options({key: value for key, value in case.items() if key != "return_indices"})
    return native_code(name, shape, options, case.get("return_indices", False))


def jobs_for(name, count, seed):
    """Cases that the framework can say and poolviz claims to know, and how many others were passed over."""
    rng, framework, jobs, unknown = random.Random(f"{seed} {name}"), GENERATORS[name][0], [], 0
    while len(jobs) < count:
        x, case = draw_case(rng)
        x, case = (x, squared(rng, case)) if name == "darknet" else with_rare_options(rng, x, case)
        case["framework"] = framework.name
        try:
            code = code_for(name, x.shape, case)
        except poolviz.PoolingError:
            continue
        try:
            if poolviz.explain(x.shape, **case).evidence.level != framework.evidence.level:
                continue  # a rule that this release of the framework does not have
            expected = poolviz.pool(x, **case)
        except poolviz.NotModelled:
            unknown += 1
            continue
        except poolviz.PoolingError as error:
            options = read_options({key: value for key, value in case.items() if key != "return_indices"})
            if name == "caffe" and (options.is_regions or not layer_for(x.shape, options).ceil_mode):
                continue
            expected = error
        jobs.append((x, case, code, expected))
    return jobs, unknown


def check(name, python, arguments):
    return report(name, python, *jobs_for(name, arguments.cases, arguments.seed), arguments.show)


def report(name, python, jobs, unknown, show):
    """Run jobs of (input, case, code, expected), print how they went, and return the number that are wrong."""
    jobs.sort(key=lambda job: job[0].size)
    answers = real_answers(python, [{"code": code, "x": x.tolist(), "dtype": x.dtype.name} for x, _, code, _ in jobs])
    counts, lines = collections.Counter(), []
    for (x, case, _, expected), real in zip(jobs, answers, strict=True):
        why = fault(x, expected, real)
        counts["wrong" if why else "refusals" if isinstance(expected, Exception) else "answers"] += 1
        if why:
            lines.append(f"  {x.shape} {x.ravel().tolist() if x.size < 10 else ''} {case}: {why}")
    summary = f"{counts['answers']} answers and {counts['refusals']} refusals right, {counts['wrong']} wrong"
    print(f"{name}: {summary}; {unknown} more not modelled", *lines[:show], sep="\n", flush=True)
    return counts["wrong"]
