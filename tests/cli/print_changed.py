"""A function's history as LLVM's own -print-changed tells it, in optscope's plain form."""

import re

DEBUG_LINE = re.compile(r"\s+(#dbg_|DBG_|(tail )?call void @llvm\.dbg\.)")
NODE = r"(?:!\d+|<0x[0-9a-f]+>|!DILocation\((?:[^()]|\([^()]*\))*\))"
HIDDEN = [
    (re.compile(rf",? debug-location {NODE}([^;]*)(;.*)?"), r"\1"),
    (re.compile(r",? debug-instr-number \d+"), ""),
    (re.compile(r",? !(dbg|DIAssignID|heapallocsite) !\d+"), ""),
    (re.compile(rf"(![\w.]+) {NODE}"), r"\1"),
    (re.compile(r"!\d+"), "!"),
    (re.compile(r" #\d+"), ""),
]


def plain(text):
    lines = []
    for line in text.strip().splitlines():
        if not DEBUG_LINE.match(line):
            for pattern, replacement in HIDDEN:
                line = pattern.sub(replacement, line)
            lines.append(line)
    return "\n".join(lines) + "\n"


def without_numbers(text):
    """All of the text but the numbers of metadata and attribute groups, which are LLVM's own."""
    return re.sub(r" #\d+", " #", re.sub(NODE, "!", text.strip())) + "\n"


def _function_in(section, symbol):
    name = re.escape(symbol)
    code = rf"^# Machine code for function {name}:.*?^# End machine code[^\n]*"
    ir = rf"(^; Function Attrs:[^\n]*\n)?^define [^\n]*@{name}\(.*?^}}$"
    found = re.search(f"{code}|{ir}", section, re.DOTALL | re.MULTILINE)
    return found[0] if found else None


def history(output, symbol, form=plain):
    """The text at the start, then (pass, text) for each change in the optimizer and in MIR."""
    parts = re.split(r"^\*\*\* IR (.*) \*\*\*$", output, flags=re.MULTILINE)
    start, steps = _function_in(parts[2], symbol), []
    for title, section in zip(parts[3::2], parts[4::2], strict=True):
        text = _function_in(section, symbol)
        if text and plain(text) != plain(steps[-1][1] if steps else start):
            name = re.match(r"Dump After (.*?)(?: \([\w-]*\))? on ", title)[1]
            steps.append((name, text))
    return form(start), [(name, form(text)) for name, text in steps]
