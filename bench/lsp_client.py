"""A small client of the Language Server Protocol, for bench/lsp.py and the tests."""

import json
import subprocess
from pathlib import Path
from typing import Any

Json = Any


class Client:
    """Talks to a server process whose standard input and output are pipes."""

    def __init__(self, server: "subprocess.Popen[bytes]") -> None:
        assert server.stdin and server.stdout
        self.server, self.input, self.output = server, server.stdin, server.stdout
        self.last_id = 0
        self.responses: dict[int, Json] = {}
        self.received: list[Json] = []  # the server's own requests and notifications

    def send(self, **message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def receive(self) -> None:
        header = self.output.readline()
        assert header.startswith(b"Content-Length: "), f"the server sent {header!r}"
        self.output.readline()
        message = json.loads(self.output.read(int(header.split()[1])).decode())
        if "method" not in message:
            self.responses[message["id"]] = message
            return
        self.received.append(message)
        if "id" in message:
            self.send(id=message["id"], result=None)

    def notify(self, method: str, **params: Json) -> None:
        self.send(method=method, params=params)

    def start(self, method: str, **params: Json) -> int:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.last_id

    def response(self, request: int) -> Json:
        while request not in self.responses:
            self.receive()
        return self.responses.pop(request)

    def request(self, method: str, **params: Json) -> Json:
        response = self.response(self.start(method, **params))
        assert "result" in response, response
        return response["result"]

    def initialize(self, folder: Path, capabilities: Json) -> Json:
        result = self.request("initialize", rootUri=folder.as_uri(), capabilities=capabilities)
        self.notify("initialized")
        return result

    def open(self, path: Path, text: str) -> Json:
        """Returns what names the document in a request."""
        item = {"uri": path.as_uri(), "languageId": "c", "version": 1, "text": text}
        self.notify("textDocument/didOpen", textDocument=item)
        return {"uri": item["uri"]}

    def shut_down(self) -> int:
        self.request("shutdown")
        self.notify("exit")
        self.input.close()
        self.output.close()
        return self.server.wait()


def position(line: int, character: int = 0) -> Json:
    return {"line": line, "character": character}


def span(first: int, last: int) -> Json:
    return {"start": position(first), "end": position(last)}
