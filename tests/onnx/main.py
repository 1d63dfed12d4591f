"""Runs exported models in ONNX Runtime. Takes pytest's options."""

from tests.parity.launch import run_pytest_beside

if __name__ == "__main__":
    run_pytest_beside(__file__)
