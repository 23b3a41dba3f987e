"""Groups similar candidates of a surface by complete linkage, for the paper's heuristic."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist, pdist

from reco.arrays import Array
from reco.ctcs.library import Library, coordinate_bounds
from reco.errors import RecoError

MAX_CANDIDATES = 20_000  # for each surface: clustering takes memory as their square
_JACOBIAN_SCALE = 0.1  # m


class Grouping:
    """Each surface's candidates are linked once, and the tree is cut for whichever survive a task's screening.

    Linking the survivors anew, as the paper does, would take longer than evaluating them all. A group's
    diameter stays within its bound either way. Distance is the RMS change of the coordinates, each as a share
    of its range, together with the change of the contact Jacobian.
    """

    def __init__(self, library: Library) -> None:
        if library.count > MAX_CANDIDATES:
            raise RecoError(
                f"candidates is {library.count}, but the method ctcs takes at most {MAX_CANDIDATES}."
            )
        poses = library.poses
        widths = np.array([np.ptp(coordinate_bounds(library.scene, at), axis=0) for at in library.surfaces])
        scales = np.where(widths > 0, widths * np.sqrt(np.count_nonzero(widths, axis=1))[:, None], np.inf)
        self.is_free = (widths > 0)[poses["surface"]]
        jacobians = poses["contact_jacobian"].reshape(len(poses), -1) / _JACOBIAN_SCALE
        self._features = np.c_[poses["coordinates"] / scales[poses["surface"]], jacobians]
        surfaces = np.split(self._features, len(library.surfaces))
        self._trees = [linkage(pdist(part), "complete") for part in surfaces if len(part) > 1]
        self._labels: dict[float, Array] = {}

    @classmethod
    def of(cls, library: Library) -> "Grouping":
        if cls not in library.memory:
            library.memory[cls] = cls(library)
        return library.memory[cls]

    def distances(self, a: Array, b: Array) -> Array:
        return cdist(self._features[a], self._features[b])

    def by_centrality(self, members: Array) -> Array:
        """From the member whose farthest fellow is nearest, outwards."""
        centred = (self._features[members] - self._features[members[0]]).astype(np.float32)
        lengths = np.sum(centred**2, axis=1)
        # As a matrix product, since a group can be a whole surface.
        farthest = lengths + np.max(
            np.c_[centred, lengths] @ np.r_[-2 * centred.T, np.ones((1, len(members)), np.float32)], axis=0
        )
        return members[np.argsort(farthest, kind="stable")]

    def split(self, members: Array, diameter: float) -> list[Array]:
        """`members` of one surface, in groups no wider than `diameter`."""
        if len(members) < 2:
            return [members]
        if diameter not in self._labels:
            self._labels[diameter] = np.concatenate(
                [fcluster(tree, diameter, "distance") for tree in self._trees]
            )
        labels = self._labels[diameter][members]
        order = np.argsort(labels, kind="stable")
        return np.split(members[order], np.flatnonzero(np.diff(labels[order])) + 1)
