import re
import subprocess
import sys

from playwright.sync_api import expect

from .site import ENDLESS, MARKUP, ODD_CELL, ODD_COLUMN, ODD_TABLE, PASSWORD


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def submit(page, sql, action="Run"):
    page.get_by_label("SQL").fill(sql)
    button(page, action).click()


def finish(page, sql, action="Run"):
    submit(page, sql, action)
    expect(button(page, "Stop")).to_be_disabled()


def cells(page):
    return page.locator("#output td").all_text_contents()


def activity_row(page, text):
    page.get_by_role("link", name="Activity").click()
    return page.locator("#queries tr", has_text=text)


def test_the_catalog_lists_filters_and_previews(page):
    tables = page.locator(".table:visible > summary")
    expect(tables).to_have_text([ODD_TABLE, "sales"])
    page.get_by_label("Filter tables").fill("nothing")
    expect(page.get_by_text("No table matches")).to_be_visible()
    page.get_by_label("Filter tables").fill("MAIN.sal")
    expect(tables).to_have_text(["sales"])
    tables.press("Enter")
    expect(page.locator(".column .name")).to_have_text(["id", "card", "region"])
    expect(page.locator(".column small")).to_have_text(["BIGINT", "VARCHAR", "VARCHAR"])
    button(page, "Preview rows").press("Enter")
    expect(page.get_by_role("status")).to_have_text(re.compile(r"^100 rows · \d"))


def test_names_and_values_stay_text(page):
    page.locator("summary", has_text=MARKUP).click()
    button(page, "Preview rows").click()
    expect(page.locator("#output td")).to_have_text([ODD_CELL])
    expect(page.locator("#output th .name")).to_have_text([ODD_COLUMN])
    preview = page.get_by_label("SQL").input_value()

    page.get_by_label("SQL").fill("")
    page.locator(".column").click()
    expect(page.get_by_label("SQL")).to_have_value('"<script>alert(""column"")</script>"')

    finish(page, preview, "Analyze")
    expect(page.locator(".scan h3")).to_contain_text(ODD_TABLE)
    assert page.locator("main :is(img, svg, script)").count() == 0
    finish(page, f"SELECT CAST('{MARKUP}' AS INTEGER)")
    expect(page.get_by_role("alert")).to_contain_text(MARKUP)
    expect(activity_row(page, "AS INTEGER").locator("code")).to_contain_text(MARKUP)
    assert page.locator("main :is(img, svg, script)").count() == 0


def test_values_are_exact(page):
    values = {
        "9223372036854775807": "9223372036854775807",
        "18446744073709551615::UBIGINT": "18446744073709551615",
        "-1234567890123456789012345.6780": "-1234567890123456789012345.6780",
        "0.1::DOUBLE + 0.2": "0.30000000000000004",
        "'nan'::DOUBLE": "NaN",
        "NULL": "NULL",
        "'NULL'": "NULL",
        "''": "",
        "' a' || chr(10) || chr(0)": r" a\n\u0000",
        r"'\x00a\xFF'::BLOB": r"\x00a\xFF",
        "{'a': [9007199254740993, NULL]}": '{"a":[9007199254740993,null]}',
        "TIMESTAMP_NS '2024-02-29 01:02:03.123456789'": "2024-02-29 01:02:03.123456789",
        "TIMESTAMPTZ '2024-01-01 00:00:00.000001+00'": "2024-01-01 09:00:00.000001+09:00",
    }
    finish(page, "SET timezone = 'Asia/Tokyo'")
    finish(page, "SELECT " + ", ".join(values))
    assert cells(page) == list(values.values())
    expect(page.locator("#output .null")).to_have_count(1)

    finish(page, "SELECT repeat('ab', 500) AS long")
    button(page, "Show the whole value").click()
    expect(page.get_by_role("dialog").locator("pre")).to_have_text("ab" * 500)


def test_the_keyboard_runs_the_selection(page):
    editor = page.get_by_label("SQL")
    editor.fill("SELECT 1\nSELECT 2")
    editor.press("Shift+Home")
    editor.press("Control+Enter")
    expect(page.locator("#output td")).to_have_text(["2"])


def test_cut_empty_and_failed_results_say_so(page):
    finish(page, "FROM range(5000)")
    expect(page.locator("#output .notice")).to_contain_text("limit of 1,000 rows")
    finish(page, "FROM sales WHERE id < 0")
    expect(page.locator("#output")).to_contain_text("No rows")
    late = "CASE WHEN i < 3 THEN i WHEN i = 900000 THEN error('late fault') END"
    finish(page, f"FROM (SELECT {late} AS n FROM range(1000000) t(i)) WHERE n IS NOT NULL")
    expect(page.get_by_role("alert")).to_contain_text("late fault")
    expect(page.get_by_role("status")).to_contain_text("Failed")
    assert cells(page) == []


