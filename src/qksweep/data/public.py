"""Public data sets, read from their original files."""

import gzip
import zipfile
from pathlib import Path
from typing import Literal

import numpy as np

from qksweep.data.dataset import Dataset
from qksweep.data.download import SOURCES, fetch
from qksweep.errors import InputError

Files = Literal["all", "test"]

_UNREADABLE = (OSError, EOFError, ValueError, KeyError, IndexError, zipfile.BadZipFile)


def breast_cancer() -> Dataset:
    """Wisconsin diagnostic breast cancer (Wolberg, Street and Mangasarian). Malignant is 1."""
    from sklearn.datasets import load_breast_cancer

    X, benign = load_breast_cancer(return_X_y=True, as_frame=True)
    return Dataset(X, 1 - benign, classes=["benign", "malignant"])


def wine() -> Dataset:
    """Three cultivars of Italian wine, from 13 chemical measurements (Forina et al.)."""
    return _bundled_classes("wine")


def iris() -> Dataset:
    """Three species of iris, from four lengths (Anderson; Fisher 1936)."""
    return _bundled_classes("iris")


def digits() -> Dataset:
    """Handwritten digits on 8 x 8 pixels (Alpaydin and Kaynak)."""
    return _bundled_classes("digits")


def diabetes() -> Dataset:
    """How far diabetes has advanced after a year, from ten measurements (Efron et al. 2004)."""
    from sklearn.datasets import load_diabetes

    X, y = load_diabetes(return_X_y=True, as_frame=True)
    return Dataset(X, y, task="regression")


def _bundled_classes(name: str) -> Dataset:
    from sklearn import datasets

    loaded = getattr(datasets, f"load_{name}")(as_frame=True)
    return Dataset(loaded.data, loaded.target, classes=loaded.target_names.tolist())


def fmnist(path: str | None = None, files: Files = "all") -> Dataset:
    """Fashion-MNIST (Xiao et al. 2017): T-shirts (1) against dresses (0)."""
    return _images("fmnist", path, files, classes=(0, 3))


def kmnist(path: str | None = None, files: Files = "all") -> Dataset:
    """Kuzushiji-MNIST (Clanuwat et al. 2018, CC BY-SA 4.0): class 1 (1) against class 4 (0)."""
    return _images("kmnist", path, files, classes=(1, 4))


def plasticc(path: str | None = None) -> Dataset:
    """PLAsTiCC supernovae, as prepared by Peters et al. (2021): 67 features, then the label."""
    file = Path(path).expanduser() if path else fetch("plasticc", "SN_67floats_preprocessed.npy")
    table = _read(file)
    if table.ndim != 2 or table.shape[1] != 68:
        raise InputError(f"{file} has shape {table.shape}. The PLAsTiCC file has 68 columns.")
    return Dataset(table[:, :-1], table[:, -1])


def _images(name: str, path: str | None, files: Files, classes: tuple[int, int]) -> Dataset:
    splits = ("train", "test") if files == "all" else ("test",)
    pixels, labels = [], []
    for split in splits:
        pair = _image_files(name, path, split)
        images, marks = map(_read, pair)
        if images.shape != (len(marks), 28, 28):
            raise InputError(f"{pair[0]} and {pair[1]} do not match. Get the {name} files again.")
        wanted = np.isin(marks, classes)
        pixels.append(images[wanted].reshape(-1, 28 * 28))
        labels.append(marks[wanted] == classes[0])
    y = np.concatenate(labels)
    held_out = np.arange(len(y)) >= len(labels[0]) if files == "all" else None
    X = np.asfortranarray(np.concatenate(pixels)) / 255
    return Dataset(X, y, held_out=held_out, published_order=True)


def _image_files(name: str, path: str | None, split: str) -> list[Path]:
    """Images and labels, as IDX files or in the NumPy form that Kuzushiji-MNIST also has."""
    prefix = "t10k" if split == "test" else split
    idx = [f"{prefix}-images-idx3-ubyte.gz", f"{prefix}-labels-idx1-ubyte.gz"]
    if path is None:
        return [fetch(name, file) for file in idx]
    for names in (idx, [f"{name}-{split}-imgs.npz", f"{name}-{split}-labels.npz"]):
        pair = [Path(path).expanduser() / file for file in names]
        if all(file.is_file() for file in pair):
            return pair
    raise InputError(
        f"The folder {path} lacks the {split} files of {name} ({' and '.join(idx)}). Get them from "
        f"{SOURCES[name]}, or set data.files=test to use the test files alone."
    )


def _read(file: Path) -> np.ndarray:
    try:
        if file.suffix == ".gz":  # IDX: a dimension count in byte 3, big-endian sizes, then bytes
            raw = gzip.decompress(file.read_bytes())
            shape = np.frombuffer(raw, ">u4", raw[3], offset=4)
            return np.frombuffer(raw, np.uint8, offset=4 + shape.nbytes).reshape(shape)
        loaded: np.ndarray = np.load(file)["arr_0"] if file.suffix == ".npz" else np.load(file)
        return loaded
    except _UNREADABLE as error:
        raise InputError(
            f"Cannot read {file} ({error}). Point data.path at the original."
        ) from None
