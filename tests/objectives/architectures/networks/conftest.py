import pytest
import torch

from surrobench.nas_spaces.space import Grammar


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def written():
    return lambda text: Grammar("mine", text)
