import re
import subprocess
import sys

import pytest
import yaml

from tests.support import ROOT
from worker.policy import read_rules
from worker.settings import PREFIX, Settings

DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
DOCKERFILE = (DEPLOY / "Dockerfile").read_text()
IMAGE = dict(re.findall(rf"({PREFIX}\w+)=(\S+)", DOCKERFILE))
KUSTOMIZATION = yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())
WORKER = DEPLOY / "kubernetes/worker.yaml"
POD = next(yaml.safe_load_all(WORKER.read_text()))["spec"]["template"]["spec"]


def validate(module, *arguments):
    ran = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_compose_and_the_manifests_fit_their_schemas():
    validate("check_jsonschema", "--builtin-schema", "compose-spec", DEPLOY / "compose.yaml")
    validate("kubernetes_validate", "--strict", WORKER)


def test_every_setting_that_is_named_exists():
    files = [*(path for path in DEPLOY.rglob("*") if path.is_file()), ROOT / "docs/deployment.md"]
    named = {name for file in files for name in re.findall(rf"{PREFIX}(\w+)", file.read_text())}
    assert {"BROKER"} < named <= {name.upper() for name in Settings.model_fields}


@pytest.mark.parametrize(
    "environment",
    [
        COMPOSE["worker"]["environment"],
        dict(each.split("=") for each in KUSTOMIZATION["configMapGenerator"][0]["literals"]),
    ],
    ids=["compose", "kubernetes"],
)
def test_the_settings_load_and_name_the_port_and_policy_that_are_provided(monkeypatch, environment):
    for name, value in (IMAGE | environment).items():
        monkeypatch.setenv(name, re.sub(r"\$\{\w+:-\}", "", value))
    settings, [container] = Settings.load(), POD["containers"]
    assert settings.web_port == container["ports"][0]["containerPort"]
    assert COMPOSE["worker"]["ports"][0].endswith(f":{settings.web_port}")
    assert f".:{settings.policy.parent}:ro" in COMPOSE["worker"]["volumes"]
    assert str(settings.policy.parent) == container["volumeMounts"][0]["mountPath"]
    assert read_rules(DEPLOY / settings.policy.name).review.audit


def test_a_changed_policy_reaches_running_pods():
    """A renamed map would restart them, and a file that is mounted by `subPath` never changes."""
    assert KUSTOMIZATION["configMapGenerator"][1]["options"] == {"disableNameSuffixHash": True}
    assert "subPath" not in POD["containers"][0]["volumeMounts"][0]


def test_no_image_runs_as_root_and_compose_publishes_only_on_loopback():
    stages = dict(re.findall(r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", DOCKERFILE, re.M | re.S))
    user = f"USER {POD['securityContext']['runAsUser']}"
    assert [stages[name].strip().splitlines()[-1] for name in ("cpu", "gpu")] == [user, user]
    ports = [port for service in COMPOSE.values() for port in service.get("ports", [])]
    assert {port.partition(":")[0] for port in ports} == {"127.0.0.1"}
