"""What a person does on the page or in the widget, and what they would notice."""

from importlib.resources import files

from playwright.sync_api import expect

PHONE = {"width": 375, "height": 700}
_AXE = """async () => {
  const widget = document.querySelector("arklex-search");
  const app = widget?.shadowRoot.firstChild ?? document.documentElement;
  const faults = [];
  for (const [scheme, runOnly] of [["light"], ["dark", ["color-contrast"]]]) {
    app.style.colorScheme = scheme;
    const options = { runOnly, preload: false, resultTypes: ["violations"] };
    const { violations } = await axe.run(widget ?? document, options);
    for (const { id, nodes } of violations) faults.push([scheme, id, nodes[0].html]);
  }
  app.style.colorScheme = "";
  return faults;
}"""


def field(page):
    return page.locator(".composer textarea")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def send(page, message):
    field(page).fill(message)
    field(page).press("Enter")


def ask(page, message):
    """Send it, and wait until its turn is over."""
    send(page, message)
    expect(page.locator(".turn").last.locator(".question")).to_have_text(message)
    expect(page.locator(".composer [type=submit]")).to_have_attribute("aria-disabled", "false")
    return page.locator(".turn").last


def accessibility_faults(page):
    """All that axe finds, however slight, in light and in dark."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(files("axe_playwright_python").joinpath("axe.min.js").read_text() + ";0")
    return page.evaluate(_AXE)
