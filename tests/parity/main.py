"""Runs the parity suite under pytest, whose options it takes, besides --family and --operator."""

import os

from tests.parity.launch import run_pytest_beside

if __name__ == "__main__":
    # MKL rounds by the maker of the processor, and a few samples magnify one rounding beyond the
    # tolerance. This mode gives the same expected results everywhere.
    os.environ["MKL_CBWR"] = "COMPATIBLE"
    run_pytest_beside(__file__)
