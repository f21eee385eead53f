import pytest
from prefect import flow
from prefect.client.orchestration import get_client
from prefect.runtime import flow_run

from lafs import RunError
from lafs.config.run import RunConfig
from lafs.flows.base import lafs_flow
from lafs.flows.benchmark import benchmark_flow
from lafs.flows.retrain import retrain_flow
from lafs.flows.run import run_flow
from lafs.services.failures import known_failures_explained
from lafs.services.prefect.session import session

NAMES = [f"größe_{number}_{'x' * 100}" for number in range(6000)]


def test_a_flow_gets_a_long_config_whole_and_prefect_shows_its_start(pipeline):
    @lafs_flow("long")
    def echo(config):
        return config, flow_run.id

    config = RunConfig(data="rows.csv", target="y", drop=NAMES, feature_sets={"old": NAMES})
    with session(), get_client(sync_client=True) as client:
        received, run_id = echo(config)
        shown = client.read_flow_run(run_id).parameters["config"]
    assert received == config
    assert shown["target"] == "y"
    assert NAMES[0] in shown["drop"]


def test_a_request_that_prefect_refuses_is_not_called_an_outage(pipeline):
    with (
        pytest.raises(RunError, match=r"refuses a request, with status 422.*bytes"),
        known_failures_explained(),
        session(),
    ):
        flow(lambda text: None, name="too-long")("".join(NAMES))


@pytest.mark.parametrize("decorated", [run_flow, retrain_flow, benchmark_flow])
def test_every_flow_with_a_config_abridges_it(decorated):
    shown = decorated.serialize_parameters({"config": RunConfig(data="rows.csv", keep=NAMES)})
    assert len(str(shown)) < 10_000
