"""A class on one server, on loopback. Run with `make bench-class`."""

import argparse
import random
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from tests.ui.browser.driving import serving
from tests.visitor import Visitor

PAGES = ["", "", "", "learn", "learn", "regions", "gradients", "compare", "check", "model"]
PAUSE = 5


def mark(student):
    """A number in that student's data, which no other's arithmetic comes near."""
    return str(7_000_003 + 1009 * student)


def student(address, number, count, deadline):
    rng, seconds, errors = random.Random(number), [], 0
    others = {mark(other) for other in range(count) if other != number}
    own = [f"{mark(number)} 2 3 4\n5 6 7 8\n9 8 7 6\n5 4 3 2"]
    time.sleep(rng.uniform(0, PAUSE))
    with Visitor(address) as visitor:
        visitor.open("check", "tab=output&kernel=2")
        visitor.set("Paste the input", own[0])
        visitor.open(rng.choice(PAGES))
        while (start := time.perf_counter()) < deadline:
            if rng.random() < 0.1:
                visitor.open(rng.choice(PAGES))
            else:
                visitor.change(visitor.choose_at_random(rng, own))
            seconds.append(time.perf_counter() - start)
            if found := visitor.faults or others & set(re.findall(r"[\d.]+", visitor.text)):
                print(f"/{visitor.page}?{visitor.query}: {found}")
                errors += 1
            time.sleep(max(PAUSE - seconds[-1], 0))
    return seconds, errors


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.classroom")
    parser.add_argument("--users", type=int, default=50)
    parser.add_argument("--minutes", type=int, default=5)
    arguments = parser.parse_args()
    with serving() as address, ThreadPoolExecutor(arguments.users) as threads:
        (server,), megabytes = psutil.Process().children(), []
        deadline = time.perf_counter() + 60 * arguments.minutes
        runs = [threads.submit(student, address, n, arguments.users, deadline) for n in range(arguments.users)]
        for _ in range(arguments.minutes):
            time.sleep(60)
            megabytes.append(round(server.memory_info().rss / 1e6))
        seconds, errors = zip(*(run.result() for run in runs), strict=True)
    every = [1000 * each for own in seconds for each in own]
    median, slow = statistics.median(every), statistics.quantiles(every, n=20)[-1]
    print(f"{len(every)} changes, {sum(errors)} errors or leaks.")
    print(f"Median {median:.0f} ms, 95th percentile {slow:.0f} ms, slowest {max(every):.0f} ms.")
    print(f"Memory after each minute: {megabytes} MB.")


if __name__ == "__main__":
    main()
