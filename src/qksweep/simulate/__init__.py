"""Circuit + rows -> states -> overlaps."""

from qksweep.simulate.compiled import CompiledCircuit
from qksweep.simulate.statevector import Statevectors, fidelity_kernel

__all__ = ["CompiledCircuit", "Statevectors", "fidelity_kernel"]
