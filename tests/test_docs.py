import re
import runpy

from support import ROOT

import typeindex
from typeindex.cli.main import cli


def test_generated_pages_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "scripts/make_docs.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run scripts/make_docs.py"


def test_the_api_examples_run(zoo, tmp_path, capsys):
    (tmp_path / "my-project").symlink_to(zoo())
    introduction = (ROOT / "docs/api.md").read_text("utf-8").partition("<!--")[0]
    for code in re.findall(r"```python\n(.*?)```", introduction, re.DOTALL):
        exec(code, {})
    printed = capsys.readouterr().out
    assert "zoo.zeros (n: builtins.int) -> zoo.core.Tensor\n" in printed
    assert "zoo.core.fetch\n" in printed


def test_every_question_has_a_method_and_every_method_a_description():
    for name in cli.commands.keys() - {"db", "completion", "serve"}:
        assert getattr(typeindex.Index, name).__doc__, name


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\(([\w./-]+\.md)", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page, link)
