import json
import re
import shutil
import subprocess

import pytest
import yaml

from tests.support import ROOT, unavailable
from worker import metrics

DEPLOY = ROOT / "deploy"
ALERTS = DEPLOY / "prometheus/alerts.yml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
PANELS = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]

FLAGGED, PASSED = (
    f'postsieve_posts_total{{via="stream",outcome="{o}"}}' for o in ("flagged", "passed")
)
REFUSED, SERVED = (
    f'postsieve_http_requests_total{{route="/v1/classify",status="{n}"}}' for n in (429, 200)
)
DEAD = 'postsieve_dead_letters_total{reason="no_text"}'
# A sample every five minutes for 27 hours, in promtool's notation: start+step x count.
HEALTHY = {
    "postsieve_info{}": "1x324",
    "process_start_time_seconds{}": "1x324",
    "postsieve_stalled_seconds{}": "1x324",
    "postsieve_reload_failing{}": "0x324",
    "postsieve_lag_records{}": "500x324",
    FLAGGED: "0+200x324",
    PASSED: "0+9800x324",
    DEAD: "0+1x324",
    REFUSED: "0+1x324",
    SERVED: "0+100x324",
}
TROUBLES = {
    None: {},
    "PostsieveDown": {"postsieve_info{}": "1x300"},
    "PostsieveStalled": {"postsieve_stalled_seconds{}": "0x320 45x3"},
    "PostsieveRestarting": {"process_start_time_seconds{}": "1x300 2+1x23"},
    "PostsieveReloadFailing": {"postsieve_reload_failing{}": "0x320 1x3"},
    "PostsieveFallingBehind": {"postsieve_lag_records{}": "0+100x324"},
    "PostsieveIdle": {
        FLAGGED: "0x324",
        PASSED: "0x324",
        DEAD: "0x324",
        "postsieve_lag_records{}": "0x324",
    },
    "PostsieveDeadLetters": {DEAD: "0+200x324"},
    "PostsieveFlagRateShifted": {FLAGGED: "0+200x288 57600x35"},
    "PostsieveHttpRefusing": {REFUSED: "0+10x324"},
}


@pytest.fixture
def promtool():
    if not shutil.which("promtool"):
        unavailable("promtool is not on the PATH")

    def run(*arguments):
        ran = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
        assert ran.returncode == 0, ran.stdout + ran.stderr

    return run


def exported():
    """Each series' name with its labels' names, whether or not it has a value yet."""
    labels = {m._name: m._labelnames for m in vars(metrics).values() if hasattr(m, "_labelnames")}
    endings = {"counter": ["_total"], "histogram": ["_bucket", "_sum", "_count"], "gauge": [""]}
    return {
        family.name + ending: {"job", "instance", "le", *labels.get(family.name, ())}.union(
            *(sample.labels for sample in family.samples)
        )
        for family in metrics.REGISTRY.collect()
        for ending in endings[family.type]
    }


def test_every_metric_and_label_that_is_named_exists():
    known = exported()
    for query in [*QUERIES, *(rule["expr"] for rule in RULES)]:
        names = re.findall(r"(?<![\w:])(?:postsieve|process)_\w+", query)
        assert set(names) <= known.keys(), query
        grouped = re.findall(r"\w+", " ".join(re.findall(r"(?:by|on) \((.*?)\)", query)))
        used = {*grouped, *re.findall(r'(\w+)=~?"', query)}
        assert used <= set().union(*map(known.get, names)), query


def test_prometheus_accepts_its_settings_and_the_dashboards_queries(promtool, tmp_path):
    promtool("check", "config", DEPLOY / "prometheus/prometheus.yml")
    rules = [
        {"record": f"panel{n}", "expr": query.replace("$__rate_interval", "1m")}
        for n, query in enumerate(QUERIES)
    ]
    (tmp_path / "panels.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "panels.yml")


def test_each_alert_fires_alone_on_its_trouble_and_none_in_health(promtool, tmp_path):
    assert TROUBLES.keys() == {rule.get("alert") for rule in RULES}
    cases = [
        {
            "interval": "5m",
            "input_series": [
                {"series": series.replace("{", '{job="a",instance="b",'), "values": values}
                for series, values in (HEALTHY | trouble).items()
            ],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "27h",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
                    * bool(alert),
                }
            ],
        }
        for alert, trouble in TROUBLES.items()
    ]
    plan = {"rule_files": [str(ALERTS)], "evaluation_interval": "5m", "tests": cases}
    (tmp_path / "cases.yml").write_text(json.dumps(plan))
    promtool("test", "rules", tmp_path / "cases.yml")
