"""Runs generated code in a framework's own environment. Caffe's is Python 3.6, so this stays that old.

python worker.py JOBS ANSWERS   appends one answer a job, from where ANSWERS ends
"""

import json
import os
import signal
import sys

import numpy as np

# Both send usage reports unless told otherwise.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None


def answer(job):
    scope = {"__name__": "generated"}
    exec(job["code"], scope)  # a failed import is no refusal
    if __name__ == "__main__":
        signal.setitimer(signal.ITIMER_PROF, 5)  # OpenCV 5 hangs on a negative output size
    try:
        result = scope["pool"](np.array(job["x"], job.get("dtype", "float32")))
    except (NameError, SyntaxError, AttributeError):
        raise
    except Exception as error:
        return {"refused": str(error)[-300:]}
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return {"arrays": [np.asarray(a).tolist() for a in (result if isinstance(result, tuple) else [result])]}


if __name__ == "__main__":
    with open(sys.argv[1]) as jobs, open(sys.argv[2], "a+") as answers:
        answers.seek(0)
        for line in list(jobs)[len(answers.readlines()) :]:
            print(json.dumps(answer(json.loads(line))), file=answers, flush=True)
