"""The documentation's examples are run, and its links followed."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from bayesrun import limits
from bayesrun.plugin import registry
from project import QUIET, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:his\s+as\s+`([^`]+)`:\n\n)?```(\w*)\n(.*?)```", re.DOTALL)


def save_examples(project, page):
    blocks = BLOCK.findall((ROOT / "docs" / page).read_text())
    for name, _, text in blocks:
        if name:
            project.write(name, text)
    return [(language, text) for name, language, text in blocks if not name]


@pytest.mark.parametrize("page", ["tutorial.md", "plugins.md", "command-line.md"])
def test_examples_do_what_the_page_says(project, page):
    examples = [e for e in save_examples(project, page) if e[0] in ("console", "python")]
    assert examples
    for language, text in examples:
        if language == "python":
            subprocess.run([sys.executable, "-c", text], check=True)
            continue
        command, *shown = text.splitlines()
        printed = " ".join(project.run(*shlex.split(command)[2:], *QUIET).stdout.split())
        assert [line for line in shown if " ".join(line.split()) not in printed] == []


def test_a_plugin_is_found_by_its_entry_point_in_a_parallel_sweep(project):
    save_examples(project, "plugins.md")
    project.write("shots-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: shots\nVersion: 1\n")
    project.write("shots-1.dist-info/entry_points.txt", "[bayesrun.plugins]\nany = rayleigh\n")
    path = {"PYTHONPATH": os.fspath(project.folder)}
    sweep = "-m", "shots.yaml", "level=0.5,0.9", "hydra/launcher=joblib", "tracking.enabled=false"
    first, _ = project.results(*sweep, env=path)
    # The square of the spread is inverse gamma, with shape 5.5 and scale sum(x^2) / 2.
    assert first["posterior"]["spread"]["mean"] == pytest.approx(2.67476, abs=1e-4)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    for target, anchor in links:
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_reference_has_every_family_and_limit():
    reference = (ROOT / "docs/experiment-files.md").read_text()
    for role in ("prior", "likelihood"):
        for kind, plugin in registry.available(role).items():
            if plugin.__module__.startswith("bayesrun_plugins"):
                assert [n for n in (kind, *plugin.model_fields) if f"`{n}`" not in reference] == []
    table = reference.partition("## Limits")[2].replace(",", "")
    scales = {"": 1, "million": 1e6, "MB": 1e6, "billion": 1e9, "GB": 1e9}
    stated = {int(n) * scales[unit] for n, unit in re.findall(r"(\d+) ?(\w+llion|[MG]B|)", table)}
    assert {value for name, value in vars(limits).items() if name.isupper()} <= stated
