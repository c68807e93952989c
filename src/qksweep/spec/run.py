"""The spec of one run: everything that was asked for, typed and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from qksweep.spec.component import Component, Given
from qksweep.spec.declaration import Side
from qksweep.spec.meaning import brief
from qksweep.spec.paths import allow_plugins
from qksweep.spec.settings import GROUPS, Settings, refuse_secrets
from qksweep.spec.text import command_for, key_of, override

SIZES = ("features", "train_rows", "test_rows", "val_rows", "balance")

_SEED_OF = {"model": "model", "map": "model", "backend": "shots"}


@dataclass(frozen=True, eq=False)
class RunSpec:
    """
    Attributes:
        parts: The data, the protocol and the model, and the map and backend if it asks for them.
        overrides: As typed for this run. They name it, and change nothing else.
        config_dirs: The user's folders of YAML files and modules.
    """

    settings: Settings
    parts: Mapping[str, Component]
    overrides: Sequence[str] = ()
    config_dirs: Sequence[str] = ()

    @classmethod
    def read(
        cls,
        config: Mapping[str, Any],
        choices: Mapping[str, str | Given],
        overrides: Sequence[str] = (),
        config_dirs: Sequence[str] = (),
    ) -> "RunSpec":
        """From plain values, and the option that was chosen in each group."""
        refuse_secrets(config)
        allow_plugins(config_dirs)
        settings, typed = Settings.read(config), set(map(key_of, overrides))

        def part(group: str) -> Component:
            return Component.read(group, choices[group], config[group], typed)

        parts = {group: part(group) for group in ("data", "protocol", "model")}
        for group in parts["model"].takes({"map": None, "backend": None}):
            parts[group] = part(group)
        return cls(settings, parts, overrides, config_dirs)

    @cached_property
    def params(self) -> dict[str, Any]:
        """Each setting by its name. What the model does not ask for is left out."""
        s = self.settings
        params = {"study": s.study, "seed": s.seed, "inputs": s.inputs, "folds": s.folds}
        params |= self.parts["model"].takes({"scale": s.scale, "C": s.C, "decimals": s.decimals})
        for group, part in self.parts.items():
            params[group] = part.name
            params |= {f"{group}.{key}": value for key, value in part.options.items()}
        if s.inputs == "matched":
            params |= {key: getattr(s, key) for key in SIZES}
        return params | self.replicate

    @cached_property
    def replicate(self) -> dict[str, int]:
        """The seeds that the run draws on."""
        used = {"split", "bootstrap"}
        if self.settings.inputs == "matched":
            used.add("subsample")
        for group, seed in _SEED_OF.items():
            if group in self.parts and self.parts[group].draws_on_seed({"C": self.settings.C}):
                used.add(seed)
        return {f"seeds.{k}": v for k, v in vars(self.settings.seeds).items() if k in used}

    @property
    def side(self) -> Side:
        declared = self.parts["model"].declaration.side
        if "map" not in self.parts:
            return declared or "classical"
        if self.parts["map"].declaration.side == "classical":
            return "classical"
        return declared or "quantum"

    @cached_property
    def decisive(self) -> dict[str, dict[str, Any]]:
        """The settings that decide the results, sorted into three fields of a `Meaning`.

        Those of the data are not among them, as it counts by its content.
        """
        operational, tunable = {"study", "seed", *self.replicate}, ["scale", "C"]
        for group, part in self.parts.items():
            operational |= {f"{group}.{key}" for key in part.declaration.operational}
            tunable += [f"{group}.{key}" for key in part.declaration.tuned]
        tuned = {key: brief(self.params[key]) for key in tunable if key in self.params}
        fields: dict[str, dict[str, Any]] = {"protocol": {}, "model": {}, "tuned": tuned}
        for key, value in self.params.items():
            group = key.partition(".")[0]
            if group != "data" and key not in operational and key not in tuned:
                fields["protocol" if group == "protocol" else "model"][key] = brief(value)
        return fields

    @cached_property
    def name(self) -> str:
        """The model, the map, the scale, and whatever else was typed to tell it from others."""
        known = {"data", "seed", *self.replicate}.union(*self.decisive.values())
        keys = dict.fromkeys(["scale", *map(key_of, self.overrides)])
        words = [self.parts[group].name for group in ("model", "map") if group in self.parts]
        words += [
            override(key, brief(self.params[key]))
            for key in keys
            if key in known and key not in ("model", "map")
        ]
        return " ".join(words)

    @property
    def given(self) -> list[str]:
        """The groups that are objects from a Python session."""
        return [group for group, part in self.parts.items() if isinstance(part.target, Given)]

    @property
    def repeat_command(self) -> str:
        """Every setting is spelled out, so the command outlives a change of defaults."""
        keys = sorted(self.params, key=lambda key: (key.partition(".")[0] not in GROUPS, key))
        sweep = {key: [self.params[key]] for key in keys} | {"rerun": [True]}
        return command_for(sweep, self.config_dirs, self.given)

    @property
    def config(self) -> dict[str, Any]:
        """What `read` needs to make this spec again. A given object has no `_target_`."""
        config = asdict(self.settings)
        for group, part in self.parts.items():
            target = {"_target_": part.target} if isinstance(part.target, str) else {}
            config[group] = target | dict(part.options)
        choices = {group: part.name for group, part in self.parts.items()}
        return config | {"choices": choices, "config_dirs": list(self.config_dirs)}
