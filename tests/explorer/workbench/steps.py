import base64
import csv
import io
from pathlib import Path

# As a browser gives a dropped folder: as entries, whose children come a few at a time.
_DROP = """(tree) => {
    const entry = (path, content) => {
        const name = path.split("/").pop();
        if (typeof content === "string") {
            const bytes = Uint8Array.from(atob(content), (c) => c.charCodeAt());
            const file = (done) => done(new File([bytes], name));
            return { name, fullPath: path, isFile: true, file };
        }
        const left = Object.entries(content).map(([n, inner]) => entry(`${path}/${n}`, inner));
        return { name, createReader: () => ({ readEntries: (done) => done(left.splice(0, 2)) }) };
    };
    const items = Object.entries(tree).map(([name, content]) => (
        { kind: "file", webkitGetAsEntry: () => entry(`/${name}`, content) }
    ));
    const drop = new Event("drop", { bubbles: true, cancelable: true });
    [...document.querySelectorAll(".drop")].find((zone) => zone.offsetParent)
        .dispatchEvent(Object.assign(drop, { dataTransfer: { items } }));
}"""


def drop(page, tree):
    """`tree` has bytes for a file, and another such dict for a folder."""

    def packed(node):
        if isinstance(node, bytes):
            return base64.b64encode(node).decode()
        return {name: packed(child) for name, child in node.items()}

    page.locator(".drop:visible").wait_for()
    page.evaluate(_DROP, packed(tree))


def choose_files(page, files):
    with page.expect_file_chooser() as asked:
        page.locator(".drop:visible").get_by_role("button").click()
    asked.value.set_files([{"name": n, "mimeType": "", "buffer": c} for n, c in files.items()])


def button(page, name, **options):
    return page.get_by_role("button", name=name, **options).locator("visible=true")


def download(page, name):
    with page.expect_download() as started:
        button(page, name).click()
    return Path(started.value.path()).read_bytes()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode())))


def use_pixels_only(page):
    page.get_by_text("More options").locator("visible=true").click()
    page.get_by_role("textbox", name="Models", exact=True).fill("pixels")
