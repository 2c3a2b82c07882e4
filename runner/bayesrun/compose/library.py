"""Finds and reads experiment files and named options: the user's ./conf, then the shipped one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bayesrun import limits, yaml_text
from bayesrun.compose import editing
from bayesrun.compose.safety import refuse_unsafe
from bayesrun.errors import BayesrunError, suggest
from bayesrun.text import at_home, readable

SECTIONS = ("space", "prior", "likelihood", "observations")
GROUPS = ("experiment", *SECTIONS)
SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def is_yaml(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _in_hydras_order(defaults: Any) -> list[Any]:
    """Later entries win. An `override` beats every inherited file. `_self_` is last if unlisted."""
    entries = list(defaults) if isinstance(defaults, list) else [defaults]
    entries += [] if "_self_" in entries else ["_self_"]
    files = [i for i, entry in enumerate(entries) if isinstance(entry, str) and entry != "_self_"]
    end = max(files, default=0) + 1

    def is_override(entry: Any) -> bool:
        return isinstance(entry, dict) and any(key.startswith("override") for key in entry)

    return sorted(entries[:end], key=is_override) + entries[end:]


class Library:
    def __init__(self, folders: Sequence[Path] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise BayesrunError(f"--config-dir: there is no folder {folder}.")
        self.folders = [*folders, Path("conf"), SHIPPED]
        self._read: dict[Path, Any] = {}
        self._options: dict[str, dict[str, Path]] = {}

    def options(self, group: str) -> dict[str, Path]:
        if group not in self._options:
            self._options[group] = {
                path.relative_to(folder / group).with_suffix("").as_posix(): path
                for folder in reversed(self.folders)
                for path in sorted((folder / group).rglob("*"))
                if is_yaml(path.name)
            }
        return self._options[group]

    def find(self, group: str, name: str) -> Path | None:
        if is_yaml(name):
            return (
                self.options(group).get(name.rpartition(".")[0])
                if not Path(name).exists()
                else Path(name)
            )
        return self.options(group).get(name)

    def experiment_path(self, name: str) -> Path:
        if path := self.find("experiment", name):
            return path
        if is_yaml(name) or Path(name).is_file():
            return Path(name)
        if beside := [path for suffix in SUFFIXES if (path := Path(name + suffix)).is_file()]:
            return beside[0]
        raise BayesrunError(
            f"There is no experiment {name!r}. {suggest(name, self.options('experiment'))}"
        )

    def experiment(self, path: Path, heirs: tuple[Path, ...] = ()) -> dict[str, Any]:
        """The file's mapping, on top of those that it inherits."""
        if path.resolve() in heirs or len(heirs) > limits.YAML_DEPTH:
            raise BayesrunError(f"{path}: defaults lead back to this file. Remove one of them.")
        written = self._load(path, "")
        if not isinstance(written, dict):
            raise BayesrunError(
                f"{path} is not an experiment, which is a mapping with space, likelihood and "
                "observations. `bayesrun init NAME` writes one. For data, use observations=FILE."
            )
        if path not in self._read:
            own = dict(written)
            merged: dict[str, Any] = {}
            for entry in _in_hydras_order(own.pop("defaults", None) or []):
                layer = own if entry == "_self_" else self._parent(entry, path, heirs)
                merged = editing.inherit(merged, layer, self.expand)
            self._read[path] = {"name": readable(path.stem)} | merged
        return dict(self._read[path])

    def _parent(self, entry: Any, child: Path, heirs: tuple[Path, ...]) -> dict[str, Any]:
        if isinstance(entry, dict):
            chosen = {key.removeprefix("override").strip(" /"): name for key, name in entry.items()}
            if chosen.keys() <= set(SECTIONS):
                return chosen
        if not isinstance(entry, str):
            raise BayesrunError(
                f"{child}: defaults lists the experiments to inherit, as in "
                f"defaults: [locomotive], not {entry}."
            )
        # A file may inherit the shipped experiment of its own name.
        folders = [child.parent, *(folder / "experiment" for folder in self.folders)]
        names = [entry] if is_yaml(entry) else [entry + suffix for suffix in SUFFIXES]
        paths = (folder / name for folder in folders for name in names)
        path = next((p for p in paths if p.is_file() and not p.samefile(child)), None)
        if path is None:
            hint = suggest(entry, self.options("experiment"))
            raise BayesrunError(f"{child}: defaults: there is no experiment {entry!r}. {hint}")
        inherited = self.experiment(path, (*heirs, child.resolve()))
        return {key: value for key, value in inherited.items() if key not in ("name", "sweep")}

    def expand(self, group: str, value: Any) -> Any:
        """A section given by name, as its contents."""
        if not isinstance(value, str) or "${" in value:
            return value
        if path := self.find(group, value):
            contents = self._load(path, group)
            return {"kind": contents} if isinstance(contents, str) else contents
        if group in ("prior", "likelihood"):
            return {"kind": value}
        if group == "observations" and (Path(value).suffix or Path(value).exists()):
            return {"file": value}
        raise BayesrunError(
            f"{group}: there is no option {value!r}. {suggest(value, self.options(group))}"
        )

    def _load(self, path: Path, key: str) -> Any:
        if (cached := path / f"\0{key}") not in self._read:
            try:
                with path.open("rb") as file:
                    content = file.read(limits.EXPERIMENT_BYTES + 1)
            except ValueError:
                raise BayesrunError(f"{str(path)!r} is not a file's name.") from None
            except OSError as error:
                raise BayesrunError(f"Cannot read {path}: {error.strerror}.") from None
            if len(content) > limits.EXPERIMENT_BYTES:
                raise BayesrunError(
                    f"{path} is over the limit of {limits.EXPERIMENT_BYTES:,} bytes for an "
                    "experiment file. Put its data in a file: observations: {file: data.csv}."
                )
            written = yaml_text.loads(content, str(path))
            refuse_unsafe(written, key, str(path))
            self._read[cached] = self._anchored(written, key, path.parent)
        return self._read[cached]

    def _anchored(self, value: Any, key: str, folder: Path) -> Any:
        """Paths of data files made relative to the file that names them."""
        if key == "observations" and isinstance(value, str) and "${" not in value:
            is_file = Path(value).suffix and value not in self.options(key)
            return str(folder / at_home(value)) if is_file else value
        if key == "observations.file" and isinstance(value, str):
            return str(folder / at_home(value))
        if key == "observations.file" and isinstance(value, list):
            return [self._anchored(item, key, folder) for item in value]
        if key == "sweep" and isinstance(value, list):
            return [self._anchored(grid, key, folder) for grid in value]
        if key == "sweep" and isinstance(value, Mapping):
            return {
                name: [self._anchored(v, name, folder) for v in values]
                if isinstance(values, list)
                else self._anchored(values, name, folder)
                for name, values in value.items()
            }
        if key in ("", "observations") and isinstance(value, Mapping):
            return {
                n: self._anchored(v, f"{key}.{n}".lstrip("."), folder) for n, v in value.items()
            }
        return value
