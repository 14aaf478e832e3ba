// Small faults of JupyterLite, each mended from outside.
import { joined } from "./files.js";

const STOP_AFTER = 1000; // milliseconds

// A notebook's file holds an output's text as a list of lines. Jupyter's server joins them, but
// JupyterLite does not, and shows Markdown with a comma before each line.
export function joinOutputLines(contents) {
  const get = contents.get.bind(contents);
  contents.get = async (...request) => {
    const file = await get(...request);
    const cells = file.path.endsWith(".ipynb") && Array.isArray(file.content?.cells) ? file.content.cells : [];
    for (const { data } of cells.flatMap((cell) => cell.outputs ?? [])) {
      for (const kind in data) if (!kind.endsWith("json")) data[kind] = joined(data[kind]);
    }
    return file;
  };
}

// JupyterLite finds a notebook's Python by name, and a lesson has the same name as its exercises.
export function nameSessionsByPath(sessions) {
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = (options, ...more) => startNew({ ...options, name: options.path }, ...more);
}

// A Python that starts before the service worker is registered would never see the student's files.
export function waitForFiles(sessions, serviceWorker) {
  const settled = navigator.serviceWorker && serviceWorker?.ready.catch(() => {});
  const startNew = sessions.startNew.bind(sessions);
  sessions.startNew = async (...request) => {
    await settled;
    return startNew(...request);
  };
}

// When Python's request for a file fails, JupyterLite sends no answer, and Python waits for ever.
// python/kernel.js turns this answer into an OSError.
export function answerFailedFileRequests({ prototype }) {
  const { processDriveRequest } = prototype;
  prototype.processDriveRequest = function (request) {
    return processDriveRequest.call(this, request).catch(() => "refused");
  };
}

// While the theme follows the system's, choosing one would only stop it from following.
export function applyChosenTheme(commands) {
  commands.commandExecuted.connect((_, { id, args, result }) => {
    if (id === "apputils:change-theme" && commands.isToggled("apputils:adaptive-theme")) {
      result.then(() => commands.isToggled("apputils:adaptive-theme") || commands.execute(id, args));
    }
  });
}

// On a small screen, the list of files would leave no room for the notebook.
export function makeRoom(app) {
  const collapse = () => innerWidth < 1000 && app.shell.collapseLeft();
  const afterStart = (_, { id, result }) => {
    if (id !== "docmanager:show-in-file-browser") return; // JupyterLite's last step
    app.commands.commandExecuted.disconnect(afterStart);
    Promise.all([result, app.restored]).then(collapse);
  };
  app.commands.commandExecuted.connect(afterStart);
  app.shell.currentChanged.connect(collapse);
}

// A browser cannot interrupt Python. It can only end it, and start another.
export function stopByRestarting(app, bar) {
  app.commands.commandExecuted.connect((_, { id }) => {
    const session = app.shell.currentWidget?.sessionContext;
    if (!id.includes("interrupt") || !session) return;
    const kernel = session.session?.kernel;
    if (kernel?.status !== "busy") return;
    const timer = setTimeout(async () => {
      await session.restartKernel();
      bar.notify("Stopped. Your notebook is kept, but Python had to start again: run your cells from the top.");
    }, STOP_AFTER);
    kernel.statusChanged.connect((_, status) => status === "idle" && clearTimeout(timer));
  });
}
