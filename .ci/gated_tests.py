"""Read `cargo metadata` and print the arguments that select the tests that require a feature."""

import json
import sys

for package in json.load(sys.stdin)["packages"]:
    for target in package["targets"]:
        if target["kind"] == ["test"] and target.get("required-features"):
            print("--test", target["name"])
