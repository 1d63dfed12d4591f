"""A model of over 2 GiB. It needs 5 GiB of memory, and 2.3 GiB in the temporary folder."""

import tempfile
from pathlib import Path

from tests.onnx.cases import export, verify

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        (case,) = export("large", Path(folder))
        assert case.path.stat().st_size < 2**12
        assert case.path.with_suffix(".onnx.data").stat().st_size > 2**31
        verify(case)
