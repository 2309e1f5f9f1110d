"""What a load did to the posts, in sentences for its summary and for the report."""

from collections.abc import Iterator

from chirplab.core.wording import counted, listed
from chirplab.store.manifest import Manifest


def describe_texts(manifest: Manifest) -> Iterator[str]:
    for copy in manifest.sources:
        yield from copy.notes if not copy.earlier else ()
    for what, removal in manifest.text_changes.items():
        yield f"Removed {what} from {counted(removal.posts, 'post')} ({removal.share:.1%} of all characters)."
    if links := [f"{count:,} with {fault}" for fault, count in manifest.broken_links.items()]:
        yield f"Among the replies there are {listed(links)}."
