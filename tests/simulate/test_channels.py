import numpy as np
from qiskit.circuit import Parameter
from qiskit.circuit.library import RYGate, UnitaryGate
from qiskit.quantum_info import Kraus, SuperOp

from qksweep.simulate import channels, density
from qksweep.simulate.channels import NoisyGate


def test_pure_decay_has_its_closed_form():
    """Its adjoint keeps the entry |0><0| and yet adds it to another, as no unitary gate does."""
    rate, x, y = 0.3, Parameter("x"), Parameter("y")
    jumps = Kraus([np.diag([1, np.sqrt(1 - rate)]), np.array([[0, np.sqrt(rate)], [0, 0]])])
    decay = channels.constant(SuperOp(jumps.tensor(Kraus(np.eye(2)))).data)
    idle = NoisyGate(UnitaryGate(np.eye(4)), (1, 0), decay)
    states = channels.forward(2, [NoisyGate(RYGate(x), (0,), None)], [x])
    effects = channels.backward(np.array([[1.0, 0.0], [1.0, 1.0]]), [idle], [y])
    angles = np.linspace(0, 3, 11)[:, None]
    zero = density.traces(states, angles, density.real_matrices(effects, angles[:1], 0), 0)
    np.testing.assert_allclose(zero, 1 - (1 - rate) * np.sin(angles / 2) ** 2, atol=1e-14)
