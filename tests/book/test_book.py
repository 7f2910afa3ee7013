"""The shipped notebooks, the pages, and the built site in a real browser."""

import ast
import doctest
import io
import json
import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest
import torch
import yaml
from jupytext import TextFileContentsManager
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import edsf_lib
from edsf_lib.batch.book import QUICK_BANNER
from edsf_lib.io.notebooks import as_twin, twin_of
from edsf_lib.io.records import read_record
from edsf_lib.report.colours import MODEL_LOOKS
from edsf_lib.report.headline import PICTURE, headline_errors
from edsf_lib.report.scorecard import read_results, scorecard
from edsf_lib.runs.parameters import check_parameters, read_parameters
from edsf_lib.runs.settings import FREE
from edsf_lib.shipped import NOTEBOOKS, PACKAGE, ROOT

each_notebook = pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
README = " ".join((ROOT / "README.md").read_text("utf-8").replace("`", "").split())
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
CHAPTERS = re.findall(r"notebooks/(\w+)", (ROOT / "_toc.yml").read_text().partition("caption: How-to")[0])


def code_cells(path):
    return [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"]


@each_notebook
def test_shipped_output_is_of_a_full_run(path):
    """It may be from older code: the page then says so."""
    outputs = [output for cell in code_cells(path) for output in cell["outputs"]]
    assert {output["output_type"] for output in outputs} == {"display_data"}
    assert read_record(path)["comparable"] and f"notebooks/{path.stem}" in PAGES


@each_notebook
def test_a_notebook_and_its_twin_agree(path):
    assert as_twin(json.loads(path.read_bytes()), path) == twin_of(path).read_text("utf-8"), "run `edsf sync`"


def test_saving_in_jupyterlab_updates_both(library_copy):
    files = TextFileContentsManager(root_dir=str(library_copy))
    opened = files.get("notebooks/cut.ipynb")
    opened["content"].cells[0].source += "\n\nA new sentence."
    files.save(opened, "notebooks/cut.ipynb")
    path = library_copy / "notebooks/cut.ipynb"
    assert "A new sentence." in twin_of(path).read_text("utf-8")
    assert as_twin(json.loads(path.read_bytes()), path) == twin_of(path).read_text("utf-8")
    assert read_record(path) == read_record(NOTEBOOKS / "cut.ipynb")


@each_notebook
def test_a_chapter_that_judges_has_its_defaults_as_published_settings(path):
    published = yaml.safe_load((NOTEBOOKS / "published.yml").read_bytes()).get(path.stem)
    defaults = {name: parameter.default for name, parameter in read_parameters(path).items() if name not in FREE}
    assert published == (defaults if read_record(path)["verdicts"] else None)


@each_notebook
def test_every_parameter_is_explained_and_read(path):
    trees = [ast.parse("".join(cell["source"])) for cell in code_cells(path)[1:]]
    names = [node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)]
    parameters = read_parameters(path)
    assert "seed" in parameters and all(parameter.comment for parameter in parameters.values())
    assert set(parameters) <= {node.id for node in names if isinstance(node.ctx, ast.Load)}
    assert set(check_parameters(path, {}, "quick")) <= set(parameters)


@pytest.mark.parametrize("name", CHAPTERS)
def test_a_chapter_has_exercises_whose_solutions_hold(name):
    cells = json.loads((NOTEBOOKS / f"{name}.ipynb").read_bytes())["cells"]
    prose = "".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    solutions = re.findall(r"<summary>Solution</summary>.*?```python\n(.*?)```", prose, re.DOTALL)
    assert 2 <= len(solutions) <= 5
    for solution in solutions:
        assert "assert " in solution
        exec(solution, {})


def test_scorecard_is_complete(edsf):
    rows = json.loads(edsf("scorecard", "--json").stdout)
    assert len(rows) == 69 and set(rows[0]) == {"id", "notebook", "verdict", "older_code", "published", "ours"}
    assert not [row["id"] for row in rows if row["verdict"] in ("missing", "not comparable")]


