"""Where networks run, and in which precision."""

from contextlib import AbstractContextManager

import torch

_gpu_allowed = True


def allow_gpu(allowed: bool) -> None:
    global _gpu_allowed
    _gpu_allowed = allowed


def device() -> torch.device:
    return torch.device("cuda" if _gpu_allowed and torch.cuda.is_available() else "cpu")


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
    if device().type == "cpu":
        return on_a_cpu
    return on_a_cpu * min(max(torch.cuda.mem_get_info()[0] // 2**32, 1), 16)
