import os

# NiceGUI deletes clients that have waited a minute. This makes it do so during a page's import.
SLOW_IMPORT = """
import sys

class Slow:
    def find_spec(self, name, *_):
        if name == "pixelproof.explorer.pages.light":
            sys.modules["nicegui"].Client.prune_instances(client_age_threshold=0)
            print("pruned", file=sys.stderr, flush=True)

sys.meta_path.insert(0, Slow())
"""


def test_a_page_opens_however_long_its_imports_take(page, start_explorer, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SLOW_IMPORT)
    paths = filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")])
    server = start_explorer(env={"PYTHONPATH": os.pathsep.join(paths)})
    assert page.goto(server.url("light")).status == 200
    page.wait_for_function("() => window.did_handshake")
    assert "pruned" in server.log.read_text()
