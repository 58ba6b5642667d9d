from contextlib import ExitStack
from functools import cache

import pytest
import torch


def pytest_collection_modifyitems(items):
    if not torch.cuda.is_available():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="session")
def ranks_of(tmp_path_factory):
    """Groups of processes by size, which the distributed tests share."""
    from ranks import Ranks

    with ExitStack() as stack:
        yield cache(lambda size: stack.enter_context(Ranks(size, tmp_path_factory.mktemp("group"))))