def test_the_readme_quotes_the_records():
    for chapter, topic in [
        ("dsf_baseline", "the published DSF"),
        ("dsf_baseline", "the paper's conclusion"),
        ("thesis_autoencoder", "the objective"),
        ("thesis_optimizer", "moving the state"),
        ("thesis_optimizer", "our surrogate"),
        ("better_learning", "the estimator"),
        ("search", "searching"),
        ("auctions", "the record"),
    ]:
        sentence = read_record(NOTEBOOKS / f"{chapter}.ipynb")["sentences"][topic]
        assert sentence["holds"] and sentence["text"] in README


def speed_ups(table, start=""):
    """The ratios in each row of a benchmark's table that starts so."""
    lines = (ROOT / f"book/measured/{table}.md").read_text("utf-8").splitlines()
    return [float(ratio) for line in lines if line.startswith(f"| {start}") for ratio in re.findall(r"([\d.]+)×", line)]


def test_the_readme_quotes_the_benchmarks():
    facility, [features] = speed_ups("functions", "facility"), speed_ups("functions", "feature")
    assert f"Greedy coverage is at least {int(min(speed_ups('greedy')))} times as fast" in README
    assert f"Facility location is {min(facility):g} to {max(facility):g} times as fast" in README
    assert f"feature-based selection {features:g} times as fast" in README


def test_the_readmes_picture_shows_the_records():
    drawn = json.loads(Image.open(ROOT / PICTURE).text["Description"])
    assert drawn == headline_errors(read_results()).to_dict("list"), "run `edsf adopt`"


def test_the_picture_shows_the_trials_behind_table_1():
    trials = read_record(NOTEBOOKS / "coverage.ipynb")["trials"]["small"]
    fits = pd.DataFrame(trials["data"], columns=trials["columns"]).query("model == 'EDSF, 4 layers'")
    bars = headline_errors(read_results())["paper's recipe"]
    assert bars[:3].to_dict() == pytest.approx(fits.groupby("task").test.mean().to_dict())


def test_what_the_first_page_says_holds():
    rows = {row["id"]: row for row in scorecard(read_results())}
    assert {row["verdict"] for item, row in rows.items() if re.match(r"edsf\.(lemma|theorem)", item)} == {"verified"}
    assert {rows[f"thesis.figure.4.{number}"]["verdict"] for number in range(2, 10)} == {"reproduced"}
    verdicts = read_record(NOTEBOOKS / "coverage.ipynb")["verdicts"]
    findings = [found for table in (1, 3) for found in verdicts[f"edsf.table.{table}"]["findings"]]
    assert [found["verdict"] for found in findings if "EDSF test" in found["what"]] == ["reproduced"] * 4


