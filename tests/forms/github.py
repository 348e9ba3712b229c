"""A stand-in for GitHub on loopback: the web flow of an OAuth app, and the two API calls that signing in makes."""

import json
import secrets
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from allauth.socialaccount.providers.github.views import GitHubOAuth2Adapter

from tests import loopback
from tests.forms.filling import fill

APP = {"client_id": "the-app", "secret": "the-app's-secret"}
PATHS = {
    "authorize_url": "/login/oauth/authorize",
    "access_token_url": "/login/oauth/access_token",
    "profile_url": "/user",
    "emails_url": "/user/emails",
}


class GitHub(HTTPServer):
    """It has one user, whose address is private: only the scope `user:email` shows it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.profile = {"id": 7, "login": "octo", "name": "Octo Cat", "email": None}
        self.addresses = [{"email": "octo@example.org", "primary": True, "verified": True, "visibility": "private"}]
        self.consents = True
        self.working = True
        self.has_verified_address = True
        # For each code, the query that asked for it.
        self.codes = {}
        # For each token, its scopes.
        self.tokens = {}

    def callback_for(self, browser, start):
        """Presses the GitHub button on the page `start`, and gives the address that GitHub sends the browser to."""
        page = browser.get(start, follow=True)
        leaving = fill(page, "/github/login/").send(browser)
        return loopback.get(leaving.url).headers["Location"]

    def sign_in(self, browser, start="/accounts/login/"):
        return browser.get(self.callback_for(browser, start), follow=True)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == PATHS["authorize_url"]:
            return self.authorize(dict(parse_qsl(url.query)))
        _, _, token = self.headers.get("Authorization", "").partition(" ")
        scopes = self.server.tokens.get(token)
        if not self.server.working:
            return self.reply(503, {"message": "Service Unavailable"})
        if scopes is None:
            return self.reply(401, {"message": "Bad credentials"})
        if url.path == PATHS["profile_url"]:
            return self.reply(200, self.server.profile)
        if url.path == PATHS["emails_url"] and "user:email" in scopes:
            return self.reply(200, self.server.addresses)
        return self.reply(404, {"message": "Not Found"})

    def authorize(self, asked):
        if asked["client_id"] != APP["client_id"]:
            return self.reply(404, {"message": "Not Found"})
        answer = {"state": asked["state"]}
        if self.server.consents:
            code = secrets.token_hex(10)
            self.server.codes[code] = asked
            answer["code"] = code
        else:
            answer["error"] = "access_denied"
        self.send_response(302)
        self.send_header("Location", f"{asked['redirect_uri']}?{urlencode(answer)}")
        return self.end_headers()

    def do_POST(self):
        """A code works once. A refusal has status 200, and a reply is form-encoded unless JSON is asked for."""
        body = self.rfile.read(int(self.headers["Content-Length"]))
        sent = dict(parse_qsl(body.decode()))
        asked = self.server.codes.pop(sent.get("code"), None)
        if (sent.get("client_id"), sent.get("client_secret")) != (APP["client_id"], APP["secret"]):
            answer = {"error": "incorrect_client_credentials"}
        elif not asked:
            answer = {"error": "bad_verification_code"}
        elif sent.get("redirect_uri") != asked["redirect_uri"]:
            answer = {"error": "redirect_uri_mismatch"}
        elif not self.server.has_verified_address:
            answer = {"error": "unverified_user_email"}
        else:
            answer = {"access_token": f"gho_{secrets.token_hex(18)}", "scope": asked["scope"], "token_type": "bearer"}
            self.server.tokens[answer["access_token"]] = asked["scope"].split()
        self.reply(200, answer, as_json="application/json" in self.headers.get("Accept", ""))

    def reply(self, status, document, as_json=True):
        self.send_response(status)
        self.send_header("Content-Type", "application/json" if as_json else "application/x-www-form-urlencoded")
        self.end_headers()
        body = json.dumps(document) if as_json else urlencode(document)
        self.wfile.write(body.encode())

    def log_message(self, *details):
        pass


@contextmanager
def standing_in(settings, monkeypatch):
    settings.SOCIALACCOUNT_PROVIDERS = {"github": {"APPS": [dict(APP)]}}
    with GitHub() as server:
        for name, path in PATHS.items():
            monkeypatch.setattr(GitHubOAuth2Adapter, name, f"http://127.0.0.1:{server.server_port}{path}")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()
