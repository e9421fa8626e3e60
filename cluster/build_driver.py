"""Compile the Spark driver into the jar that the runtime embeds. Needs SPARK_HOME and JDK 17."""

import argparse
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "flume-runtime/spark/src/java"
JAR = SOURCES / "driver.jar"


def compile_classes() -> dict[str, bytes]:
    spark = Path(os.environ["SPARK_HOME"]) / "jars" / "*"
    with tempfile.TemporaryDirectory() as out:
        options = ["--release", "8", "-proc:none", "-Xlint:unchecked", "-cp", str(spark), "-d", out]
        subprocess.run(["javac", *options, *sorted(SOURCES.glob("*.java"))], check=True)
        classes = sorted(Path(out).rglob("*.class"))
        return {path.relative_to(out).as_posix(): path.read_bytes() for path in classes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the jar is out of date")
    check = parser.parse_args().check
    classes = compile_classes()
    if check:
        with zipfile.ZipFile(JAR) as jar:
            if {name: jar.read(name) for name in jar.namelist()} != classes:
                sys.exit(f"{JAR} is not what its source builds; run {sys.argv[0]}")
        return
    with zipfile.ZipFile(JAR, "w") as jar:
        for name, code in classes.items():
            jar.writestr(zipfile.ZipInfo(name), code, zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main()
