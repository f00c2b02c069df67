"""As much of the Hub's HTTP interface as its real client needs to upload and download a model."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

from huggingface_hub import ModelCard

TOKEN = "hf_made_up"


def card_faults(card):
    """A card names data sets and models by their ids."""
    data = ModelCard(card).data
    ids = [
        *(data.datasets or []),
        *(each.dataset_type for each in data.eval_results or []),
        data.base_model or "none",
    ]
    is_id = re.compile(r"([\w-]+/)?[\w.-]+", re.ASCII).fullmatch
    return [{"message": f"{each!r} is not a valid id"} for each in ids if not is_id(each)]


class Hub(ThreadingHTTPServer):
    """Repositories named `refused` and `broken` fail, each in its own way."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.repos, self.private = {}, set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def commit_of(self, repo):
        files = sorted(self.repos[repo].items())
        return hashlib.sha1(b"".join(name.encode() + data for name, data in files)).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, body, status=200, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(data)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_POST(self):
        hub, parts = self.server, urlsplit(self.path).path.split("/")
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if parts[-1] == "validate-yaml":
            faults = card_faults(json.loads(body)["content"])
            return self.reply({"errors": faults}, 400) if faults else self.reply({})
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply({"error": "Invalid token"}, 401)
        if parts[-1] == "create":
            asked = json.loads(body)
            if asked["name"] == "refused":
                return self.reply({"error": "You may not write here"}, 403)
            repo = f"{asked.get('organization') or 'me'}/{asked['name']}"
            if repo not in hub.repos and (
                asked.get("private") or asked.get("visibility") == "private"
            ):
                hub.private.add(repo)
            hub.repos.setdefault(repo, {})
            return self.reply({"url": f"{hub.url}/{repo}"})
        repo = "/".join(parts[3:5])
        if parts[5] == "preupload":
            regular = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply({"files": [each | regular for each in json.loads(body)["files"]]})
        if repo.endswith("/broken"):
            return self.connection.close()
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                hub.repos[repo][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
        commit = hub.commit_of(repo)
        return self.reply({"commitUrl": f"{hub.url}/{repo}/commit/{commit}", "commitOid": commit})

    def do_GET(self):
        hub, parts = self.server, unquote(urlsplit(self.path).path).split("/")
        is_api = parts[1] == "api"
        repo = "/".join(parts[3:5] if is_api else parts[1:3])
        if repo not in hub.repos:
            return self.reply({"error": "Not found"}, 404, X_Error_Code="RepoNotFound")
        files, commit = hub.repos[repo], hub.commit_of(repo)
        if is_api and parts[5:6] == ["tree"] and not parts[7:]:
            entry = {"type": "file", "oid": commit}
            return self.reply([entry | {"path": name, "size": len(files[name])} for name in files])
        if is_api and parts[5:6] != ["tree"]:
            names = [{"rfilename": name} for name in files]
            return self.reply(
                {"id": repo, "sha": commit, "siblings": names, "private": repo in hub.private}
            )
        data = None if is_api else files.get("/".join(parts[5:]))
        if data is None:
            return self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)
        return self.reply(data, ETag=f'"{hashlib.sha1(data).hexdigest()}"', X_Repo_Commit=commit)

    do_HEAD = do_GET
