#!/usr/bin/env python3
"""Checks that libocl defines every built-in function that clang lets a kernel call.

Clang declares a built-in only when a program names it. So this names everything in clang's header
to learn the overloads, calls each one, and compares the symbols needed with those defined.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Iterator

# Each language, and a pattern for how the names of the features that it lacks begin. The generic
# address space hides the overloads for the others.
LANGUAGES = [
    ("CL1.2", "__opencl_c_"),
    ("CL3.0", "__opencl_c_(?:generic_address_space|pipes|device_enqueue)"),
    ("CL3.0", None),
]

# The front end imports these itself.
NOT_IN_LIBOCL = re.compile(r"(read|write|get)_image|printf")


def output(command: list[str], source: str = "", check: bool = True) -> str:
    """What a command prints, given `source` as its input."""
    errors = None if check else subprocess.DEVNULL
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, stderr=errors, text=True,
                          check=check).stdout


def functions_in(node: Any) -> Iterator[tuple[str, str]]:
    """The name and type of each function that part of a syntax tree refers to."""
    for target in node.get("lookups", []) + [node.get("referencedDecl", {})]:
        if target.get("kind") == "FunctionDecl":
            yield target["name"], target["type"]["qualType"]
    for child in node.get("inner", []):
        yield from functions_in(child)


def overloads(clang: list[str]) -> list[tuple[str, str]]:
    """The name and type of every built-in function."""
    header = Path(output([clang[0], "-print-file-name=include/opencl-c.h"]).strip()).read_text()
    names = set(re.findall(r"__ovld\b[\w\s*]*?(\w+)\s*\(", header))
    # No overload takes so many arguments, so the syntax tree keeps them all as candidates.
    calls = "".join(f"{name}({'0, ' * 9}0);\n" for name in names if not NOT_IN_LIBOCL.match(name))
    dump = ["-fsyntax-only", "-ferror-limit=0", "-fno-caret-diagnostics", "-fno-spell-checking",
            "-Xclang", "-ast-dump=json", "-Xclang", "-ast-dump-filter=name_everything", "-"]
    tree = output(clang + dump, f"void name_everything(void) {{\n{calls}}}", check=False)
    return sorted(set(functions_in(json.loads(tree))))


def caller(index: int, name: str, signature: str) -> str:
    """A function that calls one overload."""
    vector = r"(\w+)((?: const| __\w+)* \*)? __attribute__\(\(ext_vector_type\((\d+)\)\)\)"
    signature = re.sub(vector, r"\1\3\2", signature).replace("unsigned ", "u")
    signature = re.sub(r"_Atomic\((\w+)\)", r"atomic_\1", signature)
    signature = re.sub(r"__(size_t|ptrdiff_t)", r"\1", signature)
    # Clang 19 declares `wait_group_events` with a space that a kernel cannot name.
    signature = signature.replace("__generic event_t", "event_t")
    inside = signature[signature.index("(") + 1:].split(") __attribute__")[0].removesuffix(")")
    types = [t for t in inside.split(", ") if t not in ("", "void")]
    parameters = ", ".join(f"{t} p{i}" for i, t in enumerate(types))
    arguments = ", ".join(f"p{i}" for i in range(len(types)))
    return f"void call{index}({parameters}) {{ {name}({arguments}); }}\n"


def needed_symbols(clang: list[str], nm: str) -> set[str]:
    """The symbols that a program needs if it calls every overload."""
    source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
    source += "".join(caller(index, *overload) for index, overload in enumerate(overloads(clang)))
    with tempfile.TemporaryDirectory() as directory:
        bitcode = f"{directory}/calls.bc"
        output(clang + ["-O0", "-c", "-emit-llvm", "-w", "-o", bitcode, "-"], source)
        return set(output([nm, "--undefined-only", "-j", bitcode]).split())


def without(clang: list[str], prefix: str | None) -> list[str]:
    """Clang's command, less the features whose names begin with `prefix`."""
    if prefix is None:
        return clang
    kept = [arg for arg in clang if not re.match(f"-D{prefix}", arg)]
    return [re.sub(rf",\+{prefix}\w*", "", arg) for arg in kept]


def main() -> int:
    """Prints the symbols that are missing."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nm", required=True)
    parser.add_argument("--bitcode", nargs="+", required=True)
    parser.add_argument("--clang", nargs=argparse.REMAINDER, required=True)
    args = parser.parse_args()

    defined = set(output([args.nm, "--defined-only", "-j", *args.bitcode]).split())
    failed = False
    for version, lacking in LANGUAGES:
        clang = [*without(args.clang, lacking), f"-cl-std={version}", "-x", "cl"]
        needed = needed_symbols(clang, args.nm)
        missing = sorted(needed - defined)
        print(f"{version}: {len(needed)} declared, {len(missing)} missing", *missing, sep="\n")
        failed |= bool(missing) or not needed
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
