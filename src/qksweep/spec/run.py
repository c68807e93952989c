"""The spec of one run: everything that was asked for, typed and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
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
        search: The values that the run chooses among by itself, for each such setting.
        candidates: One spec for each combination of those. The first lends this one its parts.
    """

    settings: Settings
    parts: Mapping[str, Component]
    overrides: Sequence[str] = ()
    config_dirs: Sequence[str] = ()
    search: Mapping[str, list] = field(default_factory=dict)
    candidates: Sequence["RunSpec"] = ()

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

    @classmethod
    def of_stored(cls, stored: Mapping[str, Any], given: Mapping[str, Given]) -> "RunSpec":
        """The inverse of `config`."""
        config = {"accelerator": "auto", "sealed": False, **stored}  # older records name neither
        if config["accelerator"] == "gpu":
            config["accelerator"] = "auto"  # this machine need not have a card
        search, changes = config.pop("tune", {}), config.pop("candidates", ())
        candidates = [cls.of_stored(config | each, given) for each in changes]
        choices, folders = config.pop("choices"), config.pop("config_dirs")
        spec = cls.read(config, choices | given, config_dirs=folders)
        return replace(spec, search=search, candidates=candidates)

    def on_fold(self, fold: int | None) -> "RunSpec":
        candidates = [each.on_fold(fold) for each in self.candidates]
        return replace(self, settings=replace(self.settings, fold=fold), candidates=candidates)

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
        if s.choose_on:
            params["choose_on"] = s.choose_on
        params = {k: v for k, v in params.items() if k not in self.ignored and k not in self.search}
        return params | {f"tune.{k}": v for k, v in self.search.items()} | self.replicate

    @cached_property
    def ignored(self) -> set[str]:
        rules = ((part.declaration.ignores, part.options) for part in self.parts.values())
        return {key for ignores, options in rules if ignores for key in ignores(options)}

    @cached_property
    def replicate(self) -> dict[str, int]:
        """The seeds that the run draws on, and its outer fold."""
        used = {"split", "bootstrap"}
        if self.settings.inputs == "matched":
            used.add("subsample")
        for spec in self.candidates or [self]:
            for group, part in spec.parts.items():
                if group in _SEED_OF and part.draws_on_seed({"C": spec.settings.C}):
                    used.add(_SEED_OF[group])
        seeds = {f"seeds.{k}": v for k, v in vars(self.settings.seeds).items() if k in used}
        if self.settings.fold is None or "fold" in self.ignored:
            return seeds
        return seeds | {"fold": self.settings.fold}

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
            if group not in ("data", "tune") and key not in operational and key not in tuned:
                fields["protocol" if group == "protocol" else "model"][key] = brief(value)
        if "map" in self.search:
            fields["model"]["map"] = self._name_of("map")
        return fields

    @cached_property
    def name(self) -> str:
        """The model, the map, the scale, and whatever else was typed to tell it from others."""
        known = {"seed", *self.replicate}.union(*self.decisive.values())
        if self.parts["data"].name != "table":  # which says nothing about the rows
            known.add("data")
        keys = dict.fromkeys(["scale", *map(key_of, self.overrides), "fold"])
        words = [self._name_of(group) for group in ("model", "map") if group in self.parts]
        words += [
            override(key, brief(self.params[key]))
            for key in keys
            if key in known and key not in ("model", "map")
        ]
        return " ".join(words)

    def _name_of(self, group: str) -> str:
        return "+".join(self.search.get(group, [self.parts[group].name]))

    @property
    def given(self) -> list[str]:
        """The groups that are objects from a Python session."""
        return [group for group, part in self.parts.items() if isinstance(part.target, Given)]

    @property
    def repeat_command(self) -> str:
        """Every setting is spelled out, so the command outlives a change of defaults."""
        keys = sorted(self.params, key=lambda key: (key.partition(".")[0] not in GROUPS, key))
        sweep = {key: [self.params[key]] for key in keys} | {"rerun": [True]}
        if self.settings.sealed:
            sweep["sealed"] = [True]
        return command_for(sweep, self.config_dirs, self.given)

    @property
    def config(self) -> dict[str, Any]:
        """All that it takes to make this spec again. A given object has no `_target_`."""
        config = asdict(self.settings)
        for group, part in self.parts.items():
            target = {"_target_": part.target} if isinstance(part.target, str) else {}
            config[group] = target | dict(part.options)
        config["choices"] = {group: part.name for group, part in self.parts.items()}
        config["config_dirs"] = list(self.config_dirs)
        if self.search:
            own = config.items()
            changes = [
                {k: v for k, v in c.config.items() if (k, v) not in own} for c in self.candidates
            ]
            config |= {"tune": dict(self.search), "candidates": changes}
        return config
