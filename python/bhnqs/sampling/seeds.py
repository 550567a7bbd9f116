"""Independent random streams from the seed of a calculation."""

import numpy as np
from numpy.typing import NDArray


def derive_seed(seed: int, purpose: str) -> np.random.SeedSequence:
    """An independent seed for each `purpose`. Changing that string changes the seeded results."""
    return np.random.SeedSequence(seed, spawn_key=tuple(purpose.encode()))


def create_random_streams(seed: np.random.SeedSequence, count: int) -> NDArray[np.uint64]:
    """[stream, word]: states of the core's generator. Stream k does not depend on `count`."""
    return seed.generate_state(4 * count, np.uint64).astype(np.uint64).reshape(count, 4)
