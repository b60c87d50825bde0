"""What ingot/c.h declares, read from its text: for calling the library, and for checking the Pascal unit."""

import re
from pathlib import Path

CAPI = Path(__file__).parents[2] / "capi"
TEXT = re.sub(r"//.*", "", (CAPI / "include/ingot/c.h").read_text())


def declaration(text):
    """(name, type), with no const and no spaces in the type. A pointer to a function has the type "function"."""
    if pointer := re.search(r"\(\*(\w+)\)", text):
        return pointer[1], "function"
    *words, name = text.replace("const ", "").split()
    return name, "".join(words)


def declarations(text, separator):
    return [declaration(item) for item in text.split(separator) if item.strip() not in ("", "void")]


CONSTANTS = {name: int(value) for name, value in re.findall(r"(INGOT_\w+)(?: =)? (\d+)", TEXT)}
STRUCTS = {name: declarations(body, ";") for name, body in re.findall(r"struct (\w+) \{(.*?)\}", TEXT, re.DOTALL)}
FUNCTIONS = {
    declaration(head)[0]: (declaration(head)[1], declarations(parameters, ","))
    for head, parameters in re.findall(r"^(\w[\w* ]* ingot_\w+)\(([^)]*)\);", TEXT, re.MULTILINE)
}
PROGRESS = declarations(re.search(r"int32_t \(\*progress\)\((.*?)\)", TEXT)[1], ",")
