"""Fetch a public file once, check it, and keep it."""

from pathlib import Path

from qksweep.errors import InputError

SOURCES = {
    "fmnist": "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
    "kmnist": "https://codh.rois.ac.jp/kmnist/dataset/kmnist/",
    "plasticc": "https://raw.githubusercontent.com/rsln-s/"
    "Importance-of-Kernel-Bandwidth-in-Quantum-Machine-Learning/main/data/plasticc_data/",
}
CHECKSUMS = {
    "fmnist": {
        "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
        "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
        "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
        "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
    },
    "kmnist": {
        "train-images-idx3-ubyte.gz": "md5:bdb82020997e1d708af4cf47b453dcf7",
        "train-labels-idx1-ubyte.gz": "md5:e144d726b3acfaa3e44228e80efcd344",
        "t10k-images-idx3-ubyte.gz": "md5:5c965bf0a639b31b8f53240b1b52f4d7",
        "t10k-labels-idx1-ubyte.gz": "md5:7320c461ea6c1c855c0b718fb2a4b134",
    },
    "plasticc": {
        "SN_67floats_preprocessed.npy": "sha256:"
        "5035275a4d0ea4389e840b76e0bfc1fe6e42b85510d5f2d0b12785a5ba430ac1"
    },
}


def fetch(data: str, file: str) -> Path:
    """The cache is the user's cache folder, or QKSWEEP_DATA if that is set."""
    import pooch

    cache = pooch.create(
        pooch.os_cache("qksweep"), SOURCES[data], registry=CHECKSUMS[data], env="QKSWEEP_DATA"
    )
    cache.path = Path(cache.path) / data
    try:
        return Path(cache.fetch(file))
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise InputError(
            f"Could not download {cache.get_url(file)} ({cause}). Get that file and put it in "
            f"{cache.abspath}, or set data.path."
        ) from None
