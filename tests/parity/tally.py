"""Counts the samples that ran, and those that did not, by cause."""

from collections import Counter

# Why PyTorch cannot judge a call, where no entry of differences/ says so. Words from a rule of
# docs/pytorch-differences.md, like those entries'.
UNIMPLEMENTED = "what PyTorch has not implemented"
LEFT_OUT = "no complex, sparse or quantized tensors"

ran = Counter()  # by test
skipped = Counter()  # by rule


def summary():
    lines = [f"{ran.total()} samples ran, and {skipped.total()} were skipped."]
    lines += [f"{count:8} ran in {test}" for test, count in sorted(ran.items())]
    return lines + [f"{count:8} skipped: {rule}" for rule, count in skipped.most_common()]
