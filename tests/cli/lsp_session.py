"""An editor for the tests of `optscope lsp`. It keeps its own buffers, and counts characters with
Python's codecs."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from harness import OPTSCOPE, ROOT

sys.path.insert(0, str(ROOT / "bench"))
from lsp_client import Client, position, span

UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Editor(Client):
    def __init__(self, server, folder, encoding="utf-16", refreshes=False):
        super().__init__(server)
        self.texts, self.encoding = {}, encoding
        refresh = {"refreshSupport": refreshes}
        edits = {"documentChanges": True, "resourceOperations": ["create"]}
        capabilities = {
            "general": {"positionEncodings": ["utf-7", encoding]},
            "textDocument": {"hover": {"contentFormat": ["markdown"]}},
            "window": {"workDoneProgress": True},
            "workspace": {"inlayHint": refresh, "codeLens": refresh, "workspaceEdit": edits},
        }
        assert self.initialize(folder, capabilities)["capabilities"]["positionEncoding"] == encoding

    def width(self, text):
        codec, size = UNITS[self.encoding]
        return len(text.encode(codec)) // size

    def offset(self, text, at):
        start = sum(map(len, text.splitlines(keepends=True)[: at["line"]]))
        end = start
        while self.width(text[start:end]) < at["character"]:
            end += 1
        return end

    def find(self, part):
        """The position of the first `part` in the current buffer."""
        before = self.text[: self.text.index(part)]
        return position(before.count("\n"), self.width(before.rsplit("\n", 1)[-1]))

    @property
    def text(self):
        return self.texts[self.path]

    def visit(self, path, text=None):
        self.path = path
        self.texts[path] = path.read_bytes().decode() if text is None else text
        self.document = self.open(path, self.text)
        self.hints()  # which waits until the file's loops and calls are read

    def replace(self, old, new):
        start = self.find(old)
        lines = old.split("\n")
        indent = 0 if lines[1:] else start["character"]
        end = position(start["line"] + len(lines) - 1, indent + self.width(lines[-1]))
        self.texts[self.path] = self.text.replace(old, new, 1)
        self.notify(
            "textDocument/didChange",
            textDocument=self.document | {"version": 2},
            contentChanges=[{"range": {"start": start, "end": end}, "text": new}],
        )

    def ask(self, method, **params):
        return self.request(f"textDocument/{method}", textDocument=self.document, **params)

    def hover(self, part):
        found = self.ask("hover", position=self.find(part))
        return found and found["contents"]["value"]

    def hints(self):
        """Each hint's label, with the text of its line before it."""
        hints = self.ask("inlayHint", range=span(0, 10000))
        ends = [(self.offset(self.text, hint["position"]), hint["label"]) for hint in hints]
        return [(self.text[:end].split("\n")[-1].strip(), label) for end, label in sorted(ends)]

    def lenses(self):
        lines = self.text.splitlines()
        found = self.ask("codeLens")
        return {lines[lens["range"]["start"]["line"]]: lens["command"] for lens in found}

    def start_actions(self, part, **context):
        at = self.find(part)
        return self.start(
            "textDocument/codeAction",
            textDocument=self.document,
            range={"start": at, "end": at},
            context={"diagnostics": [], "triggerKind": 1, **context},
        )

    def actions(self, part, **context):
        """On a slow machine, it waits for the message that says to ask again."""
        seen = len(self.messages())
        found = self.response(self.start_actions(part, **context))["result"]
        if not any("still trying" in message for message in self.messages()[seen:]):
            return found
        while not any("done trying" in message for message in self.messages()[seen:]):
            self.receive()
        return self.actions(part, **context)

    def try_fixes(self, action):
        """Runs the action's command, and returns the message that ends the trial."""
        self.received.clear()
        self.request("workspace/executeCommand", **action["command"])
        while not (done := [text for text in self.messages() if "done trying" in text]):
            self.receive()
        return done[0]

    def edited(self, action):
        """The text of each file after an action."""
        texts = {}
        for change in action["edit"]["documentChanges"]:
            if "edits" not in change:
                continue
            path = Path(unquote(change["textDocument"]["uri"].removeprefix("file://")))
            text = self.texts.get(path) or (path.read_bytes().decode() if path.exists() else "")
            for edit in reversed(change["edits"]):
                start, end = (self.offset(text, edit["range"][side]) for side in ("start", "end"))
                text = text[:start] + edit["newText"] + text[end:]
            texts[path] = text
        return texts

    def sent(self, method):
        return [m.get("params") for m in self.received if re.fullmatch(method, m["method"])]

    def wait_for(self, method):
        self.received.clear()
        while not self.sent(method):
            self.receive()

    def messages(self):
        return [params["message"] for params in self.sent("window/(show|log)Message")]


@contextmanager
def editor_in(project, *arguments, folder=None, env=None, **abilities):
    """The server must end with status 0, which it does not after a leak."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    server = project.start([OPTSCOPE, "lsp", *arguments], env=env, **pipes)
    try:
        editor = Editor(server, folder or project.path, **abilities)
        yield editor
        assert editor.shut_down() == 0
    finally:
        server.kill()
        server.wait()
