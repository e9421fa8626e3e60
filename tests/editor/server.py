"""A client of rust-analyzer, over the Language Server Protocol."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

CONTENT_MODIFIED, CANCELLED = -32801, -32802


class Server:
    def __init__(self, root: Path) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([os.environ["RUST_ANALYZER"]], stdin=pipe, stdout=pipe)
        assert self.process.stdin and self.process.stdout
        self.input, self.output = self.process.stdin, self.process.stdout
        self.last_id = 0
        self.versions: dict[Path, int] = {}
        capabilities = {
            "experimental": {"serverStatusNotification": True},
            "textDocument": {"diagnostic": {}},
        }
        settings = {"checkOnSave": False, "cachePriming": {"enable": False}}
        self.request(
            "initialize",
            {
                "rootUri": root.as_uri(),
                "capabilities": capabilities,
                "initializationOptions": settings,
            },
        )
        self.send({"method": "initialized", "params": {}})
        while not self.receive().get("params", {}).get("quiescent"):
            pass

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()

    def send(self, message: dict[str, Any]) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def receive(self) -> Any:
        length = int(self.output.readline().split(b":")[1])
        self.output.readline()
        return json.loads(self.output.read(length))

    def request(self, method: str, parameters: dict[str, Any]) -> Any:
        while True:
            self.last_id += 1
            self.send({"id": self.last_id, "method": method, "params": parameters})
            reply = self.receive()
            while reply.get("id") != self.last_id or "method" in reply:
                reply = self.receive()
            if "error" not in reply:
                return reply["result"]
            if reply["error"]["code"] not in (CONTENT_MODIFIED, CANCELLED):
                raise RuntimeError(reply["error"])

    def type_into(self, file: Path, text: str) -> None:
        """Replace what the editor holds of `file`, and save nothing."""
        version = self.versions[file] = self.versions.get(file, 0) + 1
        document = {"uri": file.as_uri(), "version": version}
        if version == 1:
            opened = {"textDocument": document | {"languageId": "rust", "text": text}}
            self.send({"method": "textDocument/didOpen", "params": opened})
        else:
            changed = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send({"method": "textDocument/didChange", "params": changed})

    def ask(self, question: str, file: Path, text: str) -> Any:
        """Ask about the place in `text` that `$0` marks, or else about all of it."""
        self.type_into(file, text.replace("$0", ""))
        lines = text.partition("$0")[0].split("\n")
        position = {"line": len(lines) - 1, "character": len(lines[-1])}
        parameters = {"textDocument": {"uri": file.as_uri()}, "position": position}
        return self.request(f"textDocument/{question}", parameters)
