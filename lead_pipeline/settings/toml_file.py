"""Reads a TOML file that a person edits, and says what is wrong with it in their terms."""

import tomllib
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from lead_pipeline.errors import SettingsError

Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise SettingsError(f"{path.name} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except OSError as error:
        raise SettingsError(f"{path} can't be read: {error.strerror}.") from None


def read_toml(path: Path, model: type[Model]) -> Model:
    return parse_toml(read_text(path), path.name, model)


def parse_toml(text: str, file_name: str, model: type[Model]) -> Model:
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        raise SettingsError(f"{file_name} is not valid TOML: {error}.") from None
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            # People count tables from 1.
            place = ".".join(str(part + 1) if isinstance(part, int) else part for part in problem["loc"])
            cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"]
            problems.append(f"{place}: {cause.removeprefix('Value error, ')}".removeprefix(": "))
        raise SettingsError(f"{file_name}: {'; '.join(problems)}.") from None
