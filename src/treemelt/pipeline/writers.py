"""Chooses what writes the texts: this process, a server or a cluster."""

from treemelt.core.errors import InputError
from treemelt.core.settings import Execution, Settings
from treemelt.core.writer import Writer


def make_writer(settings: Settings, execution: Execution) -> Writer:
    if settings.remote:
        if execution.scheduler:
            raise InputError(
                "A server needs no cluster. Leave out --scheduler, and use --concurrency."
            )
        from treemelt.models.remote.writer import RemoteWriter

        return RemoteWriter(settings, execution)
    if execution.scheduler:
        from treemelt.pipeline.cluster import ClusterWriter

        return ClusterWriter(settings, execution, make_writer)
    from treemelt.models import hub

    hub.revision(settings.model)  # a wrong name should not wait for torch to be imported
    from treemelt.models.local import local_model
    from treemelt.models.sampling import LocalWriter

    model = local_model(settings.model, execution.device, settings.dtype)
    return LocalWriter(model, settings, execution.batch_size)
