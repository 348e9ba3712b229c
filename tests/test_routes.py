"""Every route has a name, and templates link by that name."""

from collections import defaultdict

from django.urls import URLResolver, get_resolver


def routes(resolver, prefix="", namespace=""):
    """Each as its address and its full name. Django's admin has unnamed routes of its own."""
    for entry in resolver.url_patterns:
        address = prefix + str(entry.pattern)
        if not isinstance(entry, URLResolver):
            yield address, entry.name and namespace + entry.name
        elif entry.namespace != "admin":
            yield from routes(entry, address, f"{entry.namespace}:" if entry.namespace else namespace)


def test_every_route_has_a_name():
    assert [address for address, name in routes(get_resolver()) if not name] == []


def test_no_two_addresses_share_a_name():
    addresses = defaultdict(set)
    for address, name in routes(get_resolver()):
        addresses[name].add(address)
    assert {name: shared for name, shared in addresses.items() if len(shared) > 1} == {}
