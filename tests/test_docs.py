import re
import runpy
import shlex

from support import ROOT, records, run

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
    for name in cli.commands.keys() - {"db", "completion", "serve", "mcp"}:
        assert getattr(typeindex.Index, name).__doc__, name


def test_links_lead_somewhere():
    for page in (*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")):
        for link in re.findall(r"\]\(([\w./-]+\.(?:md|png))", page.read_text("utf-8")):
            assert (page.parent / link).exists(), (page, link)


def example_commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    commands = [shlex.split(line, comments=True) for line in lines if line.startswith("typeindex ")]
    return [words[1 : words.index(">") if ">" in words else None] for words in commands]


def test_the_readmes_commands_run(db):
    """With the installed click standing in for the one that would be downloaded."""
    assert example_commands("README.md") == [["scan", "--install", "click==8.2.0"]]
    run("scan", "--package", "click", db=db)
    ((search, shown),) = re.findall(r"\$ typeindex (.*?)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)
    assert "click.wrap_text" in shown
    assert "click.wrap_text" in run(*shlex.split(search), db=db).stdout


def test_the_guides_questions_run(zoo_db, tmp_path):
    """With the zoo standing in for torch."""
    (tmp_path / "report.sql").write_text("SELECT * FROM modules")
    stand_ins = {"torch.nn.*": "zoo.*", "torch.nn.Linear.forward": "Linear.forward", "torch.nn.": "zoo.classes."}
    stand_ins |= {"torch.device": "zoo.Tensor", "torch.dtype": "zoo.Tensor", "torch.": "zoo."}
    asked = [words for words in example_commands("docs/guide.md") if words[0] != "ingest"]
    assert len(asked) > 15
    for words in asked:
        for real, stand_in in stand_ins.items():
            words = [word.replace(real, stand_in) for word in words]
        assert run(*words, db=zoo_db).stdout.count("\n") >= (2 if "--named" in words else 3), words


def test_every_example_uses_commands_and_options_that_exist():
    for page in (ROOT / "docs").glob("*.md"):
        for name, *words in example_commands(page):
            command = cli.commands[name]
            command = command.commands[words[0]] if name == "db" else command
            options = {option for parameter in command.params for option in parameter.opts}
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, (page, words)


def test_the_schemas_example_runs(zoo_db):
    (query,) = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/schema.md").read_text("utf-8"), re.DOTALL)
    assert {"public_name": "zoo.funcs.partly", "name": "a"} in records("sql", query, db=zoo_db)
