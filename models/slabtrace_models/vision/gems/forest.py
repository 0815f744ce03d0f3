"""Fitted decision trees as plain arrays.

scikit-learn's trees follow their stored indices unchecked, so a damaged model file could crash a
server. These cannot, they read the same after a library upgrade, and they answer for one frame
without a call for each tree.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack


class FlatForest:
    """All trees' nodes in one numbering. Both children of a leaf are the leaf itself."""

    def __init__(self, trees: Sequence[Any]) -> None:
        nodes = [tree.tree_ for tree in trees]
        self.roots = np.cumsum([0, *(tree.node_count for tree in nodes[:-1])])
        self.depth = max(int(tree.max_depth) for tree in nodes)
        self.feature = np.concatenate([tree.feature for tree in nodes]).clip(0).astype(np.int32)
        self.threshold = np.concatenate([tree.threshold for tree in nodes])
        self.children = np.concatenate(
            [_children(tree) + root for tree, root in zip(nodes, self.roots, strict=True)],
            dtype=np.int32,
        )
        # A leaf holds few of the classes, so only those are kept.
        votes = vstack([csr_array(t.value[:, 0] * (t.children_left < 0)[:, None]) for t in nodes])
        self.class_count = int(votes.shape[1])
        self.first_vote, self.vote_class, self.vote_share = votes.indptr, votes.indices, votes.data

    def predict_proba(self, features: NDArray[Any]) -> NDArray[np.float64]:
        features = np.asarray(features, np.float32)
        rows = np.arange(len(features))[:, None]
        at = np.tile(self.roots, (len(features), 1))
        for _ in range(min(self.depth, len(self.feature))):
            right = features[rows, self.feature[at]] > self.threshold[at]
            at = self.children[at, right.view(np.uint8)]
        first = self.first_vote[at].ravel()
        counts = self.first_vote[at + 1].ravel() - first
        votes = np.repeat(first - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        voter = np.repeat(np.arange(at.size) // len(self.roots), counts)
        shares = np.zeros((len(features), self.class_count))
        np.add.at(shares, (voter, self.vote_class[votes]), self.vote_share[votes])
        return shares / len(self.roots)


def _children(tree: Any) -> NDArray[np.intp]:
    children = np.column_stack([tree.children_left, tree.children_right])
    return np.where(children < 0, np.arange(tree.node_count)[:, None], children)
