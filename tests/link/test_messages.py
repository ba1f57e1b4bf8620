import json
from pathlib import Path

from edge.sync.schemas import schemas

PUBLISHED = Path(__file__).parents[2] / "docs" / "schemas"


def test_published_schemas_are_those_of_the_types():
    published = {path.stem: json.loads(path.read_text()) for path in PUBLISHED.glob("*.json")}
    assert published == schemas(), "run: python -m edge.link.messages docs/schemas"
