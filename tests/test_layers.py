import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "python/bhnqs"


def list_imported_layers(path):
    """What follows `bhnqs.` in each import, even in those inside functions."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), f"{path} has a relative import"
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if found := re.match(r"bhnqs\.(\w+)", start + alias.name):
                    yield found[1]


def test_imports_run_down_the_documented_layers():
    page = (ROOT / "docs/architecture.md").read_text()
    layers = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", page, re.MULTILINE)
    present = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("[a-z]*.py")}
    assert set(layers) == {name.removesuffix(".py") for name in present}
    for number, layer in enumerate(layers):
        for path in [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]:
            assert not set(list_imported_layers(path)) & set(layers[number + 1 :]), path
