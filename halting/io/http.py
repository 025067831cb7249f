"""One download over HTTP, with retries and within limits. No message shows a password."""

import re
from concurrent.futures import Future, wait
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from tqdm import tqdm

from halting.errors import HaltingError
from halting.resources import format_bytes

ATTEMPTS = 3
BACKOFF = 1.0  # seconds; urllib3 doubles it with each further attempt
# A download must bring `LEAST_BYTES` in every `WINDOW` seconds, which a telephone modem does.
WINDOW, LEAST_BYTES = 30.0, 30_000
MOST_SECONDS, MOST_BYTES = 2 * 3600, 10**10
_CONNECT_SECONDS = 8  # so that all attempts fail within one window, and give their own cause
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_CHUNK = 8192  # bytes; well below LEAST_BYTES, as progress is seen only chunk by chunk
# `user:password@`, where the password may hold any character, or `token@`.
_CREDENTIALS = re.compile(r"(?:^|(?<=://))(?:[^/:]*:(?!//).*|[^/]*)@", re.DOTALL)


def without_password(address: str) -> str:
    """Return an address that is safe to print.

    >>> without_password("https://me:s3/cr@t@example.org/data")
    'https://***@example.org/data'
    """
    return _CREDENTIALS.sub("***@", address, count=1)


def download(url: str, target: Path) -> bool:
    """Write the file at `url` to `target`. Return False if the server has no such file."""
    outcome: Future[bool] = Future()

    def work() -> None:
        try:
            outcome.set_result(_receive(url, file, bar))
        except Exception as error:
            outcome.set_exception(error)

    bar = tqdm(unit="B", unit_scale=True, leave=False, disable=None)
    try:
        with bar, target.open("wb") as file:
            # A socket's timeout starts anew with every byte, so only a watcher can bound the time.
            # A thread that is given up ends at its next write, since the file is closed by then.
            Thread(target=work, daemon=True).start()
            return _watch(outcome, file)
    except HaltingError as error:
        raise HaltingError(f"Could not download {without_password(url)}: {error}.") from None


def _watch(outcome: Future[bool], file: BinaryIO) -> bool:
    for _ in range(round(MOST_SECONDS / WINDOW)):
        before = file.tell()
        if wait([outcome], WINDOW).done:
            return outcome.result()
        if 0 <= file.tell() - before < LEAST_BYTES:  # a new attempt starts again from 0
            raise HaltingError(
                f"the server is too slow or too busy (under {LEAST_BYTES:,} bytes in {WINDOW:g} s)"
            )
    raise HaltingError(f"it took more than the limit of {MOST_SECONDS / 3600:g} hours")


def _receive(url: str, file: BinaryIO, bar: tqdm) -> bool:
    """Do the work of `download`. The causes are our own words: those of requests quote the URL."""
    import requests
    from urllib3 import Retry

    retry = Retry(
        ATTEMPTS - 1,
        backoff_factor=BACKOFF,
        status_forcelist=_PASSING_STATUSES,
        raise_on_status=False,
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        for _ in range(ATTEMPTS):  # Retry's part ends with the headers, and a body can break off
            try:
                with session.get(url, stream=True, timeout=(_CONNECT_SECONDS, WINDOW)) as response:
                    if response.status_code == 404:
                        return False
                    if not response.ok:
                        answer = f"{response.status_code} {response.reason}"
                        raise HaltingError(f"the server answered {answer}")
                    file.truncate(file.seek(0))
                    bar.reset(response.raw.length_remaining)
                    for chunk in response.iter_content(_CHUNK):
                        bar.update(file.write(chunk))
                        if file.tell() > MOST_BYTES:
                            raise HaltingError(f"it passes the limit of {format_bytes(MOST_BYTES)}")
                    return True
            except requests.exceptions.ChunkedEncodingError:
                continue
            except requests.exceptions.SSLError:
                cause = "the secure connection failed (check your proxy and certificates)"
            except (requests.ConnectionError, requests.Timeout):
                cause = "the server could not be reached (check your network and proxy)"
            except HaltingError:
                raise
            except (requests.RequestException, ValueError) as error:
                cause = f"the address or the server's answer is not valid ({type(error).__name__})"
            raise HaltingError(cause)
    raise HaltingError("the transfer was cut off")
