// Runs before Neo4j Browser starts, and leaves our stylesheet and saved queries where it looks for them.
// The address gives only the identity's name, never a query: any web page can link here.
function prepare({ style, questions }) {
  const OURS = "identity-substrate";
  const identity = new URLSearchParams(location.hash.slice(1)).get("identity") || "default";
  const queries = questions.map((text) => text.replaceAll("$identity", () => JSON.stringify(identity)));

  function update(name, empty, change) {
    let stored;
    try {
      stored = JSON.parse(localStorage.getItem(`neo4j.${name}`));
    } catch {}
    localStorage.setItem(`neo4j.${name}`, JSON.stringify(change(stored || empty)));
  }

  // Later rules win, so ours keep their order as well as their values.
  update("grass", {}, (rules) => ({ ...style, ...rules, ...style }));
  update("documents", [], (saved) => [
    ...queries.map((content, n) => ({ id: `${OURS}-${n}`, content })),
    ...saved.filter(({ id }) => !String(id).startsWith(OURS)),
  ]);
  update("settings", {}, (settings) => ({
    showSampleScripts: false,
    showWheelZoomInfo: false,
    ...settings,
    initCmd: queries[0],
    // The queries choose their links; Browser would add those that have ended.
    autoComplete: false,
    allowCrashReports: false,
    allowUserStats: false,
  }));
  update("udc", {}, (usage) => ({ ...usage, consentBannerShownCount: 5 }));

  // Browser has no setting that opens the saved queries, makes a graph tall, or centres it beside the side panel.
  new MutationObserver((_, observer) => {
    const star = document.querySelector('[data-testid="navigationFavorites"]');
    if (!star) return;
    observer.disconnect();
    star.click();
  }).observe(document.documentElement, { childList: true, subtree: true });
  document.head.appendChild(document.createElement("style")).textContent = `
    [data-testid="frame"] div:has(#svg-vis) { max-height: none !important; }
    div:has(> #svg-vis) { min-height: calc(100vh - 160px); }
    #svg-vis .neod3viz { translate: -150px; overflow: visible; }`;

  addEventListener("hashchange", () => location.reload());
}
