"""Fail if modules of one crate import each other in a circle.

Cargo keeps the crates apart. This does the same inside each, for every set of sibling modules: an
import counts as one between the two siblings that hold its ends. Imports of a parent's own items, and
those of tests, are left out.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
Module = tuple[str, ...]


def code_of(file: Path) -> str:
    text = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
    return re.sub(r"//.*", "", text)


def expand(tree: str) -> Iterator[Module]:
    """Give each path of a `use` tree, as `a::b` and `a::c` of `a::{b, c}`."""
    prefixes: list[list[str]] = [[]]
    path: list[str] = []
    for token in re.findall(r"\w+|[{},]", re.sub(r"\bas \w+", "", tree) + ","):
        if token == "{":
            prefixes.append(prefixes[-1] + path)
        elif token not in ",}":
            path.append(token)
            continue
        elif path:
            yield (*prefixes[-1], *path)
        if token == "}":
            prefixes.pop()
        path = []


class Crate:
    def __init__(self, source: Path) -> None:
        self.code: dict[Module, str] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            if not {"tests", "testing"} & set(parts):
                self.code[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = code_of(file)
        # An item is imported from where it is defined, whichever module passes it on.
        self.origins = {
            (*module, path[-1]): self.absolute(module, path)
            for module, code in self.code.items()
            for tree in re.findall(r"^(?:pub\S* )?use ([^;]+);", code, re.MULTILINE)
            for path in expand(tree)
        }

    def absolute(self, module: Module, path: Module) -> Module:
        if path[0] == "crate":
            return path[1:]
        while path and path[0] in ("self", "super"):
            module, path = module[:-1] if path[0] == "super" else module, path[1:]
        return module + path

    def home(self, path: Module) -> Module:
        """Give the module that defines `path`."""
        length = max(n for n in range(len(path) + 1) if path[:n] in self.code)
        item = path[: length + 1]
        origin = self.origins.get(item, item)
        return path[:length] if origin == item else self.home(origin)

    def cycles(self) -> Iterator[list[Module]]:
        imports: dict[Module, set[Module]] = defaultdict(set)
        for module, code in self.code.items():
            for tree in re.findall(r"\b(?:crate|super)::(?:\w+::)*(?:\{[^;]*|\w+)", code):
                for path in expand(tree):
                    other = self.home(self.absolute(module, path))
                    steps = enumerate(zip(module, other, strict=False))
                    fork = next((i for i, (a, b) in steps if a != b), None)
                    if fork is not None:
                        imports[module[: fork + 1]].add(other[: fork + 1])
        while True:
            try:
                TopologicalSorter(imports).prepare()
                return
            except CycleError as error:
                cycle = error.args[1][::-1]
                imports[cycle[0]].remove(cycle[1])
                yield cycle


def main() -> None:
    sources = [path.parent for path in sorted(ROOT.glob("flume-*/**/src/lib.rs"))]
    cycles = [(source, cycle) for source in sources for cycle in Crate(source).cycles()]
    for source, cycle in cycles:
        print(f"{source.relative_to(ROOT)}: {' -> '.join('::'.join(module) for module in cycle)}")
    if cycles:
        sys.exit("these modules import each other")
    print(f"the modules of {len(sources)} crates point one way")


if __name__ == "__main__":
    main()
