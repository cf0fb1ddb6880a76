"""Images. Each finding has a row for the image, since one in a template is on every page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from sitewalk.config.values import SIZE
from sitewalk.extract.assets import INVALID
from sitewalk.reports.audit.checks.check import (
    Check,
    OnPage,
    Places,
    adjustable,
    is_lost,
    listed,
    outcome,
)
from sitewalk.reports.facts import Facts, ImagesFacts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store.parts import scan_links

_NOT_REQUESTED = "the images were not requested (crawl with --check-assets)"


def lacking(sources: Callable[[ImagesFacts], tuple[str, ...]]) -> OnPage:
    """Return a rule that gives a row for each image that `sources` picks."""

    def found_on(page: Facts) -> tuple[str, ...]:
        return sources(page.images) if page.images else ()

    class ByImage(OnPage):
        """Asked of one page, it names that page's images."""

        def __call__(self, site: SiteModel) -> Iterable[Affected]:
            places = Places()
            for page in site.html_pages:
                for source in found_on(page):
                    if source:
                        places.add(source, page)
                    else:
                        places.add(page.url, page, "an image with no src")
            return places

    def of_page(page: Facts) -> str | None:
        found = found_on(page)
        return listed(found) if found else None

    return ByImage(of_page)


def _is_asked_for(site: SiteModel) -> bool:
    return site.store.options.scope.check_assets


def _answers(site: SiteModel) -> list[tuple[Affected, Facts | None]]:
    """Each image with the pages that hold it, and what it answered."""
    places = Places()
    if site.stats.checked or _is_asked_for(site):
        for seq, assets in scan_links(site.store, "assets", lambda text: '"img"' in text):
            if page := site.at(seq):
                for asset in assets:
                    if asset.kind == "img" and asset.url != INVALID:
                        places.add(asset.url, page)
    return [(place, site.last_answer(place.url)) for place in places]


def _fault(site: SiteModel, image: Facts) -> str | None:
    if image.ok:
        return "it is an HTML page" if image.content_type in HTML_TYPES else None
    if image.error and image.redirect_to:
        return image.error.message
    return outcome(image) if is_lost(site, image) else None


def broken(site: SiteModel) -> Iterator[Affected]:
    for place, image in site.kept(_answers):
        if image and (fault := _fault(site, image)):
            yield Affected(place.url, f"{fault}, {place.detail}")


def _unjudged(site: SiteModel, is_unjudged: Callable[[Facts], object], what: str) -> str | None:
    answers = [image for _, image in site.kept(_answers)]
    if not (any(answers) or (answers and _is_asked_for(site))):
        has_images = any(page.images is None or page.images.total for page in site.html_pages)
        return _NOT_REQUESTED if has_images else None
    count = sum(1 for image in answers if image is None or is_unjudged(image))
    return f"{counted(count, 'image')} {what} (see sitewalk check)" if count else None


def _unanswered(site: SiteModel) -> str | None:
    return _unjudged(site, lambda image: not (image.ok or _fault(site, image)), "gave no answer")


def _unsized(site: SiteModel) -> str | None:
    return _unjudged(site, lambda image: image.ok and image.size is None, "gave no size")


@adjustable(200_000, SIZE)
def large(most: int) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        sized = [
            (image.size, place)
            for place, image in site.kept(_answers)
            if image and image.ok and image.size and image.size > most
        ]
        for size, place in sorted(sized, key=lambda each: -each[0]):
            yield Affected(place.url, f"{size / 1000:,.0f} KB, {place.detail}")

    title = f"Image over {most / 1000:,g} KB"
    fix = "Scale it to the size that is shown, and save it as WebP or AVIF."
    return Check(
        "image_large", "notice", title, fix, find, ("assets",), "image", _unsized, rows="target"
    )


CHECKS = (
    Check(
        "image_broken",
        "error",
        "Image does not load",
        "Restore the file, or change the page.",
        broken,
        ("assets",),
        "image",
        _unanswered,
        rows="target",
    ),
    large,
    Check(
        "image_alt_missing",
        "warning",
        "Image has no alt",
        'Describe it in alt, or write alt="" if it is decoration.',
        lacking(lambda images: images.without_alt),
        ("images",),
        "image",
        rows="target",
    ),
    Check(
        "image_size_missing",
        "notice",
        "Image has neither width nor height",
        "Give both, so that the page does not shift as it loads.",
        lacking(lambda images: images.without_size),
        ("images",),
        "image",
        rows="target",
    ),
)
