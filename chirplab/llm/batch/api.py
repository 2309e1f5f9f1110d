"""The provider's Files and Batch endpoints. Every failure leaves as a `Fault`."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError
from typing import IO

import httpx2
import openai
from openai.types import Batch

from chirplab.llm.endpoint import Endpoint
from chirplab.llm.faults import Fault
from chirplab.llm.sdk import as_fault, client

TAG = "chirplab_order"
RETRIES = 3


class BatchAPI:
    """Only `create` costs money, so only it is never repeated."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._once = client(endpoint)
        self._sdk = self._once.with_options(max_retries=RETRIES)

    def close(self) -> None:
        self._once.close()

    def upload(self, requests: IO[bytes]) -> str:
        with self._translated():
            return self._sdk.files.create(file=("requests.jsonl", requests), purpose="batch").id

    def create(self, file: str, tag: str) -> str | None:
        with self._translated():
            return self._once.batches.create(
                input_file_id=file,
                endpoint="/v1/chat/completions",
                completion_window="24h",
                metadata={TAG: tag},
            ).id

    def find(self, file: str, tag: str) -> Batch | None:
        """Look through the account's batches for the tag, or for the file if the server keeps no tags."""
        seen: set[str] = set()
        with self._translated():
            for batch in self._sdk.batches.list(limit=100):
                if batch.id in seen:  # a server that ignores `after` sends its first page for ever
                    break
                seen.add(batch.id)
                its_tag = (batch.metadata or {}).get(TAG)
                if its_tag == tag or (its_tag is None and batch.input_file_id == file):
                    return batch
        return None

    def retrieve(self, batch: str) -> Batch:
        with self._translated():
            return self._sdk.batches.retrieve(batch)

    def download(self, file: str, target: IO[bytes]) -> None:
        with self._translated(), self._sdk.files.with_streaming_response.content(file) as response:
            target.writelines(response.iter_bytes())

    def delete(self, file: str) -> None:
        """Take uploaded texts off the provider's storage, if it allows that."""
        with suppress(Fault), self._translated():
            self._once.files.delete(file)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except openai.APIError as error:
            raise as_fault(error, self._endpoint) from None
        except (httpx2.TransportError, JSONDecodeError) as error:  # a reply that broke off
            raise self._endpoint.fault(0, error) from None
