"""Brings an instruction in Beignet's syntax, and one in Cruller's, to the same list of words.

What either leaves out is dropped from both: a branch's UIP, the regions and types of a message's
registers, and all but six digits of a float.
"""

import re
import struct

BEIGNET = re.compile(r"(?:\((?P<sign>[+-])(?P<flag>f\d(?:\.\d)?)(?P<control>\.\w+)?\) )?"
                     r"(?P<name>\w+)(?P<suffixes>[\w.]*)(?: (?P<function>\w+))? ?"
                     r"(?:\((?P<width>\d+)\))?(?P<operands>[^{;]*)(?:\{(?P<options>.*)\})?")
CRULLER = re.compile(r"(?:\((?P<no_mask>W)?&?(?P<predicate>[^)]*)\))? *(?P<name>[\w.]+) *"
                     r"(?:\((?P<width>\d+)\|M(?P<offset>\d+)\))?"
                     r"(?P<operands>[^{]*)(?:\{(?P<options>.*)\})?")
REGISTER = re.compile(r"(?P<modifiers>[-~]?(?:\(abs\))?)(?P<name>g\[[^\]]*\]|[a-z]+\d*)"
                      r"(?P<element>\.\d+)?(?:<(?P<region>[\w,]+)>)?:?(?P<type>[A-Z]+)?")
NAMES = {"e": "eq", "l": "lt", "g": "gt", "u": "un", "o": "ov", "sqrt": "sqt", "rsq": "rsqt",
         "intdiv": "iqot", "intmod": "irem", "intdivmod": "idiv"}
PORTS = {"sampler": 2, "gateway": 3, "render": 5, "thread_spawner": 7, "video": 8, "const": 9,
         "data": 10}
OPTIONS = {"WE_all": "NoMask", "switch": "Switch", "atomic": "Atomic", "AccWrEnable": "AccWrEn",
           "NoDDClr": "NoDDClr", "NoDDChk": "NoDDChk", "EOT": "EOT"}
OFFSETS = {"2Q": 8, "3Q": 16, "4Q": 24, "2H": 16}
BRANCHES = ("if", "else", "endif", "while", "brd", "brc", "jmpi")
# These have no channels.
BARE = ("jmpi", "wait", "nop")


def flag(text: str) -> str:
    """Beignet leaves out a subregister of 0."""
    return text if "." in text else f"{text}.0"


def immediate(text: str, kind: str) -> str:
    """A number of a type, in either syntax."""
    if kind != "f":
        return f"{int(text, 0)}:{kind}"
    is_bits = text.startswith("0x")
    value = struct.unpack("f", struct.pack("I", int(text, 16)))[0] if is_bits else float(text)
    return f"{value:g}:f"


def beignet_operand(text: str, ternary_index: int | None) -> str:
    """`ternary_index` counts the sources of a three-source instruction."""
    if number := re.fullmatch(r"(-?(?:\d[\w.+-]*?|inf|nan))(U?[DW]|F|V)", text):
        return immediate(number[1], number[2].lower())
    if not (found := REGISTER.fullmatch(text)):
        return text
    kind, region = (found["type"] or "").lower(), (found["region"] or "").replace(",", ";", 1)
    name = re.sub("^g", "r", found["name"])
    if name == "null":
        return "null"
    if ternary_index is not None:
        choices = ("0", "1") if ternary_index == 2 else ("0;0", "2;1")
        region = choices[region != "0;1,0"]
    if indirect := re.fullmatch(r"r\[a0(\.\d+)?(?:_(-?\d+))?\]", name):
        name = f"r[a0{indirect[1] or '.0'}{',' + indirect[2] if indirect[2] else ''}]"
    elif name != "ip":
        name += found["element"] or ".0"
    return f"{found['modifiers']}{name}<{region.removeprefix('VxH;')}>:{kind}"


def beignet_words(line: str) -> list[str]:
    """The words of an instruction of Beignet's listing, with any second line joined to it."""
    found = BEIGNET.match(line)
    if not found:
        return [line]
    name, options = found["name"], re.split(r"[ ,]+", found["options"] or "")
    words = ["math." + NAMES.get(found["function"], found["function"]) if name == "math" else name]
    if name not in BARE:
        words += [found["width"], str(sum(OFFSETS.get(option, 0) for option in options))]
    if found["flag"]:
        words.append("~" * (found["sign"] == "-") + flag(found["flag"]) + (found["control"] or ""))
    condition, _, written = found["suffixes"].removeprefix(".sat")[1:].partition(".")
    if condition:
        words.append(f"({NAMES.get(condition, condition)}){flag(written or 'f0')}")
    operands = re.sub(r"(\[a0[.\d]*) ", r"\1_", found["operands"]).split()
    if name == "jmpi":
        operands = [str(int(operands[0]) * 8 + 16)]
    elif name in BRANCHES:
        operands = [str(int(operands[0]) * 8)]
    elif name.startswith("send"):
        port = next((n for key, n in PORTS.items() if " ".join(operands[3:]).startswith(key)), 0)
        bits = re.fullmatch(r"0x(\w+)UD", operands[2])
        operands = [re.split("[.<:]", re.sub("^g", "r", it))[0] for it in operands[:2]]
        operands += [str(port), str(int(bits[1], 16) & 0x7FFFFFFF) if bits else "a0.0"]
    else:
        is_ternary = len(operands) == 4
        operands = [beignet_operand(operand, index - 1 if is_ternary and index else None)
                    for index, operand in enumerate(operands)]
        # A math function of one source is listed with a null second one.
        operands = operands[:2] if name == "math" and operands[-1] == "null" else operands
    if found["suffixes"].startswith(".sat"):
        operands[0] = "(sat)" + operands[0]
    return words + operands + sorted(OPTIONS[option] for option in options if option in OPTIONS)


def cruller_operand(text: str) -> str:
    """An operand of an arithmetic instruction."""
    if number := re.fullmatch(r"(-?\d[\w.]*):(\w+)", text):
        return immediate(number[1], number[2])
    return "null" if text.startswith("null") else text


def cruller_words(line: str) -> list[str]:
    """The words of an instruction as the simulator traces it."""
    found = CRULLER.match(line)
    if not found:
        return [line]
    name, operands = found["name"], found["operands"].split()
    words = [name]
    if name not in BARE:
        words += [found["width"], str(int(found["offset"]) // 8 * 8)]
    if found["predicate"]:
        words.append(found["predicate"])
    if name in BRANCHES:
        operands = operands[:1]
    elif name.startswith("send"):
        dst, payload, extended, bits = operands
        operands = [dst.partition(":")[0], payload, str(int(extended, 16) & 0xF),
                    bits if bits == "a0.0" else str(int(bits, 16))]
    else:
        operands = [cruller_operand(operand) for operand in operands]
    options = (found["options"] or "").split(",") + ["NoMask" if found["no_mask"] else ""]
    return words + operands + sorted(filter(None, options))
