// What the course adds to JupyterLite.
import { Bar } from "./bar.js";
import { noticeCopies, takeCorrection } from "./current.js";
import { guardFiles } from "./guards.js";
import * as mending from "./mending.js";
import { publishProgress, recordVerdicts } from "./progress.js";
import { followFile, keepUnsavedOnRevert, saveEveryChange } from "./saving.js";
import { answerSummaries } from "./score.js";

export async function activate(app, Widget, DriveContentsProcessor, serviceWorker) {
  const { contents, sessions } = app.serviceManager;
  const bar = new Bar(app, new Widget());
  mending.joinOutputLines(contents);
  mending.nameSessionsByPath(sessions);
  mending.waitForFiles(sessions, serviceWorker);
  mending.applyChosenTheme(app.commands);
  mending.makeRoom(app);
  mending.answerFailedFileRequests(DriveContentsProcessor);
  mending.stopByRestarting(app, bar);
  app.docRegistry.addWidgetExtension("Editor", {
    createNew(_, context) {
      context.ready.then(() => keepSaved(context));
    },
  });
  app.docRegistry.addWidgetExtension("Notebook", {
    createNew(panel, context) {
      // In a window without the focus, JupyterLab would not take the notebook as the current one.
      panel.revealed.then(() => app.shell.currentWidget || panel.node.dispatchEvent(new Event("focus")));
      context.ready.then(() => {
        recordVerdicts(context);
        answerSummaries(panel);
        const correct = () => takeCorrection(contents, context, bar);
        keepSaved(context, correct);
        correct();
      });
    },
  });
  function keepSaved(context, afterReload) {
    followFile(contents, context, afterReload);
    keepUnsavedOnRevert(context);
    saveEveryChange(context, bar);
  }
  await guardFiles(contents, bar);
  noticeCopies(app, bar);
  publishProgress(contents);
}
