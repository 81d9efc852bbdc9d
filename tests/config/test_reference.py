import json

import jsonschema
import pytest
import yaml

from burnish.config import reference
from support import ROOT


def test_the_schema_and_the_page_follow_the_settings():
    assert (ROOT / "config/schema.json").read_text() == reference.schema(), "run `make reference`"
    assert (ROOT / "config/README.md").read_text().endswith(reference.reference())


@pytest.mark.parametrize("path", list(ROOT.glob("config/**/*.yaml")), ids=str)
def test_the_schema_accepts_shipped_configs_but_no_misspelling(path):
    schema, config = json.loads(reference.schema()), yaml.safe_load(path.read_text())
    jsonschema.validate(config, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(config | {"report": {"titel": "x"}}, schema)
