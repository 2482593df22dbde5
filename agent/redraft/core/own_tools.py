"""A team's own tool, as Settings keeps it."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["GET", "POST", "PUT", "PATCH", "DELETE"]


class OwnTool(BaseModel):
    """An HTTP request or, with `server`, one tool of the MCP server at `url` or run by `command`.

    `env` names the variables that a command is given. One that was `restored` came in a backup,
    which may be anybody's, and so is not run until it has been added again.
    """

    model_config = ConfigDict(extra="allow")

    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=lambda: {"type": "object", "properties": {}})
    changes: bool = True
    url: str = ""
    method: Method = "GET"
    headers: dict[str, str] = Field(default_factory=dict)
    key_header: str = "Authorization"
    server: str = ""
    remote_name: str = ""
    command: list[str] = Field(default_factory=list)
    env: list[str] = Field(default_factory=list)
    restored: bool = False

    @property
    def owner(self) -> str:
        """What was added, and is removed, as one."""
        return self.server or self.name

    @property
    def key_name(self) -> str:
        return f"REDRAFT_KEY_TOOL_{re.sub('[^A-Za-z0-9]', '_', self.owner).upper()}"
