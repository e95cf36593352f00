"""The former name of `limits.check_limits`."""

from poolviz.analysis.compare.limits import check_limits

refuse_unwieldy = check_limits
