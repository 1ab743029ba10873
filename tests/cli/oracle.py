"""Remarks in one form, from optscope and, independently, from PyYAML."""

import os

import yaml

KINDS = {"!Passed": "passed", "!Missed": "missed", "!Failure": "failure"}


def _place(location):
    if not location:
        return None
    return os.path.basename(location["File"]), int(location["Line"]), int(location["Column"])


def _plain(node):
    if isinstance(node, yaml.MappingNode):
        return {key.value: _plain(value) for key, value in node.value}
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    # LLVM writes a text of several lines as a block, which always ends in a line break.
    return node.value.rstrip("\n") if node.style == "|" else node.value


def _argument(key, value, place):
    """Of several stores that clobber a load, GVN names another in each run of the same compile."""
    return (key, None, None) if key == "ClobberedBy" else (key, value, place)


def from_yaml(*files):
    remarks = []
    for file in files:
        for node in yaml.compose_all(file.read_bytes(), Loader=yaml.CSafeLoader):
            remark = _plain(node)
            arguments = []
            for argument in remark.get("Args", []):
                place = _place(argument.pop("DebugLoc", None))
                arguments += [_argument(key, value, place) for key, value in argument.items()]
            hotness = int(remark["Hotness"]) if "Hotness" in remark else None
            names = (remark["Pass"], remark["Name"], remark["Function"])
            kind = KINDS.get(node.tag, "analysis")
            remarks.append((kind, *names, _place(remark.get("DebugLoc")), hotness, arguments))
    return remarks


def _row_place(row):
    if row.get("file") is None:
        return None
    return os.path.basename(row["file"]), row["line"], row["column"]


def from_rows(rows):
    return [
        (
            *(row["kind"], row["pass"], row["name"], row["symbol"]),
            _row_place(row),
            row["hotness"],
            [_argument(a["key"], a["value"], _row_place(a)) for a in row["args"]],
        )
        for row in rows
    ]


def assert_same(ours, theirs, at_least):
    """Shows the first difference, where pytest would compare thousands of remarks."""
    for index, (mine, other) in enumerate(zip(ours, theirs, strict=False)):
        assert mine == other, f"remark {index}: {mine} != {other}"
    assert len(ours) == len(theirs) >= at_least, (len(ours), len(theirs))
