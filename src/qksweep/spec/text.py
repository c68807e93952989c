"""Settings as text: for MLflow's params, for a shell, and for Python."""

import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from qksweep.spec.paths import shared_options


def param_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def param_value(text: str) -> Any:
    """The inverse of `param_text`. What it would not have written stays text, like 1e3."""
    try:
        value = json.loads(text)
    except ValueError:
        return text
    return value if param_text(value) == text else text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def override(key: str, *values: Any) -> str:
    """`key=value` as Hydra's command line reads it. Several values are a sweep."""
    return f"{key}={','.join(map(_hydra_text, values))}"


def key_of(override: str) -> str:
    """`scale` for `scale=1`, `++scale=1` and `~scale`."""
    return override.lstrip("+~").partition("=")[0]


def command_for(
    sweep: Mapping[str, Sequence[Any]], config_dirs: Sequence[str], given: Collection[str]
) -> str:
    """What to type to run every combination of the values in `sweep`.

    It is a Python call if some groups were `given` as objects, and otherwise a shell command.
    """
    if given:
        return python_call(sweep, config_dirs, given)
    words = ["qksweep", *(f"--config-dir={folder}" for folder in config_dirs)]
    if any(len(values) > 1 for values in sweep.values()):
        words.append("-m")
    for key, values in sweep.items():
        group, _, option = key.partition(".")
        prefix = "++" if option and option not in shared_options(group) else ""
        words.append(prefix + override(key, *values))
    return shlex.join(words)


def python_call(
    sweep: Mapping[str, Sequence[Any]], config_dirs: Sequence[str], given: Collection[str]
) -> str:
    """Objects of the `given` groups appear as bare names, which stand for the user's own."""
    arguments = []
    sweep = dict(sweep)
    names = [name for name in sweep.pop("data.name", ()) if name] if "data" in given else []
    tables = "{" + ", ".join(f"{name!r}: {_variable(name)}" for name in names) + "}"
    for key, values in sweep.items():
        if key == "data" and key in given:
            texts = [tables if names else "data"]
        elif key in given:
            texts = [_variable(name) for name in values]
        else:
            texts = [repr(tuple(v) if isinstance(v, list) else v) for v in values]
        text = texts[0] if len(texts) == 1 else f"[{', '.join(texts)}]"
        arguments.append(f"{key.replace('.', '__')}={text}")
    arguments += [f"config_dir={folder!r}" for folder in config_dirs]
    return f"qksweep.sweep({', '.join(arguments)})"


def query_words(filters: Sequence[str] | None = None, **options: Any) -> list[str]:
    """A query's filters and options as they are typed. Empty ones are left out."""
    words = list(filters or ())
    for key, value in options.items():
        if not value:
            continue
        if key == "pair":
            words += ["--pair", *value]
            continue
        repeated = value if key == "family" and not isinstance(value, str) else [value]
        for each in repeated:
            words.append(f"--{key}={','.join(each) if isinstance(each, list | tuple) else each}")
    return words


def unseal_command(study: str, given: Collection[str] = (), **question: Any) -> str:
    """What to type to open a study. It is a Python call if some groups were `given` as objects."""
    if not given:
        return shlex.join(["qksweep", "unseal", f"--study={study}", *query_words(**question)])
    objects = ", ".join(f"{group!r}: {group}" for group in given)
    arguments = [repr(study), f"given={{{objects}}}"]
    for key, _, value in (each.partition("=") for each in question.pop("filters", None) or ()):
        arguments.append(f"{key.replace('.', '__')}={value!r}")
    arguments += [f"{key}={value!r}" for key, value in question.items() if value]
    return f"qksweep.unseal({', '.join(arguments)})"


def _variable(name: str) -> str:
    """An estimator is named after its class, which must not be taken for the estimator."""
    return re.sub(r"\W", "_", f"my_{name}" if not name[:1].islower() else name)


def _hydra_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_hydra_text, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{k}:{_hydra_text(v)}" for k, v in value.items()) + "}"
    if not isinstance(value, str):
        return param_text(value)
    if re.fullmatch(r"(?!(true|false|null|nan|inf)$)[a-z_/][\w./-]*", value, re.I | re.A):
        return value
    return "'" + re.sub(r"(\\*)('|\$\{|$)", _escaped, value) + "'"


def _escaped(match: re.Match[str]) -> str:
    """Backslashes count double before a quote, an interpolation or the end."""
    backslashes, special = match.groups()
    return backslashes + backslashes + (f"\\{special}" if special else "")
