"""Where a PyTorch tensor keeps its marks of lazy negation and conjugation.

Asking `is_neg()` of three tensors costs a fifth of a launch, as each call lets go of the GIL. So
the extension reads the marks in place, at offsets found here by looking at tensors whose marks are
known. If anything about them is unexpected, it goes on asking.
"""

import ctypes
import sys

_WORD = 8
_OBJECT_WORDS, _IMPLEMENTATION_WORDS = 4, 32


def _offset_of(values: list[tuple[int, int]], words: int) -> int:
    """The first offset at which each address holds its value."""
    return next(
        offset
        for offset in range(0, words * _WORD, _WORD)
        if all(ctypes.c_uint64.from_address(at + offset).value == value for at, value in values)
    )


def find_marks(kind: type) -> tuple[int, int, int]:
    """The offsets of a tensor's implementation and of its dispatch keys there, and their bits."""
    try:
        torch = sys.modules["torch"]
        if kind not in (torch.Tensor, torch.nn.Parameter):
            return 0, 0, 0
        plain = torch.zeros(1, dtype=torch.complex64, device="cpu")
        samples = [plain, plain._neg_view(), plain.conj()]
        marks = [(each.is_neg(), each.is_conj()) for each in samples]
        keys = [torch._C._dispatch_keys(each).raw_repr() for each in samples]
        negated, conjugated = keys[1] ^ keys[0], keys[2] ^ keys[0]
        if (
            any(type(each) is not torch.Tensor for each in samples)
            or marks != [(False, False), (True, False), (False, True)]
            or (negated.bit_count(), conjugated.bit_count(), keys[0] & (negated | conjugated))
            != (1, 1, 0)
        ):
            return 0, 0, 0
        inside = _offset_of([(id(each), each._cdata) for each in samples], _OBJECT_WORDS)
        pairs = [(each._cdata, key) for each, key in zip(samples, keys, strict=True)]
        return inside, _offset_of(pairs, _IMPLEMENTATION_WORDS), negated | conjugated
    except Exception:
        return 0, 0, 0


def hooks() -> tuple[type, dict[str, object], object, object] | None:
    """The tensor's type, torch.cuda's names and autograd's two calls; None during the import."""
    torch = sys.modules["torch"]
    try:
        bump = torch._C._increment_version
        if torch.__version__ < "2.5":
            bump = torch.autograd.graph.increment_version
            return torch.Tensor, vars(torch.cuda), torch.is_grad_enabled, lambda one: bump(*one)
        return torch.Tensor, vars(torch.cuda), torch.is_grad_enabled, bump
    except AttributeError:
        return None


def current_stream(index: int) -> int:
    return int(sys.modules["torch"].cuda.current_stream(index).cuda_stream)
