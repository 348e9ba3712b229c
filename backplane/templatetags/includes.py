"""`{% include %}`, made cheap enough for every row of a table. Every template has it without loading it."""

from django import template
from django.template import loader_tags
from django.template.base import Parser, Token
from django.template.defaulttags import CycleNode, IfChangedNode
from django.utils.safestring import SafeString

register = template.Library()

# Django keeps the state of these apart for each template that it renders, so a partial with one is left to Django.
_STATEFUL_NODES = (loader_tags.BlockNode, loader_tags.ExtendsNode, CycleNode, IfChangedNode)


class FastIncludeNode(loader_tags.IncludeNode):
    """Looks its partial up once, and from then on renders the partial's nodes as if they stood in the tag's place."""

    _partial: template.Template | None = None
    _is_stateful = False

    def render(self, context: template.Context) -> SafeString:
        partial = self._partial or self._look_up(context)
        if self._is_stateful:
            return super().render(context)
        values = {name: expression.resolve(context) for name, expression in self.extra_context.items()}
        with context.push(values):
            return partial.nodelist.render(context)

    def _look_up(self, context: template.Context) -> template.Template:
        assert context.template
        partial = context.template.engine.get_template(self.template.resolve(context))
        self._is_stateful = any(partial.nodelist.get_nodes_by_type(kind) for kind in _STATEFUL_NODES)
        self._partial = partial
        return partial


@register.tag
def include(parser: Parser, token: Token) -> loader_tags.IncludeNode:
    """Django's own tag. It takes the fast way when the partial's name is in quotes and there is no `only`."""
    node = loader_tags.do_include(parser, token)
    is_quoted_name = isinstance(node.template.var, str) and not node.template.filters
    if not is_quoted_name or node.isolated_context:
        return node
    return FastIncludeNode(node.template, extra_context=node.extra_context)
