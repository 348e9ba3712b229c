"""The OpenAPI document as a page. Ninja's own viewers need scripts and inline styles."""

from typing import Any, NamedTuple

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from ninja import NinjaAPI
from ninja.openapi.docs import DocsBase

# Any object in the OpenAPI document.
type Json = dict[str, Any]


class Word(NamedTuple):
    """A word of a type's description, such as "list of Notice | null"."""

    text: str
    # Whether it names one of the types that the page lists.
    is_link: bool = False


class Field(NamedTuple):
    name: str
    type: list[Word]
    description: str


class Endpoint(NamedTuple):
    method: str
    path: str
    description: str
    needs_token: bool
    fields: list[Field]


class NamedType(NamedTuple):
    name: str
    description: str
    fields: list[Field]


class ApiDocsPage(DocsBase):
    def render_page(self, request: HttpRequest, api: NinjaAPI, **kwargs: Any) -> HttpResponse:
        document = api.get_openapi_schema()
        context = {"endpoints": _endpoints(document), "types": _named_types(document)}
        return render(request, "catalog/api_reference.html", context)


def _endpoints(document: Json) -> list[Endpoint]:
    endpoints = []
    for path, operations in sorted(document["paths"].items()):
        for method, operation in operations.items():
            endpoint = Endpoint(
                method=method.upper(),
                path=path,
                description=operation.get("description") or operation["summary"],
                needs_token=bool(operation.get("security")),
                fields=_parameters(operation) + _bodies(operation),
            )
            endpoints.append(endpoint)
    return endpoints


def _parameters(operation: Json) -> list[Field]:
    return [
        Field(parameter["name"], _type_in_words(parameter["schema"]), parameter.get("description", ""))
        for parameter in operation["parameters"]
    ]


def _bodies(operation: Json) -> list[Field]:
    """The request's body and those of the successful replies, once for each media type."""
    bodies = {"Body": operation.get("requestBody", {})}
    for status, reply in operation["responses"].items():
        if str(status).startswith("2"):
            bodies[f"Reply {status}"] = reply

    fields = []
    for name, body in bodies.items():
        for media_type, content in body.get("content", {}).items():
            fields.append(Field(name, _type_in_words(content.get("schema", {})), media_type))
    return fields


def _named_types(document: Json) -> list[NamedType]:
    """Those that something refers to. Ninja also lists the models of query strings, which each endpoint spells out."""
    document_text = str(document)
    types = []
    for name, schema in sorted(document["components"]["schemas"].items()):
        if f"'#/components/schemas/{name}'" in document_text:
            types.append(NamedType(name, schema.get("description", ""), _properties(schema)))
    return types


def _properties(schema: Json) -> list[Field]:
    if not schema.get("properties"):
        return [Field("Value", _type_in_words(schema), "")]
    return [
        Field(name, _type_in_words(property_schema), property_schema.get("description", ""))
        for name, property_schema in schema["properties"].items()
    ]


def _type_in_words(schema: Json) -> list[Word]:
    if "$ref" in schema:
        _, _, name = schema["$ref"].rpartition("/")
        return [Word(name, is_link=True)]
    if "items" in schema:
        return [Word("list of"), *_type_in_words(schema["items"])]

    options = [_type_in_words(option) for option in schema.get("anyOf", ())]
    options += [[Word(f'"{value}"')] for value in schema.get("enum", ())]
    if not options:
        return [Word(schema.get("format") or schema.get("type", "any"))]

    words, *other_options = options
    for option in other_options:
        words += [Word("|"), *option]
    return words
