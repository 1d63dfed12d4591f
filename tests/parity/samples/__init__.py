"""Samples for the operators that op_db lacks, and for what its samples leave out.

Each module covers one family, and adds to SUBJECTS.
"""

from torch.testing import make_tensor

from tests.parity.call import DTYPES, FLOATS
from tests.parity.subject import Subject

SUBJECTS: list[Subject] = []


def samples_of(operator, dtypes=DTYPES, gradient_dtypes=FLOATS):
    """Registers a function that takes a maker of tensors and their dtype, and yields calls."""

    def register(function):
        def samples(dtype, requires_grad):
            def make(*shape, **options):
                options = {"dtype": dtype, "device": "cpu"} | options
                wanted = requires_grad and options["dtype"].is_floating_point
                return make_tensor(shape, requires_grad=wanted, **options)

            return function(make, dtype)

        SUBJECTS.append(Subject(operator, f"{operator}.own", dtypes, gradient_dtypes, samples))
        return function

    return register
