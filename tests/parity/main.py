"""Runs the parity suite under pytest, whose options it takes, besides --family and --operator."""

from tests.parity.launch import run_pytest_beside

if __name__ == "__main__":
    run_pytest_beside(__file__)
