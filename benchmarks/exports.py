"""Made-up files in the shapes that other tools write. The tests use them too."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

Json = dict[str, Any]


def minute(number: int) -> str:
    return (datetime(2021, 1, 1, tzinfo=UTC) + timedelta(minutes=number)).isoformat().replace("+00:00", "Z")


def pull_request(
    number: int, reviews: Iterable[tuple[str, str, str, int]], head: str, merged: int | None, **fields: Any
) -> Json:
    """Each review is a login, a state, a commit and a minute."""
    listed = [
        {"author": {"login": who}, "state": state, "commit": {"oid": oid}, "submittedAt": minute(at), "body": "Read."}
        for who, state, oid, at in reviews
    ]
    return {
        "author": {"login": "writer"}, "createdAt": minute(0), "headRefOid": head, "labels": [], "number": number,
        "mergedAt": None if merged is None else minute(merged), "mergedBy": {"login": "lead"}, "reviews": listed,
        "state": "OPEN" if merged is None else "MERGED", "title": "A change",
        "url": f"https://github.com/org/repo/pull/{number}", **fields,
    }  # fmt: skip


def inspect_sample(number: int, grades: Mapping[str, Any], text: str = "An answer.", **fields: Any) -> Json:
    scores = {name: {"value": value, "explanation": text} for name, value in grades.items()}
    output = {"choices": [{"message": {"role": "assistant", "content": text}}]}
    return {"id": number, "epoch": 1, "input": "A question?", "output": output, "scores": scores, **fields}


def write_inspect(path: Path, scorers: Sequence[str], samples: Iterable[Json], zips: Any = None) -> Path:
    """`zips` opens the archive of an .eval, if it is not to be deflated."""
    about = {"run_id": "run", "task_id": "task", "task": "quiz", "model": "mock/model", "created": minute(0)}
    header = {"version": 2, "status": "success", "eval": about | {"scorers": [{"name": name} for name in scorers]}}
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": list(samples)}, indent=2))
        return path
    with zips(path) if zips else ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for sample in samples:
            archive.writestr(f"samples/{sample['id']}_epoch_{sample['epoch']}.json", json.dumps(sample))
        archive.writestr("header.json", json.dumps(header))
    return path


def assertion(kind: str, passed: bool, text: str = "Checked.", **fields: Any) -> Json:
    return {"pass": passed, "score": int(passed), "reason": text, "assertion": {"type": kind}, **fields}


def promptfoo_result(number: int, assertions: list[Json], **fields: Any) -> Json:
    success = all(one["pass"] for one in assertions)
    return {
        "testIdx": number, "promptIdx": 0, "success": success, "score": 0.5, "provider": {"id": "echo"},
        "prompt": {"raw": "A question?"}, "response": {"output": "An answer."}, "testCase": {},
        "gradingResult": {"pass": success, "componentResults": assertions}, **fields,
    }  # fmt: skip


def promptfoo_file(results: Iterable[Json]) -> Json:
    return {"evalId": "eval-1", "results": {"version": 3, "timestamp": minute(0), "results": list(results)}}


def feedback(name: str, value: Any, at: int = 1, by: str = "LLM_JUDGE", **fields: Any) -> Json:
    return {
        "assessment_id": f"{name}-{at}", "assessment_name": name, "create_time": minute(at), "valid": True,
        "source": {"source_type": by, "source_id": by.lower()}, "feedback": {"value": value}, **fields,
    }  # fmt: skip


def trace(number: int, assessments: list[Json]) -> Json:
    info = {"trace_id": f"tr-{number}", "request_time": minute(0), "response_preview": "An answer."}
    return {"info": info | {"assessments": assessments}, "data": {"spans": []}}
