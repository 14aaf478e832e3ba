"""Live figures in JupyterLab, as a student's hand meets them."""

import jupytext
import pytest
from playwright.sync_api import expect

from .driver import NOTEBOOK, PATIENCE

expect.set_options(timeout=PATIENCE * 1000)
KERNEL = "window.jupyterapp.shell.currentWidget.sessionContext.session.kernel"

CELLS = """\
# %%
import comm, pathlib, time
from rlcourse import live
SEED = 0
def stall(*_):
    pathlib.Path("stalled").touch()
    time.sleep(1000)
comm.get_comm_manager().register_target("stall", stall)
def train(forever):
    try:  # as a neural run does
        pathlib.Path("training").touch()
        while forever:
            live.draw(live.Plot(live.Line([0, time.time() % 1])))
            time.sleep(0.01)
    except KeyboardInterrupt:
        pass
    return live.Plot(live.Line([0, 1]))

# %%
@live.figure(
    eta=live.Slider("a step size with a long name η", 0, 100, 10),
    k=live.Play("step k", 500, 5),
    tau=live.Stops("temperature τ", [1, 2, 3]),
    auto=live.Toggle("tune τ instead"),
    presets={"Bold": {"eta": 90}, "Tuned": {"auto": True}},
    unused={"tau": {"auto": True}},
    alt="A line.",
)
def line(eta, k, tau, auto):
    time.sleep(0.02)
    return live.Plot(live.Line([SEED, eta / (eta - 50)])), live.Readout({"eta": eta, "k": k})
line

# %%
@live.figure(forever=live.Toggle("for ever"), training=True, alt="A run.")
def learning(forever):
    return train(forever)
learning

# %%
if pathlib.Path("stall").exists():
    live.figure(training=True, alt="A run.")(lambda: train(True))

# %%
print("the last cell ran")
"""


@pytest.fixture(scope="module")
def lab(lab):
    notebook = jupytext.reads(CELLS, "py:percent")
    notebook.metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    jupytext.write(notebook, lab.server.folder / "figures.ipynb")
    lab.open("figures.ipynb")
    lab.run_all()
    return lab


@pytest.fixture
def line(lab):
    figure = lab.page.locator(".live-figure").first
    figure.get_by_role("button", name="Reset").click()
    expect(figure.locator("dd")).to_have_text(["10", "5"])
    return figure


def kernel(lab, call):
    lab.page.evaluate(f"{KERNEL}.{call}.then(() => 0)")


def test_keys_move_a_slider_and_not_the_notebook(lab, line):
    line.get_by_role("slider", name="long name").focus()
    cell = lab.page.evaluate(f"{NOTEBOOK}.activeCellIndex")
    for key in ("ArrowRight", "ArrowUp", "ArrowRight", "ArrowDown"):
        lab.page.keyboard.press(key)
    expect(line.locator("dd").first).to_have_text("12")
    assert lab.page.evaluate(f"{NOTEBOOK}.activeCellIndex") == cell
    line.get_by_role("button", name="Bold").press("Enter")
    expect(line.locator("dd").first).to_have_text("90")


def test_a_fast_drag_ends_on_its_last_frame_without_a_backlog(line):
    shown = line.evaluate(
        """figure => new Promise(resolve => {
            const slider = figure.querySelectorAll("[type=range]")[1], shown = [];
            new MutationObserver(() => {
                shown.push(figure.dataset.shown);
                if (figure.querySelectorAll("dd")[1].textContent === "400") resolve(shown);
            }).observe(figure, {attributeFilter: ["data-shown"]});
            for (let k = 100; k <= 400; k++) {
                slider.value = k;
                slider.dispatchEvent(new Event("input"));
            }
        })"""
    )
    assert len(shown) <= 2


def test_the_next_stop_is_in_the_page_before_the_hand_gets_there(lab, line):
    slider = line.get_by_role("slider", name="step k")
    slider.press("End")
    expect(line.locator("dd").last).to_have_text("500")
    at_once = """input => {
        const go = key => input.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
        const figure = input.closest(".live-figure"), before = +input.value;
        go("ArrowLeft");
        return figure.querySelectorAll("dd")[1].textContent == before - 1;
    }"""
    lab.page.wait_for_function(at_once, arg=slider.element_handle(), polling=1000)


