"""The service's settings. Each field is the variable SUBSTRATE_<NAME>."""

import json
from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from substrate.home.files import write_private
from substrate.home.folder import Home
from substrate.model.errors import SubstrateError
from substrate.model.ids import fingerprint

DEFAULT_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_JUDGE = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
OFF = "off"


class Settings(BaseModel):
    # Unknown names are kept, so that settings saved by a newer release survive.
    model_config = ConfigDict(frozen=True, extra="allow")

    neo4j_uri: str | None = None
    neo4j_user: str = "neo4j"
    neo4j_password: str | None = Field(default=None, repr=False)
    neo4j_database: str = "neo4j"
    neo4j_heap_mb: int = Field(default=512, ge=128)
    neo4j_page_cache_mb: int = Field(default=32, ge=16)
    maven_mirror: str | None = None
    embedder: str = DEFAULT_EMBEDDER
    reranker: str = OFF
    judge: str = DEFAULT_JUDGE
    curate_minutes: float = Field(default=60, ge=0)
    dreams: bool = True
    reach_out: bool = False
    llm_url: str | None = None
    llm_model: str | None = None
    llm_key: str | None = Field(default=None, repr=False)
    llm_seconds: float = Field(default=60, gt=0)
    backup_hours: float = Field(default=24, ge=0)
    backup_folder: str | None = None
    backups_kept: int = Field(default=7, ge=1)
    evidence_gap: float = Field(default=3600, ge=0)
    nudge_minutes: float = Field(default=45, ge=0)
    idle_seconds: float = Field(default=4 * 3600, ge=0)

    @property
    def store_name(self) -> str:
        """A home may be pointed at another database, whose ledgers have anchors of their own."""
        return fingerprint(self.neo4j_uri, self.neo4j_database) if self.neo4j_uri else "managed"

    @classmethod
    def saved(cls, home: Home) -> Self:
        try:
            return cls.model_validate_json(home.settings.read_bytes())
        except FileNotFoundError:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            cause = ": ".join([*map(str, problem["loc"]), problem["msg"]])
            raise SubstrateError(
                "BAD_SETTING", f"{home.settings} cannot be read ({cause}); mend or delete the file"
            ) from None

    def save(self, home: Home) -> None:
        write_private(home.settings, json.dumps(self.model_dump(exclude_defaults=True), indent=2) + "\n")

    def overlaid(self, environment: Mapping[str, str]) -> Self:
        """These settings, changed by the variables that are set. An empty variable means the default."""
        values = self.model_dump()
        for name, field in type(self).model_fields.items():
            if variable(name) in environment:
                values[name] = environment[variable(name)] or field.default
        try:
            return self.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise SubstrateError(
                "BAD_SETTING", f"{variable(str(problem['loc'][0]))}: {problem['msg']}; change or unset it"
            ) from None

    def conflicts(self, environment: Mapping[str, str]) -> list[str]:
        wanted = self.overlaid(environment)
        return [variable(n) for n in type(self).model_fields if getattr(wanted, n) != getattr(self, n)]

    def require_agreement(self, environment: Mapping[str, str]) -> None:
        if names := self.conflicts(environment):
            raise SubstrateError(
                "SETTINGS_CONFLICT",
                f"{', '.join(names)} differs from this home's settings; unset it, or run `substrate down` "
                "and then `substrate up` with it set to change them",
            )


def variable(name: str) -> str:
    return f"SUBSTRATE_{name.upper()}"
