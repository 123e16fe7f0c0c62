// <script src="https://bot.example.org/widget.js" data-key="SITE_KEY" data-identity="JWT" async>

((script) =>
  import(new URL("static/panel.js", script.src).href)
    .then(({ addWidget }) => addWidget(script))
    .catch((error) => {
      const { origin } = new URL(script.src);
      const needs = `${location.origin} in server.allowed_origins, and ${origin} in this page's script-src and connect-src`;
      console.error(`The chat did not load. It needs ${needs}.`, error);
    }))(document.currentScript);
