"""The costs that the multiplicative driver can lower, and how each one sees a magnitude."""

from typing import NamedTuple

import numpy as np

from bsscli.base.arrays import Floats
from bsscli.kernels import factorisation as kernels


class Law(NamedTuple):
    cost: int
    step: int
    data_power: float = 1  # the data is the magnitude to this power
    model_power: float = 1  # and the model stands for the magnitude to this one
    gain: float = 1  # of the magnitude that the model stands for
    floor: float = 1e-12  # of the data, against its mean
    remedy: str = ""  # for a step that can diverge

    def safe(self) -> Law:
        return self._replace(step=kernels.ROOT) if self.remedy else self

    def data(self, magnitudes: Floats) -> Floats:
        values: Floats = np.ascontiguousarray(magnitudes**self.data_power)
        return np.maximum(values, np.float32(max(self.floor * float(values.mean()), 1e-20)))

    def level(self, magnitudes: Floats) -> float:
        """Of a model that starts at random. Heavy tails have no useful mean."""
        robust = self.cost in (kernels.CAUCHY, kernels.LEVY)
        data = self.data(magnitudes)
        typical = float(np.median(data) if robust else data.mean())
        return float(typical ** (self.model_power / self.data_power))

    def magnitudes(self, model: Floats) -> Floats:
        values: Floats = np.float32(self.gain) * model ** (1 / self.model_power)
        return values

    def source_magnitudes(self, parts: Floats, mixture: Floats) -> Floats:
        """From each source's part of the model. Lévy's is the generalised Wiener filter."""
        if self.cost != kernels.LEVY:
            return self.magnitudes(parts)
        posterior: Floats = parts / parts.sum(axis=0) * mixture
        return posterior

    def wiener_scales(self, parts: Floats) -> Floats:
        """Magnitudes whose Wiener masks are this law's own. Lévy's are the parts, not squared."""
        return np.sqrt(parts) if self.cost == kernels.LEVY else self.magnitudes(parts)


KL = Law(kernels.KULLBACK_LEIBLER, kernels.RATIO)
IS = Law(kernels.ITAKURA_SAITO, kernels.RATIO, data_power=2, model_power=2, floor=1e-9)
DIVERGENCES = {"is": IS, "kl": KL, "euclidean": Law(kernels.EUCLIDEAN, kernels.RATIO)}
CAUCHY = Law(kernels.CAUCHY, kernels.CAUCHY_ROOT, gain=2**0.5, floor=1e-6)
_LEVY = Law(kernels.LEVY, kernels.ROOT, model_power=0.5, floor=1e-4)
LEVY = {
    "mm": _LEVY,
    "me": _LEVY._replace(step=kernels.EQUALISING),
    "naive": _LEVY._replace(
        step=kernels.RATIO, remedy="The naive rule can; use --update mm or me."
    ),
}
ANISOTROPIC = Law(kernels.ANISOTROPIC, kernels.ROOT)
