"""Opening a notebook: what is shown before Python is there, and when it does not come."""

import json

from . import visitor
from .test_notebooks import EXERCISES, SAMPLE

NO_DELAY = "{ const usual = setTimeout; window.setTimeout = (f, ms, ...more) => usual(f, ms === 5000 ? 0 : ms, ...more) }"  # noqa: E501


def python_files(server):
    listing = json.loads((server.folder / "lab/static/pyodide/files.json").read_bytes())
    return {role: file["name"] for role, file in listing["files"].items()}


def test_a_lesson_reads_well_without_python_and_a_failed_download_is_said(sample, visit, tmp_path):
    server, profile = visit(sample)
    name = f"lab/static/pyodide/{python_files(server)['libraries']}"
    (tmp_path / "cut").write_bytes((sample.folder / name).read_bytes()[:3_000_000])
    server.replaced[name] = tmp_path / "cut"
    profile.add_init_script(
        """new MutationObserver(() => (window.said ??= new Set())
            .add(document.querySelector("#course-bar [role=status]")?.textContent))
            .observe(document, { childList: true, subtree: true })"""
    )
    notebook = visitor.Notebook(profile, server, SAMPLE)
    page = notebook.page
    page.get_by_text("Python could not start, because").wait_for()
    assert "Downloading Python: " in page.evaluate("[...said].join()")
    (worker,) = (worker for worker in page.workers if "kernel.js" in worker.url)
    late = "postMessage({ python: { state: 'downloading', done: 1, total: 2 } })"
    worker.evaluate(late)  # the other files go on arriving
    page.wait_for_timeout(300)
    assert page.get_by_text("Try again").is_visible()
    outputs = [output for cell in notebook.cells() for output in cell.get("outputs", [])]
    stored = json.loads((sample.course / SAMPLE).read_bytes())["cells"]
    lines = [
        o["data"]["text/markdown"]
        for c in stored
        for o in c.get("outputs", [])
        if "text/markdown" in o.get("data", {})
    ]
    shown = [
        output["data"]["text/markdown"]
        for output in outputs
        if "text/markdown" in output.get("data", {})
    ]
    assert len(lines[0]) > 1 and shown == ["".join(each) for each in lines]
    page.locator(".jp-TableOfContents-content, .jp-NotebookPanel h2").first.wait_for(
        state="attached"
    )

    del server.replaced[name]
    with page.expect_navigation():
        page.click("text=Try again")
    notebook.wait_until_open()
    assert notebook.run(notebook.find("SEED = 0"), "6 * 7") == "42"
    assert not page.locator("#course-bar .alarm").count()


def test_python_is_fetched_while_reading_unless_the_browser_saves_data(sample, browser, tmp_path):
    with visitor.host(sample.folder) as server:
        large = set(python_files(server).values())
        with browser.new_context(**visitor.options(server)) as profile:
            profile.add_init_script(NO_DELAY)
            profile.add_init_script(
                "Object.defineProperty(navigator.connection, 'saveData', { value: true })"
            )
            visitor.Tab(profile).page.goto(
                f"{server.url}docs/students.html", wait_until="networkidle"
            )
            assert not large & {path.name for path in server.served}

        with visitor.lasting_profile(browser, server, tmp_path) as profile:
            page = visitor.Tab(profile).page
            page.add_init_script(NO_DELAY)
            page.goto(f"{server.url}docs/students.html")
            page.wait_for_function("Object.values(sessionStorage).includes('fetched')")
            assert large <= {path.name for path in server.served}
            server.served.clear()
            notebook = visitor.Notebook(profile, server, EXERCISES)
            assert notebook.run(notebook.find("Checks(")) == ""
            assert not large & {path.name for path in server.served}

            # On a return visit, Python starts before JupyterLite asks for it, but only once.
            notebook.reload()
            assert notebook.run(notebook.find("Checks("), "import os\nos.listdir()") == str(
                [EXERCISES[10:]]
            )
            assert len(notebook.page.workers) == 1 and notebook.errors == []


LATE_REGISTRATION = """{
    const { prototype } = ServiceWorkerContainer, { register } = prototype;
    prototype.register = async function (...options) {
        while (!window.jupyterapp?.shell.currentWidget?.context) await new Promise(r => setTimeout(r, 50));
        await new Promise(r => setTimeout(r, 2000));
        return register.apply(this, options);
    };
}"""  # noqa: E501


def test_python_sees_the_files_even_if_the_service_worker_is_late(sample, visit):
    server, profile = visit(sample)
    profile.add_init_script(LATE_REGISTRATION)
    notebook = visitor.Notebook(profile, server, EXERCISES)
    for _ in range(2):  # JupyterLite registers it anew on the second visit
        assert EXERCISES[10:] in notebook.run(notebook.find("import "), "import os\nos.listdir()")
        notebook.reload()


def test_python_starts_in_a_browser_that_refuses_service_workers(sample, visit):
    server, profile = visit(sample)
    profile.add_init_script("ServiceWorkerContainer.prototype.register = () => Promise.reject()")
    notebook = visitor.Notebook(profile, server, EXERCISES)
    assert notebook.run(notebook.find("Checks("), "6 * 7") == "42"
