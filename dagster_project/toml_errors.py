"""Loading a TOML file into a model, with errors that name the key and suggest the nearest right one."""

import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from watchkeeper.errors import WatchkeeperError, did_you_mean
from watchkeeper.inbox.text import as_utf8


def load_settings[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(tomllib.loads(as_utf8(path.read_bytes()).decode()))
    except (tomllib.TOMLDecodeError, WatchkeeperError, RecursionError) as error:
        raise WatchkeeperError(f"{path} is not valid TOML: {error}") from None
    except ValidationError as invalid:
        lines = "\n".join(_explained(model, each) for each in invalid.errors()).splitlines()
        raise WatchkeeperError("\n  ".join([f"{path} needs mending:", *dict.fromkeys(lines)])) from None


def _explained(model: type[BaseModel], error: Any) -> str:
    place = error["loc"]
    if error["type"] == "extra_forbidden":
        keys = _keys_at(model, place[:-1])
        problem = "this is not a setting." + (did_you_mean(str(place[-1]), keys) or f" Choose from {', '.join(keys)}.")
    elif error["type"] == "missing":
        problem = "this is required." if isinstance(place[-1], str) else "this needs two values."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        given = repr(error["input"])
        shown = "" if "delivery" in place or "://" in given else f", not {given:.60}"  # an address may hold a secret
        problem = f"{error['msg'].replace('Input', 'this').replace('tuple', 'list')}{shown}."
    return f"{'.'.join(each for each in place if isinstance(each, str))}: {problem}" if place else problem


def _keys_at(kind: Any, place: Sequence[str | int]) -> list[str]:
    for step in place:
        while get_origin(kind) not in (None, dict, tuple):  # an annotation or a union
            kind = get_args(kind)[0]
        kind = get_args(kind)[get_origin(kind) is dict] if get_origin(kind) else kind.model_fields[step].annotation
    return [field.alias or name for name, field in kind.model_fields.items()]
