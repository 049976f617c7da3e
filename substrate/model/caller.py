"""Who is asking, and from where."""

from pydantic import Field

from substrate.model.fields import Name, Request, Text

OPERATOR = "operator"


class Caller(Request):
    identity: Name = "default"
    agent: Name = "anonymous"
    session: Name
    operator: bool = False
    project_key: Text | None = None
    project_name: Text | None = None
    passphrase: str | None = Field(default=None, repr=False)

    @property
    def author(self) -> str:
        if self.operator:
            return OPERATOR
        # An agent chooses its own name, so it must not be able to read as the person.
        return f"agent:{self.agent}" if self.agent.casefold() == OPERATOR else self.agent
