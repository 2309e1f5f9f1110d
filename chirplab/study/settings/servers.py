"""The LLM servers that this user has named. The record is kept outside any study, so none can forge it."""

import hashlib
import json
from pathlib import Path

from platformdirs import user_config_path


def is_named(study_id: str, address: str, key_variable: str | None = None) -> bool:
    """Whether the user has sent this study's texts to `address`; with `key_variable`, with that key."""
    return _record(study_id, address, key_variable).exists()


def record_named(study_id: str, address: str, key_variable: str | None) -> None:
    for record in {_record(study_id, address, None), _record(study_id, address, key_variable)}:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()


def _record(*named: str | None) -> Path:
    return user_config_path("chirplab") / "servers" / hashlib.sha256(json.dumps(named).encode()).hexdigest()
