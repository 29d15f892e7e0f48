"""What the verifiers share. A verifier fails by exiting with the reason."""

import re
import subprocess
import sys
from pathlib import Path


def run(script: Path, *args: str) -> str:
    """Run a script in its own folder and return what it printed."""
    if not script.is_file():
        sys.exit(f"{script.name} is missing")
    done = subprocess.run(
        [sys.executable, "-B", script.name, *args],
        cwd=script.parent,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=30,
        check=False,
    )
    if done.returncode != 0:
        sys.exit(f"{script.name} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def figures(output: str) -> dict[str, float]:
    """Read the `name: number` lines, ignoring letter case and other lines."""
    found = re.findall(r"^ *(\w[\w ]*): *(-?\d+(?:\.\d+)?) *$", output, re.MULTILINE)
    return {name.strip().lower(): float(value) for name, value in found}


def expect(actual: object, expected: object) -> None:
    if actual != expected:
        sys.exit(f"expected {expected!r}, got {actual!r}")
