"""What is the same in every deployment."""

from django.utils.csp import CSP

from kernelindex.settings.deployment import CONTENT_DIR, DATA_DIR, LOG_LEVEL, PRODUCTION

INSTALLED_APPS = [
    "kernelindex",
    "catalog",
    "people",
    "attestations",
    "submissions",
    "archive",
    "reruns",
    "runs",
    "accounts",
    "backplane",
    "kernelindex.admin_site.ModerationConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.github",
    "django_htmx",
]
MIDDLEWARE = [
    "kernelindex.observing.ObservingMiddleware",
    "kernelindex.page_cache.PageCacheMiddleware",
    "kernelindex.proxies.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "kernelindex.second_click.SecondClickMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "kernelindex.errors.ErrorMiddleware",
    "kernelindex.busy.BusyMiddleware",
]
ROOT_URLCONF = "kernelindex.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [CONTENT_DIR / "templates"],
        "OPTIONS": {
            "loaders": [
                (
                    "django.template.loaders.cached.Loader",
                    ["backplane.templating.UnindentingLoader", "django.template.loaders.app_directories.Loader"],
                )
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "backplane.templatetags.includes",
                "backplane.templatetags.links",
                "runs.templatetags.figures",
            ],
        },
    }
]
CSRF_FAILURE_VIEW = "kernelindex.errors.csrf_failure"
TIME_ZONE = "UTC"
USE_I18N = False
FORMAT_MODULE_PATH = "kernelindex.formats"

STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STORAGES = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedManifestStaticFilesStorage"},
}
SECURE_CSP = {"default-src": [CSP.SELF], "base-uri": [CSP.NONE], "frame-ancestors": [CSP.NONE]}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "json": {"class": "kernelindex.logs.JsonFormatter"},
        "plain": {"class": "kernelindex.logs.PlainFormatter"},
    },
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json" if PRODUCTION else "plain"}},
    "root": {"handlers": ["console"], "level": LOG_LEVEL},
    "loggers": {
        "django": {"handlers": [], "level": LOG_LEVEL},
        # Each 4xx is in the request log already.
        "django.request": {"level": "ERROR"},
        "celery": {"level": "WARNING"},
        "httpx": {"level": "WARNING"},
        "kombu": {"level": "WARNING"},
    },
}
