"""What a component says about itself."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

from qksweep.errors import unknown

T = TypeVar("T")
Side = Literal["quantum", "classical"]

_ATTRIBUTE = "__qksweep__"


@dataclass(frozen=True)
class Declaration:
    """The defaults describe a plain function or scikit-learn class.

    Attributes:
        side: By default a model is quantum if it takes a `map`. A map that is declared classical
            puts its models on the classical side.
        nonlinear: Whether a classical model can learn a curved boundary, or a function of its
            options that says so. The verdict `better` needs such a rival.
        trained_kernel: Whether its kernel is fitted to the labels. If a quantum one is, `better`
            needs a rival whose kernel is too.
        tasks: The kinds of target that a model may serve. A classifier never serves a regression,
            nor a regressor classes.
        counterpart: The model that takes its place on the other tasks, if a sweep has both.
        tuned: The options that tables choose on validation rows, besides `scale` and `C`.
        operational: The options that say where or how the work is done, and change no result.
        seeded: Whether it draws on the seed that it takes, or a function of its settings that
            says so.
        ignores: A function of its options that names the settings which they make irrelevant.
        by_content: Whether a map is told from others by its circuit, as a file is.
        revision: Raised whenever the same settings give other results.
    """

    side: Side | None = None
    nonlinear: bool | Callable[[Mapping[str, Any]], bool] = False
    trained_kernel: bool = False
    tasks: Sequence[str] = ("binary", "multiclass", "regression")
    counterpart: str | None = None
    tuned: Sequence[str] = ("learning_rate", "depth", "degree", "epsilon")
    operational: Sequence[str] = ()
    seeded: bool | Callable[[Mapping[str, Any]], bool] = True
    ignores: Callable[[Mapping[str, Any]], Sequence[str]] | None = None
    by_content: bool = False
    revision: int = 1


def declare(**facts: Any) -> Callable[[T], T]:
    """Attach the fields of a `Declaration` to a function, a class or an estimator."""
    for name in facts.keys() - Declaration.__annotations__.keys():
        raise unknown("declaration", name, Declaration.__annotations__)
    if facts.get("side") not in (None, "quantum", "classical"):
        raise unknown("side", facts["side"], ("quantum", "classical"))
    for name in ("tasks", "tuned", "operational"):
        if isinstance(facts.get(name), str):
            facts[name] = (facts[name],)

    def attach(component: T) -> T:
        setattr(component, _ATTRIBUTE, replace(declaration_of(component), **facts))
        return component

    return attach


def declaration_of(component: object) -> Declaration:
    return getattr(component, _ATTRIBUTE, Declaration())
