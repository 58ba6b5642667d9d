from contextlib import ExitStack
from functools import cache

import pytest
import torch


def pytest_addoption(parser):
    parser.addoption(
        "--rehearse", action="store_true", help="give the CPU to the tests that ask for a GPU"
    )


def pytest_collection_modifyitems(config, items):
    for item in items:
        if not item.get_closest_marker("gpu"):
            continue
        if config.getoption("rehearse"):
            runs = {"device", "gpu"} & set(item.fixturenames)
        else:
            runs = torch.cuda.is_available()
        if not runs:
            item.add_marker(pytest.mark.skip(reason="needs a GPU"))


@pytest.fixture
def gpu(request):
    """The device of a test that is marked `gpu`."""
    return "cpu" if request.config.getoption("rehearse") else "cuda"


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, gpu):
    return gpu if request.param == "cuda" else request.param


@pytest.fixture(scope="session")
def ranks_of(tmp_path_factory):
    """Groups of processes by size, which the distributed tests share."""
    from ranks import Ranks

    with ExitStack() as stack:
        yield cache(lambda size: stack.enter_context(Ranks(size, tmp_path_factory.mktemp("group"))))
