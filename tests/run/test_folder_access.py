import stat

from pixelproof.run.folder import Destination


def test_a_run_is_never_inside_a_private_folder_whose_access_it_would_inherit(tmp_path):
    ordinary = tmp_path / "ordinary"
    ordinary.mkdir()

    with Destination(tmp_path / "run", "").draft() as draft:
        modes = {stat.S_IMODE(each.stat().st_mode) for each in (ordinary, draft, draft.parent)}

    assert len(modes) == 1
