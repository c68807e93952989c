"""Support vector regression on a quantum kernel."""

from qksweep.backends.base import Backend
from qksweep.models.encoding import Map
from qksweep.models.kernel_svr import EPSILON, KernelSVR
from qksweep.models.penalty import draws_splits
from qksweep.models.quantum_svc import QuantumSVC
from qksweep.simulate.accelerator import Accelerator
from qksweep.spec.declaration import declare
from qksweep.spec.settings import Penalty


@declare(side="quantum", seeded=draws_splits, operational=("accelerator",))
class QuantumSVR(KernelSVR):
    """An SVR on the fidelity kernel K(x, y) = |<φ(scale · x)|φ(scale · y)>|².

    It standardises the target on the training rows. Standardise the inputs first and tune `scale`.
    The other arguments are those of `QuantumSVC`.

    Args:
        C: The penalty, or "auto", "cv" or "train" to choose it by R² on the training rows.
        epsilon: The error that costs nothing, in standard deviations of the target.
    """

    def __init__(
        self,
        map: Map = "zz",
        scale: float = 0.1,
        C: Penalty = 1.0,
        epsilon: float = EPSILON,
        decimals: int | None = None,
        backend: Backend | None = None,
        seed: int = 42,
        accelerator: Accelerator = "auto",
    ) -> None:
        self.map, self.scale, self.C, self.epsilon = map, scale, C, epsilon
        self.decimals, self.backend, self.seed = decimals, backend, seed
        self.accelerator = accelerator

    def _classifier(self) -> QuantumSVC:
        shared = self.get_params(deep=False)
        del shared["epsilon"]
        return QuantumSVC(**shared)
