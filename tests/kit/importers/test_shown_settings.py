"""A case holds only numbers, so importers store stand-ins for text. A reader must never see one as a value."""

import re

import pytest

from runs.models import Run
from runs.publishing.publish import publish

pytestmark = pytest.mark.django_db

LIGER = (
    "kernel_name,kernel_provider,kernel_operation_mode,metric_unit,x_name,x_value,y_value_50,"
    "extra_benchmark_config_str,gpu_name,timestamp\n"
    'rope,liger,forward,ms,model_config,qwen2.5_14b,0.5,"{config}",NVIDIA B200,2026-01-01 10:00:00\n'
)


def published(folder, name, content):
    publish(folder.runs(folder.write(name, content)))
    return list(Run.objects.whole())


def test_a_setting_is_shown_as_its_file_wrote_it(folder, client):
    (run,) = published(folder, "all.csv", LIGER.format(config='{""shape"": [1, 2], ""layout"": ""nhwc""}'))
    assert run.group.workload.summary == "layout = nhwc · model_config = qwen2.5_14b · shape = [1, 2]"
    assert re.search(r"<dd>\s*qwen2\.5_14b\s*</dd>", client.get(run.get_absolute_url()).text)


def test_a_setting_that_the_title_has_no_room_for_shows_no_fingerprint(folder):
    (run,) = published(folder, "all.csv", LIGER.format(config=f'{{""{"a" * 150}"": 1, ""variant"": ""v1.5-long""}}'))
    assert run.group.workload.summary.endswith(" · variant_v1_5_long")


def test_recorded_inputs_are_told_apart_without_a_made_up_number(folder, trace, line, client):
    lines = [line | {"inputs": {"X": {"type": "safetensors", "path": path, "tensor_key": "X"}}} for path in "ab"]
    runs = published(folder, "t.json", [trace | {"workload": each} for each in lines])
    summaries = {run.group.workload.summary for run in runs}
    assert len(summaries) == 2
    assert all(summary.startswith("m = 3 · inputs = recorded files") for summary in summaries)
    terms = re.findall(r"<dt>\s*(.*?)\s*</dt>", client.get(runs[0].get_absolute_url()).text)
    assert "m" in terms
    assert "input_files_id" not in terms
