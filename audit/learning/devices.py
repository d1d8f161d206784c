"""Where networks run, and in which precision."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import torch

Returned = TypeVar("Returned")

_HALVINGS = 8
_gpu_share, _halved = 1.0, 0


def hold_gpu(share: float) -> None:
    """How much of a GPU this process may use."""
    global _gpu_share
    _gpu_share = share


def device() -> torch.device:
    return torch.device("cuda" if _gpu_share and torch.cuda.is_available() else "cpu")


def gpu_trial() -> tuple[bool, str]:
    """Whether torch can use the GPU, and its name or why not.

    A driver that is too old, or a card that the build has no code for, fails only when it is used.
    """
    try:
        torch.ones(2, device="cuda").sum().item()
    except (AssertionError, RuntimeError) as error:
        return False, str(error).strip().partition("\n")[0]
    return True, torch.cuda.get_device_name()


def half_type() -> torch.dtype | None:
    if device().type == "cpu":
        return None
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float16


def fastest_type() -> torch.dtype:
    """For frozen models. Without these instructions a CPU only emulates bfloat16, slowly."""
    native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return half_type() or (torch.bfloat16 if native else torch.float32)


def mixed_precision() -> AbstractContextManager[object]:
    return torch.autocast(device().type, half_type(), enabled=half_type() is not None)


def batch_size(on_a_cpu: int) -> int:
    """For work whose result does not depend on it. Sizes for a CPU suit about 4 GB."""
    factor = 1
    if device().type != "cpu":
        free, total = torch.cuda.mem_get_info()
        factor = min(max(int(min(free, _gpu_share * total)) // 2**32, 1), 16)
    return max(on_a_cpu * factor >> _halved, 1)


def within_memory(work: Callable[[], Returned]) -> Returned:
    """Does the work again with batches of half the size, for as long as the GPU runs out."""
    global _halved
    while True:
        try:
            return work()
        except torch.OutOfMemoryError:
            if _halved == _HALVINGS:
                raise
        _halved += 1
        torch.cuda.empty_cache()
