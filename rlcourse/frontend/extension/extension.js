// What JupyterLite loads. The rest is plain modules, so the extension needs no build.
(() => {
  const here = document.currentScript.src;
  const main = import(new URL("main.js", here));
  let shared; // JupyterLab's modules
  const load = async (name) => (await Object.values(shared[name])[0].get())();

  async function activate(app, serviceWorker) {
    const href = new URL("browser.css", here);
    document.head.append(Object.assign(document.createElement("link"), { rel: "stylesheet", href }));
    const [widgets, services] = await Promise.all(["@lumino/widgets", "@jupyterlite/services"].map(load));
    await (await main).activate(app, widgets.Widget, services.DriveContentsProcessor, serviceWorker);
  }

  const plugin = { id: "rlcourse-browser:plugin", autoStart: true, activate };
  window._JUPYTERLAB ??= {};
  window._JUPYTERLAB["rlcourse-browser"] = {
    init: async (scope) => void (shared = scope),
    async get() {
      const optional = [(await load("@jupyterlite/apputils")).IServiceWorkerManager];
      return () => ({ __esModule: true, default: { ...plugin, optional } });
    },
  };
})();
