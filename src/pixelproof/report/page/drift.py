"""The page of `drift`."""

from pixelproof.report.page.content import Exhibits
from pixelproof.report.page.pictures import album
from pixelproof.report.page.templating import fill
from pixelproof.run.drift import Drift

_PICTURE_BYTES = 2_000_000


def drift_page(drift: Drift, exhibits: Exhibits) -> str:
    paths = [each.path for each in drift.most_changed]
    return fill(
        "drift.html",
        drift=drift,
        findings=drift.findings,
        exhibits=exhibits,
        pictures=album(exhibits, {}, large=paths, small=(), most_bytes=_PICTURE_BYTES),
        data={},
    )
