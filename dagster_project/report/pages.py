"""The templates, with the words that they use."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import to_jsonable_python

from watchkeeper.report import words
from watchkeeper.report.evidence import anchor_of
from watchkeeper.transforms.channels import signal_noun, unit_of


def page_name(vessel_id: str, engine_id: str | None = None) -> str:
    """A ship's page is that of its engine, unless it has several."""
    return f"{vessel_id}@{engine_id}.html" if engine_id else f"{vessel_id}.html"


@cache
def static(name: str) -> str:
    return (files(__package__) / "static" / name).read_text("utf-8")


@cache
def templates() -> Environment:
    found = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    found.filters |= {"day": words.short_day, "sentence": words.sentence, "monitor": words.monitor_label}
    found.filters |= {"unit": unit_of, "noun": signal_noun, "anchor": anchor_of}
    found.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "default": to_jsonable_python}
    found.globals |= {"page_name": page_name, "static": static, "words": words}
    return found