def test_skipped_files_show_unless_a_policy_hides_them(visit, page, guarded, lake):
    backup = lake / "sales" / "region=west" / "part.parquet.bak"
    backup.write_bytes(backup.with_suffix("").read_bytes())
    try:
        finish(page, "SELECT count(*) FROM sales")
        assert cells(page) == ["400"]
        expect(page.locator("#output .notice")).to_contain_text("region=west/part.parquet.bak")
        finish(page, "FROM sales", "Explain")
        expect(page.locator(".scan")).to_contain_text("region=west/part.parquet.bak")

        page = visit(guarded, http_credentials={"username": "ana", "password": PASSWORD})
        for action, shown in [("Run", "hidden"), ("Explain", "policy")]:
            finish(page, "SELECT card FROM sales", action)
            expect(page.locator("#output")).to_contain_text(shown)
            expect(page.locator("#output")).not_to_contain_text("west")
    finally:
        backup.unlink()


def test_the_plan_shows_what_was_pushed_and_pruned(page):
    sql = "SELECT card FROM sales WHERE region = 'east' AND id >= 75 AND md5(card) > '1' ORDER BY 1"
    finish(page, sql, "Explain")
    expect(page.locator(".scan .pushed")).to_contain_text("id >= 75")
    expect(page.locator(".scan .pushed")).not_to_contain_text("md5")
    expect(page.locator(".remainder")).to_contain_text("md5")
    expect(page.locator(".endpoints b")).to_have_text("1")
    expect(page.locator(".bar")).to_have_text(["partitions kept1 of 4"])
    finish(page, sql, "Analyze")
    expect(page.locator(".bar")).to_have_text(
        ["partitions kept1 of 4", "files read1 of 4", "row groups read1 of 4"]
    )
    finish(page, "FROM sales a JOIN sales b USING (id)", "Analyze")
    expect(page.locator(".scan .name")).to_have_text(["lake.main.sales", "lake.main.sales#2"])


def test_stop_cancels_the_query_on_the_server(visit, site, page):
    submit(page, f"/* stopped */ {ENDLESS}")
    row = activity_row(visit(site), "/* stopped */")
    expect(row.locator(".badge")).to_have_text("running")
    button(page, "Stop").click()
    expect(page.get_by_role("status")).to_contain_text("Stopped")
    expect(row.locator(".badge")).to_have_text("cancelled")


def test_activity_cancels_a_flight_query(site, page):
    read = "import sys; from pyarrow import flight as f; "
    read += "f.connect(sys.argv[1]).do_get(f.Ticket(sys.argv[2])).read_all()"
    command = [sys.executable, "-c", read, site.gateway.url, f"/* flight */ {ENDLESS}"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as client:
        try:
            row = activity_row(page, "/* flight */")
            button(row, "Cancel").click()
            assert "FlightCancelledError" in client.communicate(timeout=30)[1]
        finally:
            client.kill()
    expect(row.locator(".badge")).to_have_text("cancelled")
    expect(page.locator("#queries")).not_to_contain_text("system.queries")


def test_streams_are_listed_as_they_appear(site, page):
    page.get_by_role("link", name="Streams").click()
    expect(page.get_by_text("No streams")).to_be_visible()
    with site.gateway.connect() as flight, flight.cursor() as cursor:
        cursor.execute("CREATE STREAM billing AS SELECT id FROM sales")
    expect(page.locator("#streams td")).to_contain_text(["billing", "idle", "sales", "SELECT id"])


def test_a_user_sees_only_what_is_granted(visit, guarded):
    page = visit(guarded, http_credentials={"username": "ana", "password": PASSWORD})
    expect(page.locator("#identity")).to_contain_text("ana")
    expect(page.locator(".table > summary", has_text="sales")).to_be_visible()
    expect(page.locator("#catalog")).not_to_contain_text(MARKUP)
    finish(page, "SELECT id, card FROM sales ORDER BY id")
    assert cells(page) == ["0", "hidden", "1", "hidden"]
    finish(page, "FROM sales", "Analyze")
    expect(page.locator(".scan")).to_be_visible()
    finish(page, "FROM other")
    expect(page.get_by_role("alert")).to_contain_text("PermissionDenied")
