"""The server keeps times to the second, and gives those that a client set without a zone."""

from datetime import date, datetime, time
from zoneinfo import ZoneInfo


def sent(value: date, zone: ZoneInfo) -> str:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if moment.tzinfo:
        moment = moment.astimezone(zone).replace(tzinfo=None)
    return moment.isoformat(timespec="seconds")


def received(text: str, zone: ZoneInfo) -> datetime:
    moment = datetime.fromisoformat(text)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
