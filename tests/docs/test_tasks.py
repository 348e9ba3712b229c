"""The commands of the task pages print what the pages show."""

import pytest

from tests.docs.pages import DOCS, ROOT, code_blocks_in
from tests.docs.terminal import Terminal, check_output
from tests.servers import Index, embedded_environ

pytestmark = [pytest.mark.server, pytest.mark.shell, pytest.mark.one_setup]

PAGES = ["tour", "find-a-kernel", "cite-a-run", "post-a-reproduction", "submit-results", "run-an-index"]
SHOWN_URL = "http://127.0.0.1:8000"
SHOWN_TOKEN = "ki_…"
MAKE_TOKEN = """
from accounts.models import Scope, User
from accounts.tokens import create_token
print(create_token(user=User.objects.get(), name="docs", scopes=Scope.values))
"""


@pytest.fixture(scope="module")
def new_index(tmp_path_factory):
    with Index(tmp_path_factory.mktemp("tasks"), environ=embedded_environ()) as index:
        yield index.start()


@pytest.fixture(scope="module")
def token(new_index):
    return new_index.shell(MAKE_TOKEN)


@pytest.mark.parametrize("page", PAGES)
def test_the_commands_print_what_the_page_shows(page, new_index, token, tmp_path):
    blocks = [block for block in code_blocks_in(DOCS / f"{page}.md") if block.label == "sh"]
    assert blocks
    commands = [block.text.replace(SHOWN_URL, new_index.url).replace(SHOWN_TOKEN, token) for block in blocks]
    terminal = Terminal(tmp_path, ROOT, new_index.env)
    for block, printed in zip(blocks, terminal.run(commands), strict=True):
        check_output(block, printed.replace(new_index.url, SHOWN_URL))
