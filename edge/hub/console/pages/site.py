"""The site's time zone, holidays, keeping of leavers' palms, and backup."""

from collections.abc import Callable

from fastapi.responses import Response
from msgspec import UNSET

from edge.core.calendar import parse_days, parse_zone
from edge.core.errors import PalmgateError
from edge.core.site_policy import parse_keeping
from edge.gallery.site_service import SiteService
from edge.hub.console.context import Context, RequestContext
from edge.hub.console.site_api import site_record
from edge.hub.console.views import Text, Tick, go, page, pages, tell

router = pages()


@router.get("/site")
def show_site(context: Context) -> Response:
    return _site(context, {})


@router.post("/site/zone")
def set_zone(context: Context, zone: Text = "") -> Response:
    return _change(context, lambda site: site.set_calendar(parse_zone(zone), set(), set()), zone=zone)


@router.post("/site/holidays")
def add_holidays(context: Context, first: Text = "", last: Text = "", yearly: Tick = False) -> Response:
    return _change(
        context,
        lambda site: site.set_calendar(UNSET, parse_days(f"{first}..{last or first}"), set(), yearly=yearly),
        first=first,
        last=last,
        yearly=yearly,
    )


@router.post("/site/holidays/remove")
def remove_holiday(context: Context, day: Text, yearly: Tick = False) -> Response:
    return _change(context, lambda site: site.set_calendar(UNSET, set(), parse_days(day), yearly=yearly))


@router.post("/site/leavers")
def set_keeping(context: Context, days: Text = "") -> Response:
    return _change(context, lambda site: site.erase_leavers_after(parse_keeping(days or "never")), days=days)


@router.post("/site/backup")
def download_backup(context: Context, passphrase: Text = "", again: Text = "") -> Response:
    try:
        if passphrase != again:
            raise PalmgateError("the two passphrases differ")
        return context.backup(passphrase)
    except PalmgateError as error:
        return _site(context, {}, error)


def _change(context: RequestContext, change: Callable[[SiteService], None], **typed: object) -> Response:
    try:
        change(SiteService(context.store, context.by))
    except PalmgateError as error:
        return _site(context, typed, error)
    tell(context, "Saved.")
    return go("/site")


def _site(context: RequestContext, typed: dict[str, object], problem: Exception | None = None) -> Response:
    return page(context, "site", site=site_record(context), typed=typed, problem=problem)
