import pytest

from cully.checks import layout
from tests.checks.projects import CARGO, GO, NPM, UV, needed

TEST = "packages/web/index.test.js"
PYTEST = "libs/web/tests/test_web.py"
NAMESPACE = {f"libs/{name}/src/acme/{name}/__init__.py": "" for name in ("core", "web")}
ALIASES = '{"compilerOptions": {"paths": {"~money/*": ["packages/core/src/*"]}}}'


def web_needs_core(project, more):
    changed = next(path for path in project if "core/" in path)
    return "web" in needed(project | more, changed)


@pytest.mark.parametrize(
    ("project", "more"),
    [
        (NPM, {TEST: "import {a} from '@shop/core'"}),
        (NPM, {TEST: 'const a = await import(\n"@shop/core/sub.js")'}),
        (NPM, {TEST: "require('../core/index.js')"}),
        (NPM, {TEST: "import '@shop/till'"}),
        (NPM, {"packages/web/test/a.js": "readFileSync('../core/prices.json')"}),
        (NPM, {TEST: "import 'core'", "packages/core/package.json": '{"name": "core"}'}),
        (NPM, {TEST: "import '../../testing/db'", "testing/db.js": "import '@shop/core'"}),
        (NPM, {TEST: "import '../../setup.js'", "setup.js": "import './packages/core/index.js'"}),
        (NPM, {TEST: "import '~money/round'", "tsconfig.base.json": ALIASES}),
        (UV, {PYTEST: "import os, core as c"}),
        (UV, {PYTEST: "def test():\n    from core import a"}),
        (UV, {PYTEST: "from libs.core.core import a"}),
        (UV, {PYTEST: "pytest.importorskip('core')"}),
        (UV, {PYTEST: "from acme import (\n    web,\n    core,\n)", **NAMESPACE}),
        (UV, {"conftest.py": "import core"}),
        (
            GO,
            {
                "till/go.mod": "module t\nrequire shop.test/core v0.0.0",
                "web/a.go": 'import "shop.test/core/x"',
            },
        ),
        (CARGO, {"crates/web/src/lib.rs": '#[test] include_str!("../../core/src/lib.rs")'}),
    ],
)
def test_a_neighbour_that_no_manifest_declares_is_an_input(project, more):
    assert web_needs_core(project, more)


@pytest.mark.parametrize(
    ("project", "more"),
    [
        (NPM, {TEST: "import '@shop/core-js'; // as in @shop/core"}),
        (NPM, {TEST: "const kind = 'core'", "packages/core/package.json": '{"name": "core"}'}),
        (NPM, {"packages/web/test/a.js": "import '../core/index.js'"}),
        (NPM, {TEST: "import '../../setup.js'", "setup.js": "", "scripts/release.js": "import '@shop/core'"}),
        (UV, {PYTEST: "import tests, conftest\nfrom . import core\nfrom .core import a"}),
        (UV, {PYTEST: "import util", "libs/web/util.py": "", "libs/core/util.py": ""}),
        (UV, {PYTEST: "from acme.web import a", **NAMESPACE}),
    ],
)
def test_a_like_name_is_no_neighbour(project, more):
    assert not web_needs_core(project, more)


def test_where_there_is_too_much_to_search_every_package_may_import_any(monkeypatch):
    monkeypatch.setattr(layout, "MOST_SEARCHED", 3)
    assert web_needs_core(NPM, {})
