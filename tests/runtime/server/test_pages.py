from tests.browser import open_page
from tests.runtime.server.serving import INTENTS, running


def test_the_demo_and_the_docs_in_a_browser():
    with running(token="sécret") as client, open_page(str(client.base_url)) as page:

        def submit(field, value, verdict):
            page.fill(field, value)
            page.press(field, "Enter")
            page.locator("#verdict", has_text=verdict).wait_for()

        submit("#text", "ship it to NYC", "needs its token")
        submit("#token", "other", "token is wrong")
        submit("#token", "sécret", "In scope: ship")
        assert page.locator("#ranking tr").first.inner_text().split() == ["ship", "50.0%"]
        assert page.locator("#slots td").all_inner_texts() == ["city (to)", "NYC", "New York"]

        submit("#text", "my boiler is leaking", "Out of scope: unsure")
        assert page.inner_text("#verdict").endswith("Did you mean track or ship?")
        assert page.locator("#slots tr").count() == 0

        markup = INTENTS[-1]
        submit("#text", markup, f"In scope: {markup}")
        assert page.locator("#ranking td").first.inner_text() == markup
        assert page.locator("img").count() == 0

        page.click("text=API")
        page.get_by_role("heading", name="VersionedPrediction").wait_for()
        assert "POST /model/parse" in page.inner_text("body")
        assert "undefined" not in page.inner_text("body")
