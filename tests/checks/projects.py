"""Projects as tables of paths and text."""

import json

from cully.checks.finding import find_checks
from cully.config.project import ProjectConfig


def reader(files):
    return lambda path: text.encode() if isinstance(text := files.get(path), str) else text


def find(files, *own):
    return find_checks(files, reader(files), ProjectConfig(checks=own))


def commands(files, family="test"):
    return sorted((check.folder, check.command) for check in find(files).checks if check.family == family)


def needed(files, path, *own):
    """The test checks that a change to the path makes stale."""
    return {
        each.name for each in find(files, *own).checks if each.family == "test" and each.inputs.holds(path)
    }


def manifest(name="app", test=None, needs=(), scripts=None, **rest):
    scripts = {**({"test": test} if test else {}), **(scripts or {})}
    return json.dumps({"name": name, "scripts": scripts, "dependencies": dict.fromkeys(needs, "*"), **rest})


def node_package(folder, needs=(), test="vitest run"):
    return {
        f"{folder}/package.json": manifest(f"@shop/{folder.rpartition('/')[2]}", test, needs),
        f"{folder}/index.js": "",
        f"{folder}/index.test.js": "",
    }


def crate(folder, name, more=""):
    prefix = f"{folder}/" if folder else ""
    return {f"{prefix}Cargo.toml": f'[package]\nname = "{name}"\n{more}', f"{prefix}src/lib.rs": "#[test]"}


def python_package(folder, needs=()):
    name = folder.rpartition("/")[2]
    return {
        f"{folder}/pyproject.toml": f'[project]\nname = "{name}"\ndependencies = {[*needs, "pytest"]}',
        f"{folder}/{name}.py": "",
        f"{folder}/tests/test_{name}.py": "",
    }


def pom(name, modules=(), needs=()):
    listed = "".join(f"<module>{each}</module>" for each in modules)
    wanted = "".join(f"<dependency><artifactId>{each}</artifactId></dependency>" for each in needs)
    return (
        f'<project xmlns="http://maven.apache.org/POM/4.0.0"><artifactId>{name}</artifactId>'
        f"<modules>{listed}</modules><dependencies>{wanted}</dependencies></project>"
    )


def _java(*folders):
    return {f"{each}/src/{kind}/java/com/example/A.java": "" for each in folders for kind in ("main", "test")}


# In each of these, `till` depends on `core`, and `web` on neither.
NPM = {
    "package.json": manifest("shop", "npm test --workspaces", workspaces=["packages/*"]),
    "package-lock.json": "",
    **node_package("packages/core"),
    **node_package("packages/till", ["@shop/core"]),
    **node_package("packages/web"),
}
PNPM = {
    **NPM,
    "package.json": manifest("shop", "pnpm -r test"),
    "pnpm-workspace.yaml": "packages:\n- packages/*",
}
CARGO = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n[workspace.dependencies]\nbase.path = "crates/core"',
    **crate("crates/core", "core"),
    **crate("crates/till", "till", "[dev-dependencies]\nbase.workspace = true"),
    **crate("crates/web", "web"),
}
GO = {
    "go.work": "go 1.22\nuse (\n\t./core\n\t./till\n\t./web\n)\n",
    **{f"{name}/go.mod": f"module shop.test/{name}\n" for name in ("core", "till", "web")},
    **{f"{name}/{file}": "" for name in ("core", "till", "web") for file in ("a.go", "a_test.go")},
    "till/a.go": 'import "shop.test/core"',
}
UV = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
    "uv.lock": "",
    **python_package("libs/core"),
    **python_package("libs/till", ["Core>=1"]),
    **python_package("libs/web"),
}
MAVEN = {
    "pom.xml": pom("shop", ["core", "till", "web"]),
    "core/pom.xml": pom("core"),
    "till/pom.xml": pom("till", needs=["core"]),
    "web/pom.xml": pom("web"),
    **_java("core", "till", "web"),
}
GRADLE = {
    "gradlew": "",
    "settings.gradle.kts": 'include(":core", ":till")\ninclude("web")',
    "till/build.gradle.kts": "dependencies { implementation(projects.core) }",
    **_java("core", "till", "web"),
}
