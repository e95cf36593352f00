"""The one table of mistakes. Diagnoses, test vectors and Learn's replies all read it.

A row makes its mistake in an attempt, in each of the forms that it takes, and says so in a sentence. The usual
form comes first. A row that cannot matter to a layer yields nothing.
"""

from poolviz.analysis.diagnose.mistakes import addresses, arithmetic, backward, integers, windows
from poolviz.analysis.diagnose.mistakes.rows import Mistake

# Where several mistakes fit, they are reported in this order.
MISTAKES = {
    each.name: each
    for module in (arithmetic, windows, addresses, integers, backward)
    for each in vars(module).values()
    if isinstance(each, Mistake)
}
