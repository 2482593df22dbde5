"""Sending an eval's plans and scorers to a worker, with the user's own code and without keys."""

import hashlib
import importlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import spec_from_file_location
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from redraft.core.errors import RedraftError
from redraft.core.settings import Settings, load_settings, secret_forms
from redraft.evals.unit import ToMake, Unit
from redraft.models import ModelChoice
from redraft.scorers.scoring import Scorer
from redraft.strategies.plan import Plan

_PACKAGE = Path(__file__).parents[2]


@cache
def release() -> str:
    """The code itself counts, as two checkouts can have one version number."""
    digest = hashlib.sha256()
    for file in sorted(_PACKAGE.glob("*/**/*.py"), key=Path.as_posix):
        if file.relative_to(_PACKAGE).parts[0] not in ("pages", "docs", "data"):
            digest.update(file.read_text(encoding="utf-8").encode())
    python = "{}.{}".format(*sys.version_info)
    return f"Redraft {metadata.version('redraft')} ({digest.hexdigest()[:8]}) on Python {python}"


@dataclass(frozen=True)
class Shipment:
    plans: Mapping[str, Plan]
    scorers: Sequence[Scorer]
    settings: Settings

    def whole(self, unit: Unit) -> Unit:
        """The reverse of `slimmed`."""
        return replace(_with_plans(unit, self.plans.__getitem__), scorers=self.scorers)


def slimmed(unit: Unit) -> Unit:
    """With names in place of its plans, and no scorers: a worker is sent those only once."""
    return replace(_with_plans(unit, lambda plan: plan.variant.name), scorers=())


def _with_plans(unit: Unit, swap: Callable[[Any], Any]) -> Unit:
    tasks = [replace(t, plan=swap(t.plan)) if isinstance(t, ToMake) else t for t in unit.tasks]
    return replace(unit, tasks=tasks)


class Source(NamedTuple):
    path: str
    text: bytes


class Packed(NamedTuple):
    """A worker outlives an edit, so it is sent the user's modules as they now are."""

    modules: dict[str, Source]
    pickled: bytes


def pack(
    plans: Mapping[str, Plan], scorers: Sequence[Scorer], models: Iterable[ModelChoice]
) -> Packed:
    for each in (each for each in models if each.endpoint and each.endpoint.api == "python"):
        raise RedraftError(
            f"The chat model {each.name} was given from Python, and holds this machine's key. On a "
            "cluster, name a model, or build it inside your own agent."
        )
    bare = {name: replace(plan, shelf=None) for name, plan in plans.items()}
    code = [each for plan in plans.values() for each in (plan.function, *plan.extra_tools) if each]
    pickler = _Pickler(file := io.BytesIO(), code)
    try:
        pickler.dump(Shipment(bare, scorers, load_settings()))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise RedraftError(
            f"Your code can't be sent to the workers ({error}). Put it in a module."
        ) from None
    own = _own_modules()
    roots = {_root(name, own[name]) for name in pickler.used & own.keys()}
    modules = {
        name: Source(str(path), path.read_bytes())
        for name, path in own.items()
        if _root(name, path) in roots
    }
    sent = b"".join([file.getvalue(), *(each.text for each in modules.values())])
    if any(form.encode(errors="replace") in sent for form in secret_forms()):
        raise RedraftError(
            "Your code holds a key, which is never sent to workers. Have it read the key from the "
            "environment, inside a function or in a module of its own."
        )
    return Packed(modules, file.getvalue())


def unpack(packed: Packed) -> Shipment:
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)
    if any(_FINDER.modules.get(name) != source for name, source in packed.modules.items()):
        for name in packed.modules:
            sys.modules.pop(name, None)
    _FINDER.modules |= packed.modules
    return _Unpickler(io.BytesIO(packed.pickled)).load()


class _Pickler(cloudpickle.Pickler):
    """An agent that a module holds goes by name, so the worker builds it with its own keys."""

    def __init__(self, file: io.BytesIO, code: Iterable[object]) -> None:
        super().__init__(file)
        wanted = set(map(id, code))
        self.used: set[str] = set()
        self._names = {
            id(value): (module, name)
            for module in _own_modules()
            for name, value in vars(sys.modules[module]).items()
            if id(value) in wanted and not isinstance(value, FunctionType)
        }

    def persistent_id(self, obj: object) -> tuple[str, str] | None:
        if isinstance(obj, FunctionType | type | ModuleType):
            self.used.add(obj.__name__ if isinstance(obj, ModuleType) else obj.__module__)
        if named := self._names.get(id(obj)):
            self.used.add(named[0])
        return named


class _Unpickler(pickle.Unpickler):
    def persistent_load(self, pid: tuple[str, str]) -> Any:
        return getattr(importlib.import_module(pid[0]), pid[1])


def _own_modules() -> dict[str, Path]:
    """Those that are loaded from a source file, and were not installed."""
    installed = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), str(_PACKAGE))
    files = {
        name: str(vars(module).get("__file__"))
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and not name.startswith("__")
    }
    return {
        name: Path(file)
        for name, file in files.items()
        if file.endswith(".py") and not file.startswith(installed) and "-packages" not in file
        if Path(file).is_file()
    }


def _root(name: str, path: Path) -> Path:
    depth = name.count(".") + (path.name == "__init__.py")
    return path.absolute().parents[min(depth, len(path.absolute().parents) - 1)]


class _Finder(MetaPathFinder):
    def __init__(self) -> None:
        self.modules: dict[str, Source] = {}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        source = self.modules.get(name)
        if source is None and not any(each.startswith(f"{name}.") for each in self.modules):
            return None
        # Where the worker has a copy, files beside it are found.
        here = PathFinder.find_spec(name, path)
        if source is None:
            return here or ModuleSpec(name, None, is_package=True)
        source = source._replace(path=here.origin if here and here.origin else source.path)
        return spec_from_file_location(name, source.path, loader=_Loader(source))


class _Loader(SourceLoader):
    def __init__(self, source: Source) -> None:
        self._source = source

    def get_filename(self, fullname: str) -> str:
        return self._source.path

    def get_data(self, path: str) -> bytes:
        return self._source.text


_FINDER = _Finder()
