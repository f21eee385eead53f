"""An MLflow client that finds a run's files in the workspace, wherever the store says that they are.

The two differ where the store cannot be rewritten, being read-only or shared, and while another command
uses the same folder under another path. MLflow's own client also remembers a run's folder by the run's id,
which a copy of the workspace shares with its original.
"""

import os
from typing import Any

# From MLflow's plugin interface: no function of the client writes a run's files to a folder of our choice.
from mlflow.store.artifact.local_artifact_repo import LocalArtifactRepository

from ...errors import RunError
from ..workspace.paths import Workspace
from .addresses import is_database, store_owner
from .artifact_locations import ROOT_VARIABLE, is_shared_database
from .relocation import find_former_homes, local_path, relocated
from .retrying_client import RetryingClient


class WorkspaceClient(RetryingClient):
    def __init__(self, workspace: Workspace, tracking_uri: str, registry_uri: str) -> None:
        super().__init__(tracking_uri, registry_uri)
        self._lafs_workspace = workspace

    def log_artifact(self, run_id: str, local_path: Any, artifact_path: Any = None) -> None:
        if repository := self._local_repository(run_id):
            repository.log_artifact(local_path, artifact_path)
        else:
            super().log_artifact(run_id, local_path, artifact_path)

    def log_artifacts(self, run_id: str, local_dir: str, artifact_path: Any = None) -> None:
        if repository := self._local_repository(run_id):
            repository.log_artifacts(local_dir, artifact_path)
        else:
            super().log_artifacts(run_id, local_dir, artifact_path)

    def download_artifacts(self, run_id: str, path: str, dst_path: Any = None) -> str:
        if repository := self._local_repository(run_id):
            self._require_folder(run_id, repository.artifact_dir)
            return repository.download_artifacts(path, dst_path)
        return super().download_artifacts(run_id, path, dst_path)

    def _require_folder(self, run_id: str, folder: str) -> None:
        """Raise RunError if a shared database names a folder that this machine does not have."""
        if is_shared_database(self.tracking_uri, self._lafs_workspace) and not os.access(folder, os.R_OK):
            raise RunError(
                f"The files of run {run_id} were stored in {folder}, which is missing or unreadable on this "
                "machine. Mount it, or work on the machine that has it. For later runs, set "
                f"{ROOT_VARIABLE} to a place that all can reach, and rename the experiment in MLflow."
            )

    def _local_repository(self, run_id: str) -> LocalArtifactRepository | None:
        """The run's folder, or None if a server or a remote file system holds its files."""
        if not is_database(self.tracking_uri):
            return None
        uri = self.get_run(run_id).info.artifact_uri
        folder = local_path(uri)
        if folder is None:
            return None
        owner = store_owner(self.tracking_uri, self._lafs_workspace)
        own_folder = self._lafs_workspace.run_artifacts(run_id)
        if folder == own_folder or own_folder.is_dir():
            folder = own_folder
        elif owner is not None:
            folder = relocated(uri, owner, find_former_homes(owner)) or folder
        return LocalArtifactRepository(folder.as_uri())
