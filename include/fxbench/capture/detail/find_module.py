R"""(find_module: finds a module's file without importing its packages."""

import importlib.machinery
import importlib.util
import os
import sys


def find_module(name: str) -> str:
    sys.path.insert(0, os.getcwd())
    top, *parts = name.split(".")
    spec = importlib.util.find_spec(top)
    for part in parts:
        folders = list(spec.submodule_search_locations or ()) if spec else []
        spec = importlib.machinery.PathFinder.find_spec(part, folders)
    return (spec.origin or "") if spec else ""


""")"""
