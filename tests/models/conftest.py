"""Every test starts from the same seeds."""

import pytest
import tessera
import torch


@pytest.fixture(autouse=True)
def seeded():
    torch.set_num_threads(1)  # two pools of spinning threads would slow each other down
    torch.manual_seed(0)
    tessera.manual_seed(0)
