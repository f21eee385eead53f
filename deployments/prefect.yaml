# Nightly retraining and daily monitoring on a Prefect work pool.
# The worker needs LAFS installed and must see the config.
#
#   prefect work-pool create lafs --type process
#   LAFS_CONFIG=/absolute/path/churn.yaml prefect deploy --all --prefect-file deployments/prefect.yaml
#   prefect worker start --pool lafs
#
# Runs take LAFS_HOME, MLFLOW_TRACKING_URI, LAFS_WEBHOOK_URL and the data's credentials from the worker's
# environment, so that Prefect stores no secret. Without LAFS_HOME, the workspace is .lafs beside the config.
name: lafs

pull: []  # The flow is imported from the installed package.

deployments:
  - name: nightly
    entrypoint: lafs.flows.retrain.scheduled_retrain
    parameters:
      config: "{{ $LAFS_CONFIG }}"
    schedules:
      - cron: "0 3 * * *"
        timezone: UTC
    concurrency_limit: 1
    work_pool:
      name: lafs

  - name: monitor
    entrypoint: lafs.flows.monitor.scheduled_monitor
    parameters:
      config: "{{ $LAFS_CONFIG }}"
    schedules:
      - cron: "0 15 * * *"
        timezone: UTC
    concurrency_limit: 1
    work_pool:
      name: lafs
