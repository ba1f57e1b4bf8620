"""What the browser tests share."""

from axe_playwright_python.sync_playwright import Axe

LATENCY_MS = 400
_TWO_CLICKS = "button => { button.click(); setTimeout(() => button.click(), 150) }"


def sign_in(page, password):
    page.get_by_label("Password", exact=True).fill(password)
    page.get_by_label("Name").fill("manager")
    page.keyboard.press("Enter")


def twice(page, button):
    """On a slow link, the second click comes when the hub has the first and the browser has no answer yet."""
    link, sent = page.context.new_cdp_session(page), []
    conditions = {"offline": False, "downloadThroughput": -1, "uploadThroughput": -1}
    link.send("Network.enable")
    link.send("Network.emulateNetworkConditions", conditions | {"latency": LATENCY_MS})
    link.on("Network.requestWillBeSent", lambda event: sent.append(event["request"]["method"]))
    with page.expect_event("load"):
        button.evaluate(_TWO_CLICKS)
    link.detach()
    assert sent.count("POST") == 2


def violations(page):
    found = Axe().run(page).response["violations"]
    return [(page.url, each["id"], each["nodes"][0]["html"]) for each in found]
