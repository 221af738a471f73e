"""deploy/ against Kubernetes' schemas. Of KubeRay's kinds, whose schemas are not here, only the pods are checked."""

import shlex
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from sqlrdd.cli.main import _parser

DEPLOY = Path(__file__).parents[2] / "deploy"
MANIFESTS = {each["kind"]: each for path in DEPLOY.glob("*.yaml") for each in yaml.safe_load_all(path.read_text())}
CLUSTER, JOB = MANIFESTS["RayCluster"]["spec"], MANIFESTS["RayJob"]["spec"]
PODS = [
    *(group["template"] for group in [CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"]]),
    JOB["submitterPodTemplate"],
]


def validate(manifest):
    return kubernetes_validate.validate(manifest, "1.34", strict=True)


def as_manifest(pod):
    return {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "pod"}, "template": pod}


def test_the_manifests_fit_the_schemas_and_a_misspelt_field_would_not():
    for manifest in [MANIFESTS["Service"], MANIFESTS["StatefulSet"], *map(as_manifest, PODS)]:
        validate(manifest)
    with pytest.raises(kubernetes_validate.ValidationError):
        validate(as_manifest({"spec": {**PODS[0]["spec"], "volume": []}}))


def test_the_files_agree_with_one_another():
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    assert f"ray=={CLUSTER['rayVersion']}" in dockerfile
    assert all(f"-t {each['image']} " in dockerfile for pod in PODS for each in pod["spec"]["containers"])
    assert "RAY_AUTH_MODE=token" in dockerfile and CLUSTER["authOptions"]["mode"] == "token"
    assert CLUSTER["gcsFaultToleranceOptions"]["redisAddress"].startswith(MANIFESTS["Service"]["metadata"]["name"])
    assert JOB["clusterSelector"]["ray.io/cluster"] == MANIFESTS["RayCluster"]["metadata"]["name"]
    arguments = _parser().parse_args(shlex.split(JOB["entrypoint"])[1:])
    mounted = {mount["mountPath"] for mount in PODS[0]["spec"]["containers"][0]["volumeMounts"]}
    assert {str(Path(path).parent) for path in (arguments.file, arguments.properties_file)} <= mounted
