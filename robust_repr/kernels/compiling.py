"""How the CNN's loops are compiled."""

from collections.abc import Callable
from typing import Any

from robust_repr.text.spelling.compiling import jit


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function on its first call. Its sums may be fused and reordered."""
    return jit(function, fastmath={"contract", "reassoc"})