@pytest.mark.parametrize("name", edsf_lib.__all__)
def test_every_public_name_has_an_example_that_works(name):
    torch.manual_seed(0)
    names = {public: getattr(edsf_lib, public) for public in edsf_lib.__all__} | {"pd": pd}
    example = doctest.DocTestParser().get_doctest(names[name].__doc__, names, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted and not result.failed


@pytest.mark.parametrize("example", ["r_sweep", "welfare"])
def test_example_sweeps_are_valid(edsf, example):
    assert len(edsf("sweep", example, "--dry-run").stdout.splitlines()) > 1


def test_imports_run_one_way():
    folders = re.findall(r"^\| `(\w+)` \|", (ROOT / "book/architecture.md").read_text("utf-8"), re.MULTILINE)
    order = ["shipped", *folders, "cli", "__main__"]
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__init__.py"}:
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        assert set(re.findall(r"from edsf_lib\.(\w+)", path.read_text())) <= set(order[: order.index(home) + 1]), path


def test_quick_reproduction_says_so_on_every_page(edsf):
    done = edsf("reproduce", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "not comparable" in done.stdout and "missing" not in done.stdout and "index.html" in done.stdout
    assert all(QUICK_BANNER in Path(f"out/html/{page}.html").read_text() for page in PAGES)


@pytest.fixture(scope="module")
def built(edsf, tmp_path_factory):
    out = tmp_path_factory.mktemp("book")
    done = edsf("book", "--out", out, GITHUB_REPOSITORY="owner/name", GITHUB_SHA="abc")
    assert done.returncode == 0, done.stderr
    return out


def test_launch_buttons_lead_to_notebooks_that_install_the_library(built):
    page = (built / "html/notebooks/cut.html").read_text()
    assert "/gh/owner/name/launch?" in page and "/github/owner/name/blob/launch/notebooks/cut.ipynb" in page
    assert QUICK_BANNER not in page
    for name in ("requirements.txt", "notebooks/cut.ipynb"):
        assert "/owner/name@abc" in (built / "launch" / name).read_text()


def test_the_reference_has_an_anchor_for_every_public_name(built):
    page = (built / "html/book/api.html").read_text()
    assert not [name for name in edsf_lib.__all__ if f'id="edsf_lib.{name}"' not in page]


def test_the_build_spares_other_files(edsf):
    Path("html").mkdir()
    Path("html/mine.txt").touch()
    assert edsf("book", "--out", ".").returncode == 2 and Path("html/mine.txt").exists()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, built):
    """A page on the served site. An error in the console, or a request that would leave the site, fails the test."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=built / "html"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    site, faults = f"http://127.0.0.1:{server.server_port}/", []
    page = browser.new_page(base_url=site)
    page.route(lambda url: not url.startswith(site), lambda route: (faults.append(route.request.url), route.abort()))
    page.on("response", lambda response: response.status >= 400 and faults.append(response.url))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    yield page
    page.close()
    server.shutdown()
    assert not faults


CLIPPED_FORMULAS = """[...document.querySelectorAll('div.math mjx-container')].filter(box => {
    box.scrollLeft = box.scrollWidth;
    return box.querySelector('mjx-math').getBoundingClientRect().right > innerWidth;
}).length"""


def test_every_page_fits_a_phone_and_every_link_leads_somewhere(page, built):
    page.set_viewport_size({"width": 390, "height": 800})
    links = set()
    for name in PAGES:
        page.goto(f"{name}.html")
        page.evaluate("window.MathJax?.startup?.promise")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, name
        assert page.locator("mjx-merror, .math:not(:has(mjx-container))").count() == 0, name
        assert page.evaluate(
            "[...document.querySelectorAll('article img')].every(i => i.naturalWidth && i.alt.includes(' '))"
        )
        assert page.evaluate(CLIPPED_FORMULAS) == 0, name
        assert page.locator("article img:not(a > img)").count() == 0, name  # so that a tap enlarges each
        links |= set(page.evaluate("[...document.links].filter(a => a.origin == location.origin).map(a => a.href)"))
    assert sum("#edsf-" in link or "#thesis-" in link for link in links) >= 69
    for link in map(urlsplit, links):
        target = built / "html" / unquote(link.path).lstrip("/")
        assert target.is_file() and (not link.fragment or f'id="{link.fragment}"' in target.read_text()), link


CLIPPED_TABLES = """[...document.querySelectorAll('article table')]
    .filter(table => table.offsetWidth > table.parentElement.clientWidth + 1).map(table => table.rows[0].innerText)"""


def test_no_table_is_cut_off_on_a_desktop(page):
    page.set_viewport_size({"width": 1280, "height": 800})
    for name in PAGES:
        page.goto(f"{name}.html")
        assert page.evaluate(CLIPPED_TABLES) == [], name


def test_maths_search_menu_and_download(page):
    page.goto("search.html?q=polymatroid")
    page.locator("#search-results a[href*='theory']").first.click()
    expect(page.locator("mjx-container").first).to_be_visible()
    page.locator(".dropdown-download-buttons").hover()
    with page.expect_download() as download:
        page.locator(".btn-download-source-button").click()
    assert download.value.path().read_bytes() == (NOTEBOOKS / "theory.ipynb").read_bytes()
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("book/start.html")
    entry = page.locator(".bd-sidenav a", has_text="Learning a cut function")
    expect(entry).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").click()
    expect(entry).to_be_in_viewport()


def test_search_finds_a_table_by_its_number(page):
    page.goto("search.html?q=Table+7")
    page.locator("#search-results a[href*='welfare.html#']").first.click()
    expect(page.locator(":target")).to_contain_text("Paper, Table 7.")
    expect(page.locator(":target")).to_be_in_viewport()


MODELS_IN_FIGURES = {  # by chapter, and by the start of a figure's description
    ("coverage", "Loss curves of two EDSFs"): ["EDSF, 4 layers", "EDSF, 3 layers"],
    ("coverage", "Loss curves of two DSFs"): ["DSF, 3 layers", "DSF, 3 layers, broadcast"],
    ("r_sweep", "Test loss against r"): ["EDSF, 3 layers"],
    ("cut", "The EDSF's"): ["EDSF, 4 layers"],
    ("cut", "The DSF's"): ["DSF, 4 layers"],
    ("dsf_baseline", "Test losses"): [f"DSF, {n} layers{fault}" for n in (3, 4) for fault in ("", ", broadcast")],
    ("welfare", "Bars of efficiency"): [],
    ("continuous_greedy", "Welfare, running time"): ["gradient ascent", "continuous greedy", "allocate"],
    ("thesis_autoencoder", "Four loss curves"): ["the thesis's model"],
    ("thesis_optimizer", "Values of twenty"): ["thesis, 50 steps", "ours", "ours, feasible"],
    ("thesis_optimizer", "Mean value"): ["thesis, 50 steps", "thesis, one step", "ours", "ours, feasible"],
    ("real_data", "The errors"): ["our EDSF", "our DSF"],
    ("search", "Regret falls"): ["Search", "trusting the model"],
    ("auctions", "Efficiency loss"): ["our auction", "the paper's method"],
}
FEWEST_PIXELS = 5  # fewer could be an accident of blending


def model_colours_in(png):
    """Black and grey do not count, as axes and text have them too."""
    counts = Image.open(io.BytesIO(png)).convert("RGB").getcolors(2**24)
    found = {"#" + bytes(rgb).hex().upper() for count, rgb in counts if count >= FEWEST_PIXELS and len(set(rgb)) > 1}
    return found & {look["color"] for look in MODEL_LOOKS.values()}


def test_a_model_has_one_colour_in_every_figure(page):
    for (chapter, description), models in MODELS_IN_FIGURES.items():
        page.goto(f"notebooks/{chapter}.html")
        sources = page.locator(f'article img[alt^="{description}"]').evaluate_all("all => all.map(img => img.src)")
        assert sources, description
        wanted = {MODEL_LOOKS[model]["color"] for model in models}
        for source in sources:
            assert model_colours_in(page.request.get(source).body()) == wanted, source


TABLES = """[...document.querySelectorAll('.edsf-text table')].map(table =>
    [table.closest('.edsf-text').querySelector('.edsf-caption').innerText, table.innerText])"""


def test_a_table_of_results_says_which_are_ours_and_counts_its_trials(page):
    beside_published = 0
    for chapter in set(CHAPTERS) - {"theory", "from_scratch", "thesis_background"}:
        page.goto(f"notebooks/{chapter}.html")
        for caption, text in page.evaluate(TABLES):
            if "±" in text:
                assert re.search(r"\d+ (of our )?(trials|auctions|instances|functions|seeds|draws|training)", caption)
            if "published" in text:
                beside_published += 1
                assert re.search(r"\bours\b|\bour run\b", text), caption
    assert beside_published >= 15


def test_the_first_page_explains_its_terms_and_links_each_claim(page):
    page.goto("book/start.html")
    expect(page.locator("article strong", has_text=re.compile("^E?DSF$"))).to_have_count(2)
    claims = page.locator("article ul > li").all()
    assert len(claims) >= 5 and all(claim.locator("a[href*='#']").count() for claim in claims)
    assert model_colours_in(page.request.get("_images/errors.png").body()) == {
        MODEL_LOOKS[model]["color"] for model in ("paper's recipe", "EDSFRegressor")
    }


def test_errata_link_to_their_evidence(page):
    page.goto("book/errata.html")
    links = page.evaluate("[...document.querySelectorAll('article td a')].map(a => a.href)")
    assert len(links) > 15 and all("#" in link for link in links)


def test_charts_respond_without_a_kernel(page):
    page.goto("notebooks/theory.html")
    expect(page.locator(".edsf-chart")).to_contain_text("The set is worth 3")
    page.locator(".edsf-chart input[type=checkbox]").nth(1).check()
    expect(page.locator(".edsf-chart")).to_contain_text("The set is worth 4")
    page.goto("notebooks/from_scratch.html")
    chart = page.locator(".edsf-chart").last
    points = chart.locator(".mark-symbol")
    before = points.inner_html()
    chart.locator("input[type=range]").fill("1")
    assert points.inner_html() != before
    solution = page.locator("details", has_text="Solution").first
    expect(solution.locator("pre")).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("pre")).to_be_visible()
