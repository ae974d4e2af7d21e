"""The one use of llvmlite that its documentation does not promise to keep. It has a test of its own."""

from typing import Any

from llvmlite import ir


def loop_metadata(module: ir.Module, hints: Any) -> Any:
    """LLVM's hints for one loop. Their node must list itself first, which `add_metadata` can't express."""
    nodes = [module.add_metadata(hint) for hint in hints]
    mark = ir.MDValue(module, [], str(len(module.metadata)))
    mark.operands = (mark, *nodes)
    return mark
