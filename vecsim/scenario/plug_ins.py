"""A setting that names a class of the user's: a cost function, mobility, path loss or a scheduler."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainValidator, ValidationInfo

from vecsim.scenario.paths import anchored_reference, paths_in, split_file


def _reference(raw: object, info: ValidationInfo) -> str:
    if not isinstance(raw, str):
        raise ValueError('expected a plug-in in quotes, such as use = "mine.py".')
    return anchored_reference(raw, info.context or Path())


class PlugIn(BaseModel):
    """Its other keys are the constructor's parameters. They are checked when the class is first loaded."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    model: Literal["plug-in"] = Field("plug-in", exclude=True)
    use: Annotated[str, PlainValidator(_reference)]

    @property
    def parameters(self) -> dict[str, Any]:
        assert self.model_extra is not None
        return self.model_extra

    @property
    def code_files(self) -> list[Path]:
        return [in_file[0]] if (in_file := split_file(self.use)) else []

    @property
    def data_files(self) -> list[Path]:
        return [path for path in paths_in(list(self.parameters.values())) if path.is_file()]


# Lets `use` stand in place of `model`, in a setting that has several models.
OR_PLUG_IN = BeforeValidator(
    lambda raw: {"model": "plug-in", **raw} if isinstance(raw, dict) and "use" in raw else raw
)
