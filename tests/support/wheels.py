"""Releases of made-up packages, in a folder that stands in for an index."""

import zipfile

from .workloads import library


def publish(repo, name, version, source="", requires=()):
    folder = repo.home / "wheels"
    folder.mkdir(exist_ok=True)
    repo.environment["PIP_FIND_LINKS"] = str(folder)
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        f"{name}/__init__.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{file},,\n" for file in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for file, text in files.items():
            wheel.writestr(file, text)


def publish_kernels(repo, costs):
    """The package `kernels`, with a cost for each version. It needs NumPy, which only the environment has."""
    for version, cost in costs.items():
        publish(repo, "kernels", version, library(cost), ["numpy"])


def install(repo, requirement):
    """Into a new environment, which becomes the active one."""
    site = repo.make_environment(repo.home / "environment")
    repo.environment["VIRTUAL_ENV"] = str(repo.home / "environment")
    wheels = ("--no-index", "--find-links", repo.home / "wheels")
    repo.call("uv", "pip", "install", "--no-deps", *wheels, requirement)
    return site
