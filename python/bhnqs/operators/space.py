"""The configurations that bosons on a number of sites can have."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class FockSpace:
    """The occupations n_i from 0 to `max_occupation` with Σ n_i = `particle_count`.

    If `particle_count` is None, the space holds every number of bosons.
    """

    site_count: int
    max_occupation: int
    particle_count: int | None

    @property
    def particle_counts(self) -> range:
        if self.particle_count is None:
            return range(self.site_count * self.max_occupation + 1)
        return range(self.particle_count, self.particle_count + 1)

    @property
    def dimension(self) -> int:
        """The number of configurations."""
        sites, levels, particles = self.site_count, self.max_occupation + 1, self.particle_count
        if particles is None:
            return levels**sites
        if sites == 0:
            return int(particles == 0)
        # Inclusion-exclusion over the k sites that exceed `max_occupation`.
        return sum(
            (-1) ** k
            * math.comb(sites, k)
            * math.comb(particles - k * levels + sites - 1, sites - 1)
            for k in range(min(sites, particles // levels) + 1)
        )

    def select_sector(self, particle_count: int) -> FockSpace:
        return FockSpace(self.site_count, self.max_occupation, particle_count)
