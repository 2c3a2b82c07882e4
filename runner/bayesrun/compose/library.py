"""Finds and reads experiment files and named options: the user's ./conf, then the shipped one."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bayesrun import limits, yaml_text
from bayesrun.compose.safety import refuse_unsafe
from bayesrun.errors import BayesrunError, suggest
from bayesrun.text import expand_home

SECTIONS = ("space", "prior", "likelihood", "observations")
GROUPS = ("experiment", *SECTIONS)
SUFFIXES = (".yaml", ".yml")
_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1] / "conf"


def is_yaml(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def _as_section(written: Any, group: str, content: bytes, path: Path) -> Any:
    """A group's file is its section, and Hydra's ways of making it more are refused."""
    header = re.search(rb"^#\s*@package\s+(\S+)", content, re.MULTILINE)
    package = header[1].decode(errors="replace") if header else group
    if package == "_global_" and isinstance(written, dict) and list(written) == [group]:
        written = written[group]
    elif package not in (group, "_group_", "_global_"):
        raise BayesrunError(
            f"{path}: remove its @package line, and name it where it belongs, as in "
            f"{package}={path.stem}."
        )
    if isinstance(written, dict) and "defaults" in written:
        raise BayesrunError(
            f"{path}: only experiments have defaults. Write the section out, or tune another "
            f"where it is used, as in {group}=NAME {group}.KEY=VALUE."
        )
    return written


class Library:
    def __init__(self, folders: Sequence[Path] = ()) -> None:
        for folder in folders:
            if not folder.is_dir():
                raise BayesrunError(f"--config-dir: there is no folder {folder}.")
        self.folders = [*folders, Path("conf"), SHIPPED]
        self._read: dict[tuple[Path, str], Any] = {}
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
        if is_yaml(name) and Path(name).exists():
            return Path(name)
        return self.options(group).get(name.rpartition(".")[0] if is_yaml(name) else name)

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

    def experiment(self, path: Path) -> dict[str, Any]:
        """As written, without what it inherits."""
        if not isinstance(written := self._load(path, ""), dict):
            raise BayesrunError(
                f"{path} is not an experiment, which is a mapping with space, likelihood and "
                "observations. `bayesrun init NAME` writes one. For data, use observations=FILE."
            )
        if dotted := [key for key in written if "." in key]:
            raise BayesrunError(f"{path}: {dotted[0]}: in a file, nest keys in place of the dots.")
        return written

    def parent_path(self, name: str, child: Path) -> Path:
        """Beside the child first. A file may inherit the shipped experiment of its own name."""
        folders = [child.parent, *(folder / "experiment" for folder in self.folders)]
        names = [name] if is_yaml(name) else [name + suffix for suffix in SUFFIXES]
        for path in (folder / name for folder in folders for name in names):
            if path.is_file() and not path.samefile(child):
                return path
        hint = suggest(name, self.options("experiment"))
        raise BayesrunError(f"{child}: defaults: there is no experiment {name!r}. {hint}")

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
        if (path, key) not in self._read:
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
            written = _as_section(written, key, content, path) if key else written
            self._read[path, key] = self._anchored(written, key, path.parent)
        return self._read[path, key]

    def _anchored(self, value: Any, key: str, folder: Path) -> Any:
        """Paths of data files made relative to the file that names them."""
        if key == "observations" and isinstance(value, str) and "${" not in value:
            is_file = Path(value).suffix and value not in self.options(key)
            return str(folder / expand_home(value)) if is_file else value
        if key == "observations.file" and isinstance(value, str):
            return str(folder / expand_home(value))
        if key in ("observations.file", "sweep") and isinstance(value, list):
            return [self._anchored(item, key, folder) for item in value]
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
