// Runs in JupyterLite's page before JupyterLite does. The build puts the values in.
(({ kernel, oldCopy }) => {
  // Left to itself, a browser would go on using last week's lists of files for days.
  const usualFetch = fetch;
  window.fetch = (what, options) => {
    const changes = /\.(json|ipynb|md)$/.test(new URL(what.url ?? what, location).pathname);
    return usualFetch(what, changes ? { ...options, cache: "no-cache" } : options);
  };

  // On a first visit JupyterLite adds its stores one by one, and each addition closes the database
  // under the others. In Firefox that can leave the notebook without Python. So make them at once.
  const opening = indexedDB.open(`JupyterLite Storage - ${new URL("..", location).pathname}`);
  opening.onupgradeneeded = () => {
    for (const store of ["files", "counters", "checkpoints", "settings", "local-forage-detect-blob-support"]) {
      opening.result.createObjectStore(store);
    }
  };
  opening.onsuccess = () => opening.result.close();

  // A bookmark of an old corrected copy means the current notebook, which takes in that copy's work.
  const search = location.search.replace(new RegExp(`${oldCopy}(?=\\.ipynb)`), "");
  history.replaceState(history.state, "", location.pathname + search + location.hash);

  // JupyterLite says nothing while Python loads or when that fails, and has no option for its
  // worker. So it gets ours, whose news goes to the bar at the top of the page.
  const Usual = Worker;
  function kernelWorker() {
    const worker = new Usual(new URL(`../${kernel}`, location), { type: "module" });
    let hasFailed = false;
    const tell = (news) => {
      if (hasFailed) return; // the other files go on arriving, and their news would hide the failure
      hasFailed = news.state === "failed";
      dispatchEvent(new CustomEvent("course-python", { detail: (window.coursePython = news) }));
    };
    worker.addEventListener("message", ({ data }) => data?.python && tell(data.python));
    worker.addEventListener("error", (error) => {
      if (!error.message) tell({ state: "failed", reason: "the connection failed" }); // it never ran
    });
    worker.terminate = () => {
      Usual.prototype.terminate.call(worker);
      tell({ state: "ended" });
    };
    return worker;
  }
  // Python reaches the student's files through the service worker, which a first visit still lacks.
  const isReturning = navigator.serviceWorker?.controller && !crossOriginIsolated;
  const early = isReturning && search.includes(".ipynb") ? [kernelWorker()] : [];
  window.Worker = new Proxy(Usual, {
    construct: (_, [url, options]) =>
      String(url).includes("comlink.worker") ? (early.pop() ?? kernelWorker()) : new Usual(url, options),
  });
})(VALUES);
