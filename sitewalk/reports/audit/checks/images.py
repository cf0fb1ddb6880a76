"""Images. Each finding has a row for the image, since one in a template is on every page."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from sitewalk.config.values import SIZE
from sitewalk.reports.audit.checks.check import (
    Check,
    OnPage,
    Places,
    adjustable,
    held_by,
    listed,
)
from sitewalk.reports.audit.checks.resources import (
    broken_files,
    large_files,
    requested,
    unanswered,
    unsized,
)
from sitewalk.reports.facts import Facts, ImagesFacts
from sitewalk.reports.findings import Affected
from sitewalk.reports.resources import IMAGE
from sitewalk.reports.site import SiteModel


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


def broken(site: SiteModel) -> Iterator[Affected]:
    return broken_files(site, [IMAGE])


def _has_images(site: SiteModel) -> bool:
    return any(page.images is None or page.images.total for page in site.html_pages)


def _unanswered(site: SiteModel) -> str | None:
    return unanswered(site, requested(site, [IMAGE]), "image") if _has_images(site) else None


def _unsized(site: SiteModel) -> str | None:
    return unsized(site, requested(site, [IMAGE]), "image") if _has_images(site) else None


@adjustable(200_000, SIZE)
def large(most: int) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        for image, size in large_files(requested(site, [IMAGE]), most):
            yield held_by(image.url, image.holders, size)

    title = f"Image over {most / 1000:,g} KB"
    fix = "Scale it to the size that is shown, and save it as WebP or AVIF."
    return Check(
        "image_large",
        "notice",
        title,
        fix,
        find,
        ("assets",),
        "image",
        _unsized,
        rows="target",
        why="Large images slow the page down, most of all on phones.",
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
        why="Visitors see a gap where the picture should be.",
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
        why="People who use a screen reader miss it, and so does image search.",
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
        why="The page jumps as the image arrives, which Google counts against it.",
    ),
)
