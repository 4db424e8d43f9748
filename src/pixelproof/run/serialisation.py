"""Between typed records and JSON. Nothing else in the package reads or builds that JSON."""

import json
from dataclasses import asdict
from typing import Any

import msgspec

from pixelproof.findings import conclusion
from pixelproof.run.evidence import Evidence
from pixelproof.run.findings import find
from pixelproof.stats.scores import Score
from pixelproof.tasks import LEARNING
from pixelproof.tasks.regression.multi.result import MultiRegressionResult

Json = dict[str, Any]


def to_json(record: object, *inline: str) -> Json:
    """The fields of the records that `inline` names stand among the others."""
    fields = msgspec.to_builtins(record, enc_hook=Score.to_json)
    for name in inline:
        fields |= fields.pop(name)
    plain: Json = json.loads(json.dumps(fields, allow_nan=False))  # tuples become lists
    return plain


def evidence_to_json(evidence: Evidence) -> Json:
    """With what follows from the measurements, for programs that read only the file."""
    findings = find(evidence)
    derived = {
        "task": evidence.task.name,
        "shortcuts": evidence.shortcuts,
        "conclusion": conclusion(findings),
        "findings": [asdict(each) | {"level": each.level.name.lower()} for each in findings],
    }
    return to_json(evidence, "result") | to_json(derived)


def evidence_from_json(stored: Json) -> Evidence:
    """Raises ValueError, KeyError or TypeError where a key is missing or of the wrong type."""
    kind = MultiRegressionResult if "columns" in stored else LEARNING[stored["task"]].result_type
    results = {
        "result": msgspec.convert(stored, kind, dec_hook=_decode),
        "nested_result": msgspec.convert(
            stored.get("nested_result"), kind | None, dec_hook=_decode
        ),
    }
    return msgspec.convert(stored | results, Evidence, dec_hook=_decode)


def _decode(kind: type, value: Any) -> Any:
    return Score.from_json(value) if kind is Score else value
