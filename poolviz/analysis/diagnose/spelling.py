"""Former names of two functions in `analysis.explain.words`."""

from poolviz.analysis.explain import words

in_words, in_short = words.options_in_words, words.sizes_in_words
