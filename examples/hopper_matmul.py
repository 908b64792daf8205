"""Tunes and checks a matrix multiply for Hopper, on a GPU or on the CPU device."""

from pathlib import Path

import torch

import headrace as hr

BOX = 64 * 64 * 2  # bytes


def shape(config: dict[str, int], *_: object) -> dict[str, int]:
    boxes = config["STAGES"] * (2 + config["COLUMNS"] // 64) + 4
    blocks = hr.Device().properties.multiprocessor_count
    return {"grid": blocks, "block": 384, "shmem_size": boxes * BOX + 2048}


def tuned(groups: list[int]) -> hr.TunedKernel:
    space = {"COLUMNS": [128, 256], "STAGES": [4], "GROUP": groups}
    return hr.autotune(
        Path(__file__).with_name("hopper_matmul.cu"), "matmul", space=space, launch=shape
    )


def arguments(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> list[object]:
    """For c = a @ b.T."""
    maps = [hr.view(each).as_tensor_map((64, 64), swizzle=128) for each in (a, b, c)]
    return [*maps, *c.shape, a.shape[1]]


if __name__ == "__main__":
    place = "cpu" if hr.Device().is_cpu else "cuda"
    if place == "cpu":
        hr.Device("cpu:sm_90a")
    a, b = (torch.randn(rows, 328, device=place).bfloat16() for rows in (200, 392))
    c = torch.empty(200, 392, device=place, dtype=torch.bfloat16)
    matmul = tuned([8])
    matmul(*arguments(a, b, c))
    torch.testing.assert_close(c, (a.double() @ b.double().T).bfloat16())
    print(f"right, with {matmul.best}")
