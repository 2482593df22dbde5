"""The current date and time, with its zone."""

from datetime import datetime
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field

from redraft.core.records import now
from redraft.tools.tool import Arguments, Tool, ToolEnvironment, ToolError, ToolResult


class ClockArguments(Arguments):
    zone: str = Field(
        default="", description="An IANA zone, such as Europe/Paris. Leave out for local time."
    )


def make(environment: ToolEnvironment) -> Tool:
    description = "Get the current date, weekday and time, with the time zone."
    return Tool.typed("datetime", description, ClockArguments, _tell_time, timeout=10)


async def _tell_time(arguments: ClockArguments) -> ToolResult:
    zone = _find_zone(arguments.zone) if arguments.zone else None
    moment: datetime = now().astimezone(zone)
    stamp = moment.isoformat(timespec="seconds")
    place = zone.key if zone else "local time"
    return ToolResult(f"{moment:%A} {moment.day} {moment:%B %Y, %H:%M %Z} ({place}). {stamp}")


def _find_zone(name: str) -> ZoneInfo:
    """Match a zone or its city against the known names, so that `name` is never used as a path."""
    wanted = name.replace(" ", "_").casefold()
    known = sorted(available_timezones())
    matches = [key for key in known if key.casefold() == wanted]
    matches += [key for key in known if key.casefold().endswith(f"/{wanted}")]
    # Etc/GMT+2 is two hours *behind* Greenwich, the opposite of what "GMT+2" means to people.
    if not matches or wanted.startswith(("gmt+", "gmt-")):
        raise ToolError(f"Unknown time zone '{name}'. Use an IANA name, such as Asia/Tokyo.")
    return ZoneInfo(matches[0])
