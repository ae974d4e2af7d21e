"""Which variables are worked out from which."""

from collections import defaultdict
from collections.abc import Hashable, Iterable


class Flow[Node: Hashable]:
    """Arrows from what is read to what is written."""

    def __init__(self, arrows: Iterable[tuple[Node, Node]]) -> None:
        self._readers: dict[Node, set[Node]] = defaultdict(set)
        self._inputs: dict[Node, set[Node]] = defaultdict(set)
        for read, written in arrows:
            self._readers[read].add(written)
            self._inputs[written].add(read)

    def is_written(self, node: Node) -> bool:
        return bool(self._inputs.get(node))

    def inputs(self, node: Node) -> set[Node]:
        return self._inputs.get(node, set())

    def upstream(self, nodes: Iterable[Node]) -> set[Node]:
        """These, and all that they depend on."""
        return _closure(nodes, self._inputs)

    def downstream(self, nodes: Iterable[Node]) -> set[Node]:
        """These, and all that depends on them."""
        return _closure(nodes, self._readers)


def _closure[Node: Hashable](nodes: Iterable[Node], arrows: dict[Node, set[Node]]) -> set[Node]:
    found = set(nodes)
    pending = list(found)
    while pending:
        new = arrows.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
