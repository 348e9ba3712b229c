"""Celery settings for a broker that is only a wake-up call. The runner uses them too, so there is no Django here."""

import ssl
from typing import Any

FILESYSTEM = "filesystem://"


def broker_settings(url: str) -> dict[str, Any]:
    """`url` is a Redis address, or `filesystem://` and a folder."""
    broker = _folder(url.removeprefix(FILESYSTEM)) if url.startswith(FILESYSTEM) else _redis(url)
    return {
        **broker,
        "broker_connection_max_retries": None,
        "broker_connection_retry_on_startup": True,
        "task_publish_retry": False,
        "task_ignore_result": True,
        "worker_enable_remote_control": False,
        "worker_prefetch_multiplier": 1,
    }


def _folder(path: str) -> dict[str, Any]:
    return {
        # Kombu warns of an address without a host.
        "broker_url": f"{FILESYSTEM}localhost",
        "broker_transport": "kernelindex_kit.broker.transports:Folder",
        "broker_transport_options": {"folder": path},
    }


def _redis(url: str) -> dict[str, Any]:
    # Left to itself, Kombu accepts any certificate.
    checked_tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return {
        "broker_url": url,
        "broker_transport": "kernelindex_kit.broker.transports:Redis",
        "broker_use_ssl": checked_tls if url.lower().startswith("rediss://") else False,
        "broker_transport_options": {
            # With retries turned off, a silent Redis holds a sender for one second, not forty-five.
            "socket_timeout": 1,
            "socket_connect_timeout": 1,
            "max_retries": 0,
            # One priority step gives each queue one key, which an ACL can name.
            "priority_steps": [0],
        },
    }
