"""Giving the door a model that was trained elsewhere."""

from collections.abc import Callable

from edgeface.config.file import Paths
from edgeface.control.jobs import Job
from edgeface.errors import EdgefaceError
from edgeface.model import artifact
from edgeface.networks.catalogue import Network
from edgeface.store.draft import BaseOfModel
from edgeface.store.importing import ImportPlan, import_model
from edgeface.store.opening import changing
from edgeface.store.saving import install_networks, save


def deploy(
    paths: Paths,
    job: Job,
    content: bytes | None,
    approve: Callable[[ImportPlan], None],
    fetch: Callable[[Network], bytes] | None = None,
) -> tuple[ImportPlan, list[str]]:
    """With no `content`, it rolls back. `approve` sees the plan first, and may raise to refuse.

    Returns the plan, and a message for each file that could not be updated afterwards.
    """
    with changing(paths, job) as draft:
        if content is None:
            if not paths.previous_model.exists():
                raise EdgefaceError("The door has no earlier model to roll back to.")
            content = artifact.read_file(paths.previous_model)
        model = artifact.decode_for_door(content, "On the door, the model")
        install_networks(paths, model.networks, fetch)
        approve(plan := import_model(draft, BaseOfModel(model, content)))
        draft.chores["keep_as_previous"] = draft.before.model.get("checksum")
        return plan, save(draft)
