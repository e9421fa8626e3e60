"""Prints a manifest's lines that hold each dependency of our crates at the lowest version allowed."""

import json
import subprocess
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

# The stores' clients and the Delta kernel take minutes to build, so the other tests have to cover these bounds.
SLOW_TO_BUILD = {
    "async-trait",
    "aws-lc-rs",
    "base64",
    "delta_kernel",
    "futures-util",
    "httpdate",
    "object_store",
    "reqsign-aws-core",
    "reqsign-command-execute-tokio",
    "reqsign-core",
    "reqsign-file-read-tokio",
    "reqsign-http-send-reqwest",
    "reqwest",
    "tokio",
    "url",
    "uuid",
}


def lowest(requirement: str) -> str:
    parts = requirement.lstrip("^=").split(".")
    return ".".join([*parts, "0", "0"][:3])


def main() -> None:
    command = ["cargo", "metadata", "--no-deps", "--format-version", "1"]
    metadata = json.loads(subprocess.check_output(command))
    lock = tomllib.loads(Path(metadata["workspace_root"], "Cargo.lock").read_text())
    locked = {(package["name"], package["version"]) for package in lock["package"]}
    bounds = defaultdict(set)
    for package in metadata["packages"]:
        for dependency in package["dependencies"]:
            if package["publish"] != [] and dependency["source"] and dependency["kind"] != "dev":
                bounds[dependency["name"]].add(lowest(dependency["req"]))
    for name, (version, *others) in sorted(bounds.items()):
        if others:
            sys.exit(f"our manifests differ in the lowest version of {name}; give them one")
        if name not in SLOW_TO_BUILD:
            print(f'{name} = {{ version = "={version}", default-features = false }}')
        elif (name, version) not in locked:
            sys.exit(f"nothing builds {name} {version}; ask for the version in Cargo.lock")


if __name__ == "__main__":
    main()
