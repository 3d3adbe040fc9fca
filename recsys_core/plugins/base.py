"""What all plugins have in common: a name, and options that a spec can spell."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from recsys_core.plugins import specs


def option(default: Any, description: str, **limits: Any) -> Any:
    """Declare an option. `limits` are pydantic's, such as `ge=0`."""
    return Field(default=default, description=description, **limits)


class Plugin(BaseModel):
    """A plugin's fields are its options, which are checked when it is made and never change."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", validate_default=True, defer_build=True, allow_inf_nan=False
    )
    name: ClassVar[str]
    kind: ClassVar[str]
    """`reader`, `predictor`, `evaluator` or `cache builder`."""

    @property
    def spec(self) -> str:
        """The shortest text that names this plugin with these options."""
        spelt = {key: specs.spell(value) for key, value in self}
        fields = type(self).model_fields
        changed = [f"{k}={v}" for k, v in spelt.items() if v != specs.spell(fields[k].default)]
        return f"{self.name}:{','.join(changed)}" if changed else self.name

    def resolved(self) -> dict[str, Any]:
        """The name and every option as JSON values, nested predictors included."""

        def plain(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return [plain(member) for member in value]
            return value.resolved() if isinstance(value, Plugin) else value

        return {"name": self.name, "options": {key: plain(value) for key, value in self}}
