import re

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import OmegaConf
from support import ROOT, SMALL, ask, fashion_mnist, refusal, rows, run
from tqdm import tqdm

from qksweep.config.compose import Composer, register_resolvers
from qksweep.spec.paths import CONF
from qksweep.spec.settings import GROUPS
from qksweep.spec.text import override


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("map=zzz", "Unknown map 'zzz'. Choose from: covariant, custom"),
        ("-m map=zz,nope", "Unknown map 'nope'"),
        ("+experiment=nope", "Unknown experiment 'nope'"),
        ("scale=0", "scale=0 is not valid. It should be greater than 0"),
        ("-m scale=0.1,-1", "scale=-1 is not valid"),
        ("scale=nan", "scale=NaN is not valid"),
        ("scale=true", "scale=true is not valid"),
        ("scale=0.1,1", "Add -m"),
        ("scael=1", "Did you mean scale?"),
        ("-m scael=1,2", "Did you mean scale?"),
        ("+scael=1", "Did you mean scale?"),
        ("model.C=2", "Did you mean C?"),
        ("C=big", "'cv', 'cv_auc' or 'train'"),
        ("seed=-1", "seed=-1 is not valid"),
        ("map.reps=0", "map.reps=0 is not valid"),
        ("features=29 memory=2", "29 qubits needs 128"),
        ("train_rows=2000", "train_rows=1556 or less"),
        ("data.path=mine.csv", "data.path has no effect with data=icu"),
        ("backend.shots=100", "backend.shots has no effect with backend=exact"),
        ("backend=shots backend.shots=null", "backend.shots=null is not valid"),
        ("seeds=3", "Use seed=1"),
        ("~scale", "scale cannot be removed"),
        ("map=1", "each take a name"),
        ("data=table", "needs data.path"),
        ("model=column model.column=agee", "Choose from: age"),
        ("study=a(b", "Cannot read the setting 'study'"),
        ("-m seed=range(1000) scale=range(1,1000)", "999,000 combinations"),
        ("-m seed=range(1000000)", "1,000,000 combinations"),
        ("model=vqc model.layers=100000", "less than or equal to 100"),
        ("C=1e12", "less than or equal to 1000000000"),
        ("+scale=1", "scale"),
        ("-m +scale=1,2", "exists already"),
        ("map=heisenberg model.map_reps=1", "model.map_reps has no effect"),
        ("data=table data.path=Größe.csv", "non-ASCII letters"),
        ("-m +hydra.job.env_set.QISKIT_IBM_TOKEN=hunter2", "looks like a credential"),
        ("+backend.token=hunter2", "backend.token looks like a credential"),
    ],
)
def test_bad_settings_get_one_line_before_any_work(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    assert message in refusal(run, *arguments.split())
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("name", [path.stem for path in sorted(CONF.glob("experiment/*.yaml"))])
@pytest.mark.slow
def test_every_ready_sweep_plans(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    paper = "fmnist" in (CONF / "experiment" / f"{name}.yaml").read_text()
    smaller = [f"data.path={fashion_mnist()}", "features=4"] if paper else []
    assert re.search(
        r"Dry run: [1-9]", run(f"+experiment={name}", "dry_run=true", "seed=1", *smaller).out
    )
    assert f"`{name}`" in (ROOT / "docs" / "settings.md").read_text()


def test_naming_a_model_picks_its_grid(folder):
    printed = run("+experiment=icu_benchmark", "model=logreg,boosting", "dry_run=true").out
    assert printed.count("\n  logreg") == 1 and "logreg inputs=full" in printed
    assert printed.count("\n  boosting") == 2


def test_every_setting_is_documented():
    defaults, docs = (
        OmegaConf.load(CONF / "config.yaml"),
        (ROOT / "docs" / "settings.md").read_text(),
    )
    names = [key for key in defaults if key not in ("defaults", "hydra", "seeds")]
    names += [f"{group}.{key}" for group in GROUPS for key in defaults.get(group, ())]
    docs += (ROOT / "docs" / "ibm.md").read_text() + (ROOT / "docs" / "data.md").read_text()
    assert [name for name in names if f"`{name}`" not in docs] == []


def test_quick_composition_equals_hydras():
    register_resolvers()
    points = [
        ["scale=1", "map=pauli", "seed=3", "seeds.model=4"],
        ["scale=2", "map=pauli", "data.keep=[a,'b c']", "study='${map.reps}'"],
        ["model=qnn", "data=fmnist", "C=2", "+map.extra=1", "map.extra=2"],
    ]
    with initialize_config_dir(str(CONF), version_base="1.3"):
        master, loader = (
            compose("config", return_hydra_config=True),
            GlobalHydra.instance().config_loader(),
        )
        for point in points:
            ours, hydras = (x.load_sweep_config(master, point) for x in (Composer(loader), loader))
            hydras.hydra.help.template = ""
            assert OmegaConf.to_container(ours) == OmegaConf.to_container(hydras)


@pytest.mark.parametrize(
    "value", ["a b", "it's", 'a"b', "1", "true", "a\\", "é,=", ["x", "y z"], 1e-7, None]
)
def test_overrides_survive_hydras_grammar(value):
    assert OverridesParser.create().parse_override(override("key", value)).value() == value


def test_a_forced_override_replaces_a_grids_values(folder):
    printed = run("+experiment=icu_ablation", "++scale=0.5", "model=qsvm", "dry_run=true").out
    assert set(re.findall(r"scale=(\S+)", printed)) == {"0.5"}


@pytest.mark.parametrize("mode", [(), ("-m",)])
@pytest.mark.parametrize(
    ("typed", "study"),
    [
        ("${hydra:runtime.choices.map}", "zz"),
        ("r${map.reps}", "r2"),
        (r"\${x}", "${x}"),
        ("Default", "Default"),
    ],
)
def test_interpolations_work_as_in_plain_hydra(folder, mode, typed, study):
    run(*mode, *SMALL, f"study='{typed}'")
    assert [row["study"] for row in rows("runs")] == [study]
    assert "1 of 1" in ask("verify").out


def test_the_planned_run_is_the_one_that_runs(folder):
    arguments = ("-m", *SMALL, "map=zz,pauli", "scale=0.1,1", "seed='${hydra:job.num}'")
    run(*arguments)
    found = {(row["map"], row["scale"]): row["seed"] for row in rows("runs")}
    assert found == {("zz", 0.1): 0, ("zz", 1): 1, ("pauli", 0.1): 2, ("pauli", 1): 3}
    assert "4 skipped" in run(*arguments).out


def test_map_reps_sets_the_repetitions_of_the_map(folder):
    run("-m", *SMALL, "model=qnn", "model.iterations=12", "model.map_reps=1,2")
    assert [row["map.reps"] for row in rows("runs")] == [1, 2]


def test_the_printed_config_shows_each_functions_own_default(folder):
    printed = run("model=boosting", "backend=shots", "--cfg", "job", "--resolve").out
    config = OmegaConf.create(printed)
    assert (config.model.depth, config.map.reps, config.backend.shots) == (3, 2, 1024)


def test_long_planning_and_long_runs_show_progress(folder, monkeypatch):
    monkeypatch.setattr("qksweep.progress.progress_bar", lambda n, what: tqdm(desc=what))
    monkeypatch.setattr("qksweep.progress.HEARTBEAT", 0.001)
    printed = run("-m", "model=random_forest", "seed=1").err
    assert all(word in printed for word in ("Reading", "Checking", "seed=1: still running"))


def test_a_grid_can_derive_a_setting_from_a_swept_one(folder):
    """The evolution time d/3 must follow each run's features, and not the default of 6."""
    words = ("+experiment=paper_evolution_time", "data=icu", "protocol=standard", "seeds.model=0")
    listed = run(*words, "features=3,9", "dry_run=true").out
    assert re.findall(r"scale=(\S+) .*features=(\d)", listed) == [
        ("1.0", "3"), ("0.05", "3"), ("3.0", "9"), ("0.05", "9")
    ]  # fmt: skip
