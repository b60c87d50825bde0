"""Nests of tuples, lists, dicts and None, with anything else at their leaves."""

from collections.abc import Callable, Iterable
from typing import Any


def map_leaves(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same nest with `function` of each leaf. Dicts are visited in the order of their keys."""
    if tree is None:
        return None
    if isinstance(tree, dict):
        return {key: map_leaves(function, tree[key]) for key in sorted(tree)}
    if isinstance(tree, tuple | list):
        items = [map_leaves(function, item) for item in tree]
        return getattr(tree, "_make", type(tree))(items)
    return function(tree)


def flatten(tree: Any) -> tuple[list[Any], Any]:
    """The leaves, and the structure: the nest with "*" in their places."""
    leaves: list[Any] = []

    def take(leaf: Any) -> str:
        leaves.append(leaf)
        return "*"

    return leaves, map_leaves(take, tree)


def unflatten(structure: Any, leaves: Iterable[Any]) -> Any:
    """The reverse of `flatten`."""
    rest = iter(leaves)
    return map_leaves(lambda _: next(rest), structure)
