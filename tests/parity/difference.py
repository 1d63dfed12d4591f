"""A kind of call for which Tessera differs from PyTorch on purpose."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.parity.call import Call, Form


@dataclass(frozen=True)
class Difference:
    operator: str
    # Words from the rule, the first column, of its row in docs/pytorch-differences.md.
    rule: str
    applies: Callable[[Call], bool]
    # A call to which this applies. A test fails once the two libraries agree on it.
    example: Call
    # The right behaviour in PyTorch's operators, which such calls are held to. Without it they are
    # left to the operator's own tests.
    instead: Callable | None = None
    # If set, this holds for that form of every operator, and `operator` only serves the example.
    form: Form | None = None
    # How many levels an integer result may be from that of `instead`.
    levels: int = 0
    # The two agree on the derivatives below this order.
    from_order: int = 0

    def covers(self, operator, form, call):
        return (form == self.form if self.form else operator == self.operator) and self.applies(
            call
        )


def refuse(*args, **kwargs):
    """The `instead` of calls that only PyTorch accepts."""
    raise RuntimeError("Tessera refuses this on purpose")
