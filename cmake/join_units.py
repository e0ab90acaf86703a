"""Joins the units that include LibTorch into one, since clang-tidy takes minutes over each.

usage: join_units.py BUILD FILE...
It adds the joined unit to BUILD's compile commands, and prints the units to check, that one first.
"""

import json
import re
import shlex
import sys
from pathlib import Path


def joined_text(files: list[Path]) -> str:
    """A program gets a namespace of its own, so what it includes must come before that."""
    lines = []
    for i, file in enumerate(files):
        text = file.read_text()
        include = f'#include "{file}"  // NOLINT(bugprone-suspicious-include)'
        if '#include "' in text:  # It is made of headers, which have their namespaces.
            lines.append(include)
        else:
            found = re.findall(r"^#include <.*>", text, re.MULTILINE)
            lines += [f"{line}  // NOLINT(readability-duplicate-include)" for line in found]
            lines += [f"namespace unit{i} {{", include, "}"]
    return "\n".join(lines) + "\n"


def main() -> None:
    build, *files = (Path(word).resolve() for word in sys.argv[1:])
    database, joined = build / "compile_commands.json", build / "joined.cpp"
    entries = {Path(entry["file"]): entry for entry in json.loads(database.read_text())}
    heavy = [f for f in files if "/torch/include" in entries.get(f, {}).get("command", "")]
    if len(heavy) > 1:
        heavy.sort(key=lambda file: '#include "' not in file.read_text())
        joined.write_text(joined_text(heavy))
        commands = [shlex.split(entries[file]["command"]) for file in heavy]
        options = [word for words in commands for word in words if word.startswith(("-D", "-I"))]
        first = commands[0][: commands[0].index("-o")]
        # In a namespace, `main` is a function like any other.
        words = [*first, *dict.fromkeys(options), "-Wno-return-type", "-c", str(joined)]
        entries[joined] = {"directory": str(build), "file": str(joined), "arguments": words}
        database.write_text(json.dumps(list(entries.values())))
        files = [joined, *(file for file in files if file not in heavy)]
    print(*files, sep="\0", end="\0")


if __name__ == "__main__":
    main()
