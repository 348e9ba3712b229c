"""Links in templates. Every template has these without loading them."""

from html import escape

from django import template
from django.template import defaulttags
from django.template.base import Parser, Token

from backplane.links import absolute, url_for

register = template.Library()
register.filter("absolute", absolute)


class FastUrlNode(defaulttags.URLNode):
    def render(self, context: template.Context) -> str:
        name = self.view_name.resolve(context)
        # An address in the admin depends on which admin site the request is for.
        if self.kwargs or self.asvar or name.startswith("admin:"):
            return super().render(context)
        address = url_for(name, *[argument.resolve(context) for argument in self.args])
        return escape(address) if context.autoescape else address


@register.tag
def url(parser: Parser, token: Token) -> FastUrlNode:
    """Django's own tag, except that `{% url "name" argument ... %}` goes through `url_for`."""
    node = defaulttags.url(parser, token)
    return FastUrlNode(node.view_name, node.args, node.kwargs, node.asvar)