@pytest.mark.parametrize("button, eta", [("Reset", "10"), ("Bold", "90")])
def test_a_button_during_play_stops_it_and_takes_effect(lab, line, button, eta):
    line.get_by_role("button", name="Play step k").click()
    expect(line.locator("dd").last).not_to_have_text("5")
    line.get_by_role("button", name=button).click()
    expect(line.locator("dd")).to_have_text([eta, "5"])
    lab.page.wait_for_timeout(400)
    assert line.locator("dd").all_text_contents() == [eta, "5"]
    assert line.get_by_role("button", name="Play step k").is_visible()


def test_sliders_stay_long_enough_at_any_window_width(lab, line):
    lab.page.evaluate("window.jupyterapp.shell.expandLeft()")
    for width in (900, 1366, 1400, 1440, 1280):
        lab.page.set_viewport_size({"width": width, "height": 720})
        lab.page.wait_for_timeout(200)
        assert min(s.bounding_box()["width"] for s in line.get_by_role("slider").all()) >= 130


def test_a_slider_without_effect_is_greyed_out(line):
    tau = line.get_by_role("slider", name="temperature")
    assert tau.is_enabled()
    line.get_by_role("button", name="Tuned").click()
    assert tau.is_disabled()


def test_an_error_is_shown_until_the_next_move(line):
    slider = line.get_by_role("slider", name="long name")
    slider.fill("50")
    expect(line.get_by_role("status")).to_contain_text("ZeroDivisionError")
    slider.press("ArrowRight")
    expect(line.get_by_role("status")).to_be_empty()


def test_a_changed_seed_is_pointed_out(lab, line):
    kernel(lab, "requestExecute({code: 'SEED = 1'}).done")
    line.get_by_role("button", name="Bold").click()
    expect(line.get_by_role("status")).to_contain_text("SEED has changed")
    kernel(lab, "requestExecute({code: 'SEED = 0'}).done")


MEANWHILE = {
    "nothing": "",
    "a cell": "requestExecute({code: 'stall()'})",
    "a cell that goes on": "requestExecute({code: `try: stall()\nexcept BaseException: pass`})",
    "a widget's message": "createComm('stall').open({})",
}


def wait_for(lab, file):
    for _ in range(10 * PATIENCE):
        if file.exists():
            return file.unlink()
        lab.page.wait_for_timeout(100)
    pytest.fail(f"{file.name} never came")


@pytest.mark.parametrize("meanwhile", MEANWHILE)
def test_interrupt_stops_training_in_the_background(lab, meanwhile):
    figure = lab.page.locator(".live-figure").nth(1)
    figure.get_by_role("checkbox").check()
    expect(figure).not_to_have_attribute("data-shown", "0")  # it grows
    if call := MEANWHILE[meanwhile]:
        lab.page.evaluate(f"void {KERNEL}.{call}")
        wait_for(lab, lab.server.folder / "stalled")
    kernel(lab, "interrupt()")
    expect(figure.get_by_role("status")).to_contain_text("Interrupted")
    kernel(lab, "requestKernelInfo()")
    figure.get_by_role("button", name="Reset").click()
    expect(figure.get_by_role("status")).to_be_empty()


def test_after_a_restart_a_figure_keeps_its_picture_and_says_what_to_do(lab, line):
    kernel(lab, "restart()")
    expect(line.get_by_role("status")).to_contain_text("Run All")
    assert line.locator("svg text").first.is_visible()
    assert lab.page.locator(".jupyter-widgets-disconnected").count() == 0  # the broken chain


def test_interrupt_stops_run_all_in_a_training_cell(lab):
    lab.open("figures.ipynb")
    lab.run_all()
    started = lab.server.folder / "training"
    started.unlink()
    (lab.server.folder / "stall").touch()
    lab.page.evaluate(f"{NOTEBOOK}.activeCellIndex = 3")
    lab.page.evaluate("void window.jupyterapp.commands.execute('notebook:run-all-below')")
    wait_for(lab, started)
    kernel(lab, "interrupt()")
    outputs = lab.page.locator(".jp-OutputArea")
    expect(outputs.nth(3)).to_contain_text("was interrupted. Run its cell again")
    kernel(lab, "requestKernelInfo()")
    assert "the last cell ran" not in outputs.nth(4).text_content()
