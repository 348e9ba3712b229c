"""How mail goes out. django-environ reads EMAIL_URL, but under other names than those that MAILERS takes."""

from typing import Any

from kernelindex.settings.deployment import env


def mailer_for(url: str) -> dict[str, Any]:
    parts = env.email_url_config(url)
    backend = parts["EMAIL_BACKEND"]
    if backend.endswith(".smtp.EmailBackend"):
        options = {
            "host": parts["EMAIL_HOST"],
            "port": parts["EMAIL_PORT"],
            "username": parts["EMAIL_HOST_USER"],
            "password": parts["EMAIL_HOST_PASSWORD"],
            "use_tls": parts.get("EMAIL_USE_TLS", False),
            "use_ssl": parts.get("EMAIL_USE_SSL", False),
            "timeout": 10,
        }
        return {"BACKEND": "accounts.smtp.EmailBackend", "OPTIONS": options}
    if backend.endswith(".filebased.EmailBackend"):
        return {"BACKEND": backend, "OPTIONS": {"file_path": parts["EMAIL_FILE_PATH"]}}
    return {"BACKEND": backend}


MAILERS = {"default": mailer_for(env.str("EMAIL_URL", "") or "consolemail://")}
