"""What the scripts and styles add to the forms, on a small phone and with no daemon."""

import os
import shutil
import threading

import pytest
from playwright.sync_api import expect

from edgeface.demo.live import free_port
from edgeface.web.phones import Phones
from edgeface.web.server import listen
from edgeface.web.site import Site
from rig.door import PATIENCE
from rig.site import PHONE, chromium
from tests.houses import House

expect.set_options(timeout=2 * PATIENCE * 1000)
SMALL_PHONE = PHONE | {"viewport": {"width": 320, "height": 640}}


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not shutil.which("chromium"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    web = f'[web]\nhost = "127.0.0.1"\nplain_http = true\nport = {(port := free_port())}'
    owner = House(tmp_path_factory.mktemp("house"), config=web).owner
    server = listen(Site(owner.config))
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        with chromium() as browser:
            page = browser.new_page(**SMALL_PHONE, base_url=f"http://127.0.0.1:{port}")
            page.set_default_timeout(PATIENCE * 1000)
            page.goto(f"/pair/{Phones(owner).invite(None)}")
            page.get_by_role("button", name="Pair this phone").click()
            expect(page.get_by_role("navigation")).to_be_visible()
            yield page
    finally:
        server.stop()


def test_dates_and_times_have_room(page):
    page.goto("/people/add")
    page.get_by_text("Limit their hours").click()
    for label in ("From", "Last day", "Ending at"):
        assert page.get_by_label(label).first.bounding_box()["width"] > 200


def test_the_region_is_dragged_by_a_corner_and_by_an_edge(page):
    page.goto("/door/aim")
    page.locator("figcaption").evaluate("(caption) => caption.remove()")  # there is no camera
    picture = page.locator("canvas").bounding_box()

    def drag(*points):
        for step, (x, y) in zip((page.mouse.down, page.mouse.up), points, strict=True):
            page.mouse.move(
                picture["x"] + x * picture["width"], picture["y"] + y * picture["height"]
            )
            step()
        return [
            float(page.locator(f"[name={edge}]").input_value())
            for edge in ("left", "top", "right", "bottom")
        ]

    assert drag((0.3, 0.3), (0.7, 0.8)) == pytest.approx([30, 30, 70, 80], abs=1)
    assert drag((0.3, 0.3), (0.1, 0.2)) == pytest.approx([10, 20, 70, 80], abs=1)
    assert drag((0.7, 0.5), (0.9, 0.6)) == pytest.approx([10, 20, 90, 80], abs=1)


def test_an_export_follows_the_filter_before_it_is_shown(page):
    page.goto("/visits")
    page.get_by_text("Filter", exact=True).click()
    page.get_by_label("What happened").select_option("denied")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    assert "outcome=denied" in download.value.url
