"""What a column of labels means: two classes, or ratings."""

import unicodedata

import polars as pl

from chirplab.core.errors import InputError

UNLABELLED = "texts with no label or another label"
USUAL_LABELS = {
    "masculine": {"male", "m", "man", "men"},
    "feminine": {"female", "f", "woman", "women"},
}
GAPS = ["", "na", "n/a", "nan", "null"]
LABELS_SHOWN = 8


def read_labels(
    labels: pl.Series, poles: tuple[str, str], low_label: object, high_label: object, name: str
) -> pl.Series:
    """`rating` if the labels are numbers of more than two values; or else each one's `pole`, or null."""
    keys = _keys(labels)
    present, numbers = set(keys.drop_nulls()), _numbers(keys)
    if len(present) > 2 and low_label is None and high_label is None and numbers is not None:
        return numbers.alias("rating")
    low, high = (
        present & ({_key(pole), *USUAL_LABELS.get(pole, ())} if given is None else {_key(given)})
        for pole, given in zip(poles, (low_label, high_label), strict=True)
    )
    if len(present) == 2 and low_label is None and high_label is not None:
        low = present - high
    if len(present) == 2 and high_label is None and low_label is not None:
        high = present - low
    if not low or not high or low & high:
        # Among ratings, the few labels that are no numbers are the cause.
        ordered = sorted(present, key=lambda label: (label.lstrip("-").replace(".", "", 1).isdigit(), label))
        found = ", ".join(repr(label[:30]) for label in ordered[:LABELS_SHOWN]) or "none"
        raise InputError(
            f"{name} needs texts labelled {poles[0]} and texts labelled {poles[1]}, or ratings that are all "
            f"numbers. Its labels are: {found}{', …' * (len(present) > LABELS_SHOWN)}. "
            "Say which is which with --low-label and --high-label."
        )
    pole_of = dict.fromkeys(low, poles[0]) | dict.fromkeys(high, poles[1])
    return keys.replace_strict(pole_of, default=None).alias("pole")


def poles_of(labels: pl.Series, low_label: object, high_label: object) -> tuple[str, str]:
    """Names for the poles of a new trait: the labels given, or else the smaller and the larger of two."""
    keys = _keys(labels).drop_nulls().unique()
    if len(keys) != 2:
        return _key(low_label) or "low", _key(high_label) or "high"
    numbers = _numbers(keys)
    smaller, larger = keys.gather((keys if numbers is None else numbers).arg_sort())
    is_turned = _key(low_label) == larger or _key(high_label) == smaller
    return (larger, smaller) if is_turned else (smaller, larger)


def _keys(labels: pl.Series) -> pl.Series:
    return pl.Series([_key(label) for label in labels], dtype=pl.String).replace(GAPS, None)


def _key(label: object) -> str:
    """The same text for 1, 1.0 and " 1", and for Male and male with a full stop."""
    if label is None:
        return ""
    return unicodedata.normalize("NFKC", str(label)).strip().casefold().removesuffix(".0").rstrip(".")


def _numbers(keys: pl.Series) -> pl.Series | None:
    numbers = keys.str.replace("−", "-").cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().sum() == keys.count() else None
