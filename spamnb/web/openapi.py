"""The OpenAPI description of the API, for a mail model or a text model."""

from typing import Any

from spamnb import __version__
from spamnb.web.bodies import JSON, MAX_BATCH, MBOX, MESSAGE

Schema = dict[str, Any]

MAX_EXPLAINED = 100
MAX_LISTED = 1000

_STRING, _NUMBER, _INTEGER = ({"type": name} for name in ("string", "number", "integer"))
_SOURCE = _STRING | {"description": '"-", or "-:3" for the third of a batch.'}
_MAIL_VERDICT = {"type": "string", "enum": ["spam", "ham", "unsure"]}
_ERRORS = {
    "400": "The request cannot be used as it is.",
    "401": "The token is missing or wrong.",
    "403": "The request came from a page of another origin.",
    "408": "The request took too long to arrive.",
    "413": "The request is too large.",
    "415": "This model does not take that Content-Type.",
    "503": "The server is busy, or cannot use its model. Try again.",
}


def description(kind: str) -> Schema:
    is_mail = kind == "mail"
    schemas = _mail_schemas() if is_mail else _text_schemas()
    schemas["Learnt"] = _object(outcome=_one_of("new", "known", "relabelled"))
    schemas["Forgotten"] = _object(outcome=_one_of("forgotten", "unknown"))
    schemas["Error"] = _object(error=_STRING)
    raw = {MESSAGE: {}, MBOX: {}} if is_mail else dict[str, Schema]()

    def post(name: str, summary: str, takes: str, gives: str, *parameters: Schema) -> Schema:
        body = {JSON: {"schema": _one_or_list(takes, MAX_EXPLAINED if name == "explain" else None)}}
        operation = _operation(name, summary, {JSON: {"schema": _one_or_list(gives)}}, *parameters)
        return {"post": operation | {"requestBody": {"required": True, "content": raw | body}}}

    label = _parameter("label", "For the items that have none of their own.", _STRING)
    listing = [
        _parameter("q", "Text to search for.", _STRING),
        *([_parameter("verdict", "Only those with it.", _MAIL_VERDICT)] if is_mail else []),
        _parameter("limit", "", _INTEGER | {"minimum": 1, "maximum": MAX_LISTED, "default": 100}),
        _parameter("offset", "", _INTEGER | {"minimum": 0, "default": 0}),
    ]
    listed = "What was judged, the newest first." if is_mail else "The queue, least sure first."
    entries = {JSON: {"schema": _list(_named("Entry"))}}
    alive = {JSON: {"schema": _object(status=_one_of("ok"))}}
    paths = {
        "/api/classify": post("classify", "Classify.", "Input", "Verdict"),
        "/api/learn": post("learn", "Learn all of a batch, or none.", "Labelled", "Learnt", label),
        "/api/explain": post("explain", "Classify, with the reasons.", "Input", "Explanation"),
        "/api/forget": post("forget", "Unlearn and erase.", "Input", "Forgotten"),
        "/api/history": {"get": _operation("history", listed, entries, *listing)},
        "/metrics": {"get": _operation("metrics", "For Prometheus.", {"text/plain": {}})},
        "/health": {"get": _operation("health", "The server is up.", alive) | {"security": []}},
    }
    error = {JSON: {"schema": _named("Error")}}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": f"spamnb, with a {kind} model",
            "version": __version__,
            "description": "One item gets an object, and a batch gets a list in the same order.",
        },
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": {
                status: {"description": text, "content": error} for status, text in _ERRORS.items()
            },
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _mail_schemas() -> Schema:
    message = {
        "message": _STRING | {"description": "A whole message, with its header."},
        "base64": _STRING | {"description": "The same as bytes, in place of `message`."},
    }
    verdict = {
        "label": _MAIL_VERDICT,
        "probability": _NUMBER | {"description": "That the message is spam."},
        "log_odds": _NUMBER,
        "source": _SOURCE,
    }
    heading = dict.fromkeys(["sender", "sender_name", "subject", "message_id"], _STRING)
    clue = _object(kind=_STRING, text=_STRING, log_odds=_NUMBER)
    precedent = _object(label=_STRING, sender=_STRING, subject=_STRING, log_odds=_NUMBER)
    return {
        "Input": _some_of(**message),
        "Labelled": _some_of(**message, label=_one_of("spam", "ham")),
        "Verdict": _object(**verdict),
        "Explanation": _object(
            **verdict, **heading, clues=_list(clue), precedents=_list(precedent)
        ),
        "Entry": _object(
            number=_INTEGER,
            time=_INTEGER | {"description": "In Unix seconds."},
            **heading,
            verdict=_MAIL_VERDICT,
            probability=_NUMBER,
            **dict.fromkeys(["reason", "command", "folder", "filed_to"], _STRING),
            label={"enum": ["spam", "ham", None], "description": "That a person has given it."},
        ),
    }


def _text_schemas() -> Schema:
    record = 'A text, or a record whose "text" is prose and whose other fields match whole.'
    text = {
        "text": {"type": ["string", "object"], "description": record},
        "id": {"type": ["string", "integer"], "description": "Without one, the text is the id."},
    }
    label = {"type": ["string", "integer", "boolean", "null"]}
    numbers = {"type": "object", "additionalProperties": _NUMBER}
    verdict = {
        "label": label | {"description": "Null if the text or the model is empty."},
        "probability": _NUMBER,
        "probabilities": numbers | {"description": "Of the ten most probable classes."},
    }
    sent = {"id": {"type": ["string", "integer", "null"]}, "source": _SOURCE}
    reasons = {"log_odds": _NUMBER, "prior": _NUMBER, "words": numbers, "fields": numbers}
    return {
        "Input": _some_of(**text),
        "Labelled": _some_of(**text, label={"type": ["string", "integer", "boolean"]}),
        "Verdict": _object(**verdict, **sent),
        "Explanation": _object(**verdict, **sent, runner_up=label, **reasons),
        "Entry": _object(text={"type": "object"}, **verdict),
    }


def _operation(name: str, summary: str, content: Schema, *parameters: Schema) -> Schema:
    errors = {status: {"$ref": f"#/components/responses/{status}"} for status in _ERRORS}
    return {
        "operationId": name,
        "summary": summary,
        "parameters": list(parameters),
        "responses": {"200": {"description": "Done.", "content": content}} | errors,
    }


def _parameter(name: str, text: str, schema: Schema) -> Schema:
    return {"name": name, "in": "query", "description": text, "schema": schema}


def _one_or_list(name: str, max_items: int | None = None) -> Schema:
    return {"oneOf": [_named(name), _list(_named(name)) | {"maxItems": max_items or MAX_BATCH}]}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _object(**properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _some_of(**properties: Any) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _list(items: Schema) -> Schema:
    return {"type": "array", "items": items}


def _one_of(*values: str) -> Schema:
    return {"type": "string", "enum": list(values)}
