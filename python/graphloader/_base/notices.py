"""What a user is told once in a process."""

import warnings
from functools import cache


@cache
def say_runs_in_python(part: str) -> None:
    """Warns that `part`, such as "MySampler.sample", is code that we run but cannot speed up."""
    warnings.warn(
        f"{part} runs in Python, so it may be slower than graphloader's native code", stacklevel=2
    )
