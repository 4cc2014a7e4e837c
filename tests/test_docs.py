import runpy

from support import ROOT


def test_generated_pages_are_up_to_date():
    for path, text in runpy.run_path(str(ROOT / "scripts/make_docs.py"))["pages"]().items():
        assert path.read_text("utf-8") == text, "run scripts/make_docs.py"
