"""When alerts open, escalate and close."""

from pydantic import Field

from watchkeeper.transforms.settings import Settings


class AlertSettings(Settings):
    open_at: float = Field(0.9, gt=0.5, lt=1)  # the probability that opens an alert
    quiet_days: int = Field(3, ge=1)  # assessed days without the symptom that close it
    act_within_days: int = Field(30, ge=0)
