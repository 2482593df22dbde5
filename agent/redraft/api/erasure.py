"""Deleting everything of one user."""

import asyncio

from redraft.api import schemas
from redraft.api.errors import ApiError
from redraft.api.service import Service
from redraft.projects.deletion.removal import Deletion, InUse, delete_runs
from redraft.projects.queries.copies import UnknownId
from redraft.runs.selection import Selection


async def delete_user(service: Service, user: str) -> schemas.Erasure:
    """A user of whom nothing is stored is no error, so a request can safely be sent again."""
    try:
        done = await asyncio.to_thread(delete_runs, service.project, Selection(users=[user]))
    except UnknownId:
        done = Deletion(0, 0)
    except InUse as error:
        raise ApiError(409, "user_in_use", str(error)) from None
    await service.directory()
    if done.still_going:
        message = "A run of this user's is still going, and was kept. Send this again when it ends."
        raise ApiError(409, "user_in_use", message)
    return schemas.Erasure(deleted=done.runs, copies=[*done.copies], stays=[*done.stays])
