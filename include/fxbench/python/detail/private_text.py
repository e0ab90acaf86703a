R"""(private_text: keeps the program's data out of the messages that go into reports."""

import contextlib
import dis
import itertools
import linecache
import re
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .places import is_library

CUT = "..."
QUOTED = r"(?:'(?:[^'\\]|\\.)*'|\"(?:[^\"\\]|\\.)*\")"
WORD = r"(\w+(?:\.\d\w*)?)"  # Or a number.
SEARCHED_VALUES = 10_000  # An argument may reach a whole data set.
WORD_LETTERS = 4  # A shorter string is likely a word of the message itself, unless it is quoted.

# The strings that a replayed graph passes to its operators.
graph_strings: set[str] = set()


def note_graph_strings(strings: list[str]) -> None:
    graph_strings.update(strings)


def strings_in(*roots: Any) -> set[str]:
    """Those in containers and in the attributes of objects, nearest first. No user's code runs."""
    found, waiting, seen = set(), list(roots), set()
    for value in itertools.islice(waiting, SEARCHED_VALUES):
        kind, inside = type(value), None
        if issubclass(kind, str):
            found.add(str.__str__(value))
        elif issubclass(kind, bytes):
            found.add(bytes.__repr__(value)[2:-1])
        elif id(value) in seen or issubclass(kind, type | types.ModuleType | types.FunctionType):
            continue
        elif issubclass(kind, dict):
            keys = (key for key in dict.keys(value) if type(key) is str and not key.isidentifier())
            inside = itertools.chain(dict.values(value), keys)
        elif base := next((b for b in (list, tuple, set, frozenset) if issubclass(kind, b)), None):
            inside = itertools.chain(base.__iter__(value))
        elif kind.__module__.partition(".")[0] != "torch":
            with contextlib.suppress(AttributeError, TypeError):
                inside = itertools.chain(object.__getattribute__(value, "__dict__").values())
        seen.add(id(value))
        if inside is not None and len(waiting) < SEARCHED_VALUES:
            waiting.extend(itertools.islice(inside, SEARCHED_VALUES // 10))
    return found


def strings_of_frame(
    code: types.CodeType, globals_: Mapping[str, Any], locals_: Mapping[str, Any]
) -> set[str]:
    return strings_in(*locals_.values(), *(globals_.get(name) for name in code.co_names))


def without_data(text: str, strings: Iterable[str]) -> str:
    """Cuts out these strings, the elements of printed tensors, and indices that are named."""
    forms = {form for own in strings for form in (own, repr(own)[1:-1]) if form.strip()}
    for module in filter(None, map(sys.modules.get, ("torch", "torch.nn.functional"))):
        forms = {form for form in forms if form not in vars(module)}  # "cuda", "float32", "gelu"
    for form in sorted((form for form in forms if form in text), key=len, reverse=True):
        is_word = len(form) >= WORD_LETTERS
        edges = (r"(?<!\w)", r"(?!\w)") if is_word else ("(?<=['\"])", "(?=['\"])")
        text = re.sub(re.escape(form).join(edges), CUT, text)
    text = re.sub(rf"(ConstantVariable\(\w+: )(?:{QUOTED}|[^()])*", rf"\1{CUT}", text)
    text = re.sub(r"\b(tensor|array)\((?=[-\[\d]|nan|inf|True|False)[^()]*", rf"\1({CUT}", text)
    return re.sub(r"(?i)\b(index|target|class|key)(:? )-?\d+(?= (is )?out of)", rf"\1\2{CUT}", text)


def without_operand(guard: str, strings: set[str]) -> str:
    """A guard without the value that it expects, unless that is a size or a module's counter."""
    parts = re.split(r"( == | != | in (?=[\[({]))", guard, maxsplit=1)
    left, relation, right = (*parts, "", "")[:3]
    is_size = re.search(r"\blen\(|\.(size|stride|storage_offset)\(\)|_len\(", left + right)
    is_counter = re.fullmatch(r"self(\.\w+|\._modules\['\w+'\])+", left) and right.isdigit()
    if re.search("['\"]", re.sub(r"\['\w+'\]", "", right)) or not (is_size or is_counter):
        right = CUT if re.search(r"['\"\d]", right) else right
    # What is quoted on the left is a name or a key.
    named = r"(?<=tensor )'.*'(?= )|'\w+'"
    left = re.sub(rf"({named})|{QUOTED}", lambda found: found[1] or CUT, left)
    return without_data(left + relation + right, strings)


def program_frames(error: BaseException | None) -> Iterator[types.TracebackType]:
    """From fxbench's call of the program on, up to any compiler, also in the errors before it."""
    inside, seen = False, set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        step = error.__traceback__
        while step is not None:
            code = step.tb_frame.f_code
            if inside and code.co_filename.endswith("_dynamo/convert_frame.py"):
                return
            is_call = code.co_name == "make_call" and code.co_filename.startswith("<")
            inside = inside or is_call
            is_users = not code.co_filename.startswith("<") and not is_library(code.co_filename)
            if is_call or (inside and is_users):
                yield step
            step = step.tb_next
        error = error.__cause__ or error.__context__


def message_without_data(error: BaseException) -> str:
    """Of a message that the program itself makes, only the words of its file stay."""
    text, strings = str(error), set(graph_strings)
    for step in program_frames(error):
        frame = step.tb_frame
        code = frame.f_code
        strings |= strings_of_frame(code, frame.f_globals, frame.f_locals)
        raises = dis.opname[code.co_code[step.tb_lasti]] == "RAISE_VARARGS"
        if raises and step.tb_next is None and (lines := linecache.getlines(code.co_filename)):
            own = set(re.findall(WORD, re.sub(r"\\.", " ", "".join(lines))))
            words = re.split(WORD, without_data(text, strings))
            words[1::2] = [word if word in own else CUT for word in words[1::2]]
            text = re.sub(r"\.\.\.([-., ]*\.\.\.)+", CUT, "".join(words))
    return without_data(text, strings)


""")"""
