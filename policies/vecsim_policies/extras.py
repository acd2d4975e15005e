"""Optional dependencies."""

from importlib.util import find_spec

from vecsim import InputError


def require_torch() -> None:
    if find_spec("torch") is None:
        raise InputError('it needs PyTorch. In vecsim\'s folder and environment, run: pip install ".[dqn]"')
